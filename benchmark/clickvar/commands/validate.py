"""`clickvar validate`."""

from pathlib import Path
from typing import Annotated

import typer

from clickvar.options import (
    Cold,
    Device,
    Label,
    Memory,
    Options,
    Runtime,
    Split,
    StartTimeout,
    Timeout,
    Weights,
)
from clickvar.submission.options import ConfigFile, Mapping, Model, model_config

app = typer.Typer()


@app.command()
def validate(
    model: Model,
    weights: Weights = None,
    options: Options = None,
    mapping: Mapping = None,
    config: ConfigFile = None,
    data: Annotated[
        Path | None, typer.Option(help="Also check the geometry on this data set's first case.")
    ] = None,
    split: Split = None,
    label: Label = None,
    cold: Cold = None,
    runtime: Runtime = None,
    device: Device = None,
    timeout: Timeout = None,
    start_timeout: StartTimeout = None,
    memory: Memory = None,
) -> None:
    """Try a model on small scans, and name each problem. The exit status is 1 if there is any."""
    settings = model_config(**locals())

    from clickvar.submission.validation import validate
    from clickvar_contract import ClickvarError

    if (split or label) and not settings.data:
        raise ClickvarError("--split and --label choose from a data set; name it with --data")
    validation = validate(settings, always_on_data=True)
    print(validation)
    if validation.problems:
        raise typer.Exit(1)
