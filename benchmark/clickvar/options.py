"""Options that several commands share."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

Data = Annotated[
    Path | None, typer.Option(help="MSD or nnU-Net folder, or CSV case list. Default: phantoms.")
]
Split = Annotated[str | None, typer.Option(help="From splits.json, or all. Default: test.")]
Cases = Annotated[int | None, typer.Option(help="Use only the first N cases.")]
Label = Annotated[str | None, typer.Option(help="Number or name of the structure.")]
Strategies = Annotated[
    list[str] | None, typer.Option("--strategy", help="For example whole-5, or paper. Repeats.")
]
Seeds = Annotated[int | None, typer.Option(help="Click sets for each case and strategy.")]
Preset = Annotated[str | None, typer.Option(metavar="demo|ci|paper")]
Tolerance = Annotated[float | None, typer.Option(help="Of NSD. Default: 5.")]
Interval = Annotated[
    str | None, typer.Option(metavar="wilson|t|bootstrap", help="Of mean scores. Default: wilson.")
]

Weights = Annotated[Path | None, typer.Option(help="A file or folder, for a single model.")]
Options = Annotated[
    list[str] | None,
    typer.Option("--option", metavar="KEY=VALUE", help="Passed to a single model. Repeats."),
]
Runtime = Annotated[str | None, typer.Option(metavar="auto|docker|local|apptainer")]
Device = Annotated[str | None, typer.Option(metavar="auto|cpu|cuda")]
Workers = Annotated[int | None, typer.Option(help="Default: one for each GPU, or one.")]
Cold = Annotated[bool | None, typer.Option(help="A fresh container for every job.")]
StartTimeout = Annotated[float | None, typer.Option(help="Seconds to get healthy. Default: 300.")]
Timeout = Annotated[float | None, typer.Option(help="Seconds a job. Default: 1200.")]
Memory = Annotated[
    str | None, typer.Option(help="For example 8GiB. Default: the worker's share of the host.")
]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Only report jobs, disk and time.")]


def parse_options(pairs: list[str] | None) -> dict[str, Any] | None:
    """A value is JSON where it is valid JSON, and text otherwise."""
    from clickvar_contract import ClickvarError

    options = {}
    for pair in pairs or []:
        key, equals, text = pair.partition("=")
        if not (key.strip() and equals):
            raise ClickvarError(f"--option expects KEY=VALUE, got {pair!r}")
        try:
            options[key.strip()] = json.loads(text, parse_constant=str)
        except ValueError:
            options[key.strip()] = text.strip()
    return options or None
