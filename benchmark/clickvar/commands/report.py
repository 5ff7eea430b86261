"""`clickvar report`."""

from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer()


@app.command()
def report(
    runs: Annotated[list[Path], typer.Argument(metavar="RUN...", help="Folders of finished runs.")],
    out: Annotated[
        Path | None,
        typer.Option(help="Where to write. Default: the run's folder, or ./report for several."),
    ] = None,
    slices: Annotated[bool, typer.Option(help="Show scans, labels and masks in the page.")] = True,
    within: Annotated[
        float | None,
        typer.Option(
            help="Advise the fewest clicks within this much Dice of the best. Default: the runs'."
        ),
    ] = None,
    interval: Annotated[
        str | None,
        typer.Option(metavar="wilson|t|bootstrap", help="Of mean scores. Default: the runs'."),
    ] = None,
) -> None:
    """Write the leaderboard, the report, and its tables and figures."""
    from clickvar.console import say
    from clickvar.report import write_outputs
    from clickvar.report.destination import check_destination
    from clickvar.runs import Run

    out = out or (runs[0] if len(runs) == 1 else Path("report"))
    opened = [Run.open(folder) for folder in runs]
    check_destination(out, runs)
    print(write_outputs(opened, out, slices=slices, within=within, interval=interval))
    say(f"The report is {out / 'report.html'}")
