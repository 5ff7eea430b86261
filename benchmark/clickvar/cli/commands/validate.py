"""`clickvar validate`."""

from typing import Any

import typer

from clickvar.cli.options import CASES, ONE_MODEL, ConfigFile, Mapping, Model, takes

app = typer.Typer()


@app.command()
@takes(*ONE_MODEL, "cold", *CASES)
def validate(
    model: Model, mapping: Mapping = None, config: ConfigFile = None, **given: Any
) -> None:
    """Try a model on small scans, and name each problem. The exit status is 1 if there is any.

    With --data it also checks the geometry on that data set's first case.
    """
    from clickvar.config.loading import config_of_model
    from clickvar.submission.validation import validate
    from clickvar_contract import ClickvarError

    settings = config_of_model(model, config, mapping, **given)
    if given.keys() & {"split", "label", "channel"} and not settings.protocol.data:
        raise ClickvarError(
            "--split, --label and --channel choose from a data set; name it with --data"
        )
    validation = validate(settings, always_on_data=True)
    print(validation)
    if validation.problems:
        raise typer.Exit(1)
