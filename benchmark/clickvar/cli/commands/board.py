"""`clickvar board`: look after a leaderboard that `clickvar submit` started."""

import sys
from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer()
group = typer.Typer(help="List and withdraw the entries of a board.", no_args_is_help=True)
app.add_typer(group, name="board")

Folder = Annotated[Path, typer.Argument(metavar="DIR", help="The board's folder.")]


@group.command("list")
def list_entries(folder: Folder) -> None:
    """Print the entries as CSV, oldest first."""
    from clickvar.common.spreadsheet import write_csv
    from clickvar.submission.board import Board

    write_csv(Board(folder).listing(), sys.stdout)


@group.command()
def withdraw(folder: Folder, entry: Annotated[str, typer.Argument(help="Its id or name.")]) -> None:
    """Take an entry off the board and its site."""
    from clickvar.submission.board import Board

    print(Board(folder).withdraw(entry))


@group.command()
def rebuild(folder: Folder) -> None:
    """Write the site again, and print the leaderboard."""
    from clickvar.submission.board import Board

    print(Board(folder).rebuild())
