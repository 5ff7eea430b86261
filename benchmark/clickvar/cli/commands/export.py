"""`clickvar export`."""

from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer()
export = typer.Typer(help="Write parts of a run for other programs.", no_args_is_help=True)
app.add_typer(export, name="export")


@export.command()
def job(
    run: Annotated[Path, typer.Argument(metavar="RUN", help="The folder of a run.")],
    model: Annotated[str, typer.Option(help="As in the job's row of results.csv.")],
    case: Annotated[str, typer.Option()],
    strategy: Annotated[str, typer.Option()],
    seed: Annotated[int, typer.Option()],
    out: Annotated[Path, typer.Option(help="The folder to write.")],
    target: Annotated[str | None, typer.Option(help="Needed where the case has several.")] = None,
) -> None:
    """Write one job's channels, target, mask and clicks as files for 3D Slicer."""
    from clickvar.report.slicer import export_job
    from clickvar.storage.run import Job, Run

    for path in export_job(Run.open(run), Job(model, case, strategy, seed, target), out):
        print(path)
