"""`clickvar init`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer()


@app.command()
def init(folder: Annotated[Path, typer.Argument(metavar="DIR")]) -> None:
    """Write a working model with its Dockerfile and test, and print the next commands."""
    from clickvar.common.console import say
    from clickvar.submission.scaffold import start_model

    commands = start_model(folder)
    say(f"Put your method in {folder / 'model.py'}, then run:")
    print("\n".join(map(shlex.join, commands)))
