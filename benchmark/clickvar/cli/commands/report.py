"""`clickvar report`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from clickvar.cli.options import takes

app = typer.Typer()


@app.command()
@takes("effort", "within", "interval")
def report(
    runs: Annotated[list[Path], typer.Argument(metavar="RUN...", help="Folders of finished runs.")],
    out: Annotated[
        Path | None,
        typer.Option(help="Where to write. Default: the run's folder, or ./report for several."),
    ] = None,
    slices: Annotated[bool, typer.Option(help="Show scans, labels and masks in the page.")] = True,
    **given: Any,
) -> None:
    """Write the leaderboard, the report, and its tables and figures.

    --effort, --within and --interval are the runs' own unless given.
    """
    from clickvar.common.console import say
    from clickvar.report.destination import check_destination
    from clickvar.report.outputs import write_outputs
    from clickvar.storage.run import Run

    out = out or (runs[0] if len(runs) == 1 else Path("report"))
    opened = [Run.open(folder) for folder in runs]
    check_destination(out, runs)
    print(write_outputs(opened, out, slices=slices, **given))
    say(f"The report is {out / 'report.html'}")
