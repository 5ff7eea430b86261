"""`clickvar regions` and `clickvar prompts`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from clickvar.cli.options import PIECES, takes

if TYPE_CHECKING:
    from clickvar.data.targets import Target

app = typer.Typer()

LabelFile = Annotated[Path, typer.Argument(metavar="LABEL", help="A label image.")]
Image = Annotated[Path | None, typer.Option(help="The scan, for a label with no grid of its own.")]


@app.command()
@takes("kernel", "label")
def regions(
    label_file: LabelFile,
    out: Annotated[Path, typer.Argument(help="The image to write.")],
    image: Image = None,
    **given: Any,
) -> None:
    """Write a label's regions: 1 boundary, 2 margin, 3 center."""
    from clickvar.data.lone_files import read_targets
    from clickvar.data.targets import Splitting
    from clickvar.prompts.regions import region_map
    from clickvar_contract import ClickvarError
    from clickvar_contract.images import write_image

    target, *others = read_targets(label_file, given.get("label", ()), Splitting("together"), image)
    if others:
        raise ClickvarError("expected one --label; 1+2 joins two structures")
    if out.exists() and out.samefile(label_file):
        raise ClickvarError(f"writing {out} would replace the label")
    write_image(
        out, region_map(target.mask, given.get("kernel", "in-plane")).placed_on(target.grid)
    )


@app.command()
@takes("kernel", "label", *PIECES)
def prompts(
    label_file: LabelFile,
    strategy: Annotated[str, typer.Option(help="For example whole-1+center-4.")] = "whole-1",
    seed: Annotated[int, typer.Option(min=0, help="Seeds count from 0.")] = 0,
    case: Annotated[str | None, typer.Option(help="The case id. Default: the file's name.")] = None,
    target: Annotated[str | None, typer.Option(help="Where there are several: lesion#2.")] = None,
    image: Image = None,
    **given: Any,
) -> None:
    """Print the prompt of one job: as point-prompts.json if it is clicks, or as prompts.json."""
    import json

    from clickvar.data.listing import case_id
    from clickvar.data.lone_files import read_targets
    from clickvar.data.targets import Splitting
    from clickvar.prompts.dialogue import fallback, opening
    from clickvar.prompts.scene import Scene
    from clickvar.prompts.strategies import parse
    from clickvar_contract import ClickvarError

    parsed = parse(strategy)
    if parsed.rounds > 1 or parsed.is_recorded:
        raise ClickvarError(f"the prompts of {parsed.name} do not follow from a label alone")
    splitting = Splitting(**{key: given[key] for key in PIECES if key in given})
    chosen = _chosen(read_targets(label_file, given.get("label", ()), splitting, image), target)
    case, kernel = case or case_id(label_file), given.get("kernel", "in-plane")
    scene = Scene(case, chosen.mask, chosen.grid, kernel, reference=chosen.reference)
    if instead := fallback(scene, parsed):
        typer.echo(f"An empty region fell back to another: {instead}", err=True)
    prompt = opening(scene, parsed, seed)
    print(json.dumps(prompt.to_json() if prompt.is_clicks else prompt.interactions_json()))


def _chosen(targets: list["Target"], name: str | None) -> "Target":
    from clickvar_contract import ClickvarError
    from clickvar_contract.wording import listed

    found = [one for one in targets if name is None or one.name.casefold() == name.casefold()]
    if len(found) != 1:
        names = listed([one.name for one in targets], 20)
        raise ClickvarError(f"choose with --target from {names}; or pass --pieces together")
    return found[0]
