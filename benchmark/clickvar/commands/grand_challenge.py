"""`clickvar grand-challenge`: files to upload to grand-challenge.org."""

from pathlib import Path
from typing import Annotated

import typer

from clickvar.options import (
    Cases,
    Data,
    Label,
    Options,
    Preset,
    Seeds,
    Split,
    Strategies,
    Tolerance,
    Weights,
)
from clickvar.submission import options as shared

app = typer.Typer()
group = typer.Typer(help="Write the files that grand-challenge.org takes.", no_args_is_help=True)
app.add_typer(group, name="grand-challenge")

Out = Annotated[Path, typer.Option(help="A new or empty folder.")]


@group.command()
def algorithm(
    model: shared.Model,
    out: Out,
    weights: Weights = None,
    options: Options = None,
    config: shared.ConfigFile = None,
) -> None:
    """Write a model's image and its weights."""
    from clickvar.submission.grand_challenge import export_algorithm

    settings = shared.model_config(model, config, options, weights=weights)
    print(*export_algorithm(settings, out), sep="\n")


@group.command()
def challenge(
    out: Out,
    config: shared.ConfigFile = None,
    data: Data = None,
    split: Split = None,
    cases: Cases = None,
    label: Label = None,
    strategies: Strategies = None,
    seeds: Seeds = None,
    preset: Preset = None,
    tolerance_mm: Tolerance = None,
) -> None:
    """Write the evaluation's image, the ground truth, and the scans and clicks of every job."""
    given = dict(locals())
    del given["out"], given["config"]

    from clickvar.config import make_config
    from clickvar.submission.grand_challenge import export_challenge

    print(*export_challenge(make_config(config, **given), out), sep="\n")
