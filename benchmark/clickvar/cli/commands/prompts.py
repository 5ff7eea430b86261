"""`clickvar regions` and `clickvar prompts`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from clickvar.cli.options import takes

if TYPE_CHECKING:
    from clickvar_contract import Volume

app = typer.Typer()

LabelFile = Annotated[Path, typer.Argument(metavar="LABEL", help="A label image.")]


@app.command()
@takes("kernel", "label")
def regions(
    label_file: LabelFile,
    out: Annotated[Path, typer.Argument(help="The image to write.")],
    **given: Any,
) -> None:
    """Write a label's regions: 1 boundary, 2 margin, 3 center."""
    from clickvar.prompts.regions import region_map
    from clickvar_contract import ClickvarError
    from clickvar_contract.images import write_image

    regions = region_map(_read(label_file, given.get("label")), given.get("kernel", "in-plane"))
    if out.exists() and out.samefile(label_file):
        raise ClickvarError(f"writing {out} would replace the label")
    write_image(out, regions)


@app.command()
@takes("kernel", "label")
def prompts(
    label_file: LabelFile,
    strategy: Annotated[str, typer.Option(help="For example whole-1+center-4.")] = "whole-1",
    seed: Annotated[int, typer.Option(min=0, help="Seeds count from 0.")] = 0,
    case: Annotated[str | None, typer.Option(help="The case id. Default: the file's name.")] = None,
    **given: Any,
) -> None:
    """Print the clicks of one job as prompt JSON."""
    import json

    from clickvar.data.datasets import case_id
    from clickvar.prompts.dialogue import fallback, opening
    from clickvar.prompts.strategies import parse
    from clickvar.prompts.user import Scene
    from clickvar_contract import ClickvarError

    parsed = parse(strategy)
    if parsed.rounds > 1 or parsed.is_recorded:
        raise ClickvarError(f"the clicks of {parsed.name} do not follow from a label alone")
    mask = _read(label_file, given.get("label"))
    scene = Scene(case or case_id(label_file), mask, mask.grid, given.get("kernel", "in-plane"))
    if instead := fallback(scene, parsed):
        typer.echo(f"An empty region fell back to the next one outward: {instead}", err=True)
    print(json.dumps(opening(scene, parsed, seed).to_json()))


def _read(path: Path, choice: str | None) -> "Volume":
    from clickvar_contract import ClickvarError
    from clickvar_contract.images import read_label

    label = read_label(path, choice)
    if not label.array.any():
        raise ClickvarError(f"the label {path} is empty")
    return label
