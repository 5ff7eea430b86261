"""`clickvar check`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

if TYPE_CHECKING:
    from clickvar.gate.result import GateResult

app = typer.Typer()


@app.command()
def check(
    run: Annotated[Path, typer.Argument(metavar="RUN", help="A finished run's folder.")],
    baseline: Annotated[Path, Option(help="The scores to compare with.")],
    update: Annotated[bool, Option("--update", help="Write the baseline from RUN.")] = False,
    margins: Annotated[
        list[str] | None,
        Option(
            "--margin",
            metavar="NAME=VALUE",
            help="How far a figure may worsen. Repeats. Defaults: dice=0.01 nsd=0.01 "
            "within_case_sd=0.005 within_case_sd_share=20% worst_decile_dice=0.02 "
            "failure_rate=2% case_dice=0.2.",
        ),
    ] = None,
    limits: Annotated[
        list[str] | None,
        Option(
            "--limit",
            metavar="[STRATEGY:]FIGURE=VALUE",
            help="The worst that a figure may be, whatever the baseline. Repeats.",
        ),
    ] = None,
    alpha: Annotated[
        float | None,
        Option(
            help="Chance of a false alarm: over all figures, and again "
            "over all single cases. Default: 0.02."
        ),
    ] = None,
    json: Annotated[Path | None, Option(help="Also write the verdict to this file.")] = None,
    junit: Annotated[Path | None, Option(help="The same, as JUnit XML.")] = None,
    markdown: Annotated[Path | None, Option(help="The same, as a job summary.")] = None,
) -> None:
    """Compare a run with a baseline. Exit 1 on a regression, 2 if they cannot be compared."""
    from clickvar.common.console import say
    from clickvar.gate.baseline import Baseline
    from clickvar.gate.checking import compare
    from clickvar.gate.result import GateResult
    from clickvar.gate.thresholds import DEFAULT_ALPHA, Thresholds, parse_values
    from clickvar.storage.run import Run
    from clickvar_contract import ClickvarError

    files = {"json": json, "junit": junit, "markdown": markdown}
    for form, path in files.items():
        if path and path.resolve() == baseline.resolve():
            raise ClickvarError(f"--{form} would overwrite the baseline {baseline}")
    try:
        thresholds = Thresholds(
            parse_values("--margin", margins),
            parse_values("--limit", limits),
            DEFAULT_ALPHA if alpha is None else alpha,
        )
        opened = Run.open(run)
        new = Baseline.from_run(opened)
        if update:
            new.write(baseline)
            say(f"Wrote the baseline {baseline}.")
        result = compare(opened, new, new if update else Baseline.read(baseline), thresholds)
    except ClickvarError as error:
        _write(GateResult(reason=str(error)), files)  # or an earlier pass would stay in the files
        raise
    _write(result, files)
    print(result.text(), end="")
    raise typer.Exit(1 if result.failures else 0)


def _write(result: "GateResult", files: dict[str, Path | None]) -> None:
    for form, path in files.items():
        if path:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(getattr(result, form)(), encoding="utf-8")
