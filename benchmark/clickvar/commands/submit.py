"""`clickvar submit`."""

from pathlib import Path
from typing import Annotated

import typer

from clickvar.options import (
    Cases,
    Cold,
    Data,
    Device,
    Label,
    Memory,
    Options,
    Preset,
    Runtime,
    Seeds,
    Split,
    StartTimeout,
    Strategies,
    Timeout,
    Tolerance,
    Weights,
    Workers,
)
from clickvar.submission import options as shared

app = typer.Typer()


@app.command()
def submit(
    model: shared.Model,
    board: Annotated[Path, typer.Option(help="The board's folder. A new one starts a board.")],
    name: Annotated[str | None, typer.Option(help="On the board. Default: MODEL.")] = None,
    weights: Weights = None,
    options: Options = None,
    mapping: shared.Mapping = None,
    config: shared.ConfigFile = None,
    cold: Cold = None,
    runtime: Runtime = None,
    device: Device = None,
    workers: Workers = None,
    data: Data = None,
    split: Split = None,
    cases: Cases = None,
    label: Label = None,
    strategies: Strategies = None,
    seeds: Seeds = None,
    preset: Preset = None,
    tolerance_mm: Tolerance = None,
    timeout: Timeout = None,
    start_timeout: StartTimeout = None,
    memory: Memory = None,
) -> None:
    """Validate a model, run it, enter it on a board, and print the leaderboard.

    The first submission freezes --data and the options after it for all later ones.
    """
    given = dict(locals())
    del given["board"]
    settings = shared.model_config(**given)

    from clickvar.submission.board import Board
    from clickvar.submission.submitting import submit

    print(submit(settings, shared.keys_given(config, given), Board(board)))
