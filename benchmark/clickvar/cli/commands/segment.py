"""`clickvar segment`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from clickvar.cli.options import ONE_MODEL, takes

app = typer.Typer()


@app.command()
@takes(*ONE_MODEL)
def segment(
    image: Annotated[Path, typer.Argument(help="The scan.")],
    points: Annotated[Path, typer.Argument(help="Prompt JSON, or Slicer markups.")],
    out: Annotated[Path, typer.Argument(help="The mask to write.")],
    model: Annotated[str, typer.Option(help="As for `run`.")] = "promise-compact",
    **given: Any,
) -> None:
    """Segment one scan from clicks, and write the mask on the scan's grid."""
    from clickvar.config.loading import config_of_model
    from clickvar.models.resolve import resolve_alone
    from clickvar.prompts.recordings import read_prompt_on
    from clickvar.workers.lone import lone_model
    from clickvar_contract import ClickvarError
    from clickvar_contract.images import check_writable, read_scan, write_image

    config = config_of_model(model, **given)
    check_writable(out)
    scan = read_scan(image)
    if out.exists() and out.samefile(image):
        raise ClickvarError(f"writing {out} would replace the scan")
    prompt, resolved = (
        read_prompt_on(points, scan.grid),
        resolve_alone(config.lineup, config.resources),
    )
    with lone_model(resolved, config.limits, config.resources.device) as lone:
        write_image(out, lone.segment(scan, prompt))
