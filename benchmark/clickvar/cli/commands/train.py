"""`clickvar train`"""

import os
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from clickvar.cli.options import parse_options, takes

app = typer.Typer()


@app.command()
@takes("label", "channel", "device")
def train(
    data: Annotated[list[Path], typer.Option(help="A data set; repeat it to train on several.")],
    out: Annotated[Path, typer.Option(help="For the cache, the weights and the loss plot.")],
    recipe_name: Annotated[Literal["paper", "compact", "tiny"], typer.Option("--recipe")] = "paper",
    epochs: Annotated[int | None, typer.Option(help="In place of the recipe's number.")] = None,
    seed: int = 0,
    settings: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="Change a field of the recipe; repeats."),
    ] = None,
    sam: Annotated[
        Path | None,
        typer.Option(exists=True, dir_okay=False, help="SAM ViT-B's weights; else downloaded."),
    ] = None,
    precision: Annotated[
        Literal["float32", "bfloat16"] | None,
        typer.Option(help="By default bfloat16 where the hardware has it."),
    ] = None,
    processes: Annotated[int, typer.Option(min=1, help="Through torchrun, one a GPU.")] = 1,
    prepare_only: Annotated[
        bool, typer.Option("--prepare-only", help="Write the cache and the recipe, and stop.")
    ] = False,
    **given: Any,
) -> None:
    """Train ProMISe, and print the path of the best weights. Running it again resumes."""
    from clickvar.training.cache import prepare
    from clickvar_algorithm.promise.training.recipes import RECIPES
    from clickvar_contract import ClickvarError

    changes = {"seed": seed} | ({} if epochs is None else {"epochs": epochs})
    recipe = RECIPES[recipe_name].changed(changes | (parse_options(settings) or {}))
    if sam and not recipe.from_sam:
        raise ClickvarError(f"--sam was given, but the recipe {recipe_name} starts from scratch")
    if not prepare_only and not (find_spec("torch") and find_spec("monai")):
        raise ClickvarError("training needs torch and MONAI: pip install 'clickvar[promise]'")
    prepare(out, data, given.get("label", ()), recipe, given.get("channel", ()))
    if prepare_only:
        return

    command = [sys.executable]
    if processes > 1:
        command += ["-m", "torch.distributed.run", "--standalone", f"--nproc-per-node={processes}"]
    command += ["-m", "clickvar_algorithm.promise.training", str(out.absolute())]
    passed = {"device": given.get("device"), "precision": precision, "sam": sam}
    command += [f"--{name}={value}" for name, value in passed.items() if value]
    # In place of this process, so that a signal to it stops the training.
    os.execv(sys.executable, command)
