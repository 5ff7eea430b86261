"""`clickvar validate`."""

import typer

from clickvar.options import Cold, Device, Memory, Options, Runtime, StartTimeout, Timeout, Weights
from clickvar.submission.options import ConfigFile, Mapping, Model, model_config

app = typer.Typer()


@app.command()
def validate(
    model: Model,
    weights: Weights = None,
    options: Options = None,
    mapping: Mapping = None,
    config: ConfigFile = None,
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

    verdict = validate(settings)
    print(verdict)
    if verdict.problems:
        raise typer.Exit(1)
