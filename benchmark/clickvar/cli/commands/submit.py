"""`clickvar submit`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from clickvar.cli.options import METRICS, ONE_MODEL, PROTOCOL, ConfigFile, Mapping, Model, takes

app = typer.Typer()


@app.command()
@takes(*ONE_MODEL, "cold", "workers", *PROTOCOL, *METRICS)
def submit(
    model: Model,
    board: Annotated[Path, typer.Option(help="The board's folder. A new one starts a board.")],
    name: Annotated[str | None, typer.Option(help="On the board. Default: MODEL.")] = None,
    mapping: Mapping = None,
    config: ConfigFile = None,
    **given: Any,
) -> None:
    """Validate a model, run it, enter it on a board, and print the leaderboard.

    The first submission freezes the data, the prompts, the metrics and the limits for all others.
    """
    from clickvar.config.loading import config_of_model
    from clickvar.submission.board import Board
    from clickvar.submission.submitting import submit

    print(submit(config_of_model(model, config, mapping, name, **given), Board(board)))
