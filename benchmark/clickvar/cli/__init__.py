"""The `clickvar` command."""

import atexit
import gc
import importlib
import io
import pkgutil
import sys

import typer

from clickvar.cli import commands
from clickvar.common.signals import endings_as_ctrl_c

_HOLD_SCAN_AFTER_SCAN = {"run", "submit", "paper", "cvpr", "train", "data", "grand-challenge"}

app = typer.Typer(
    help="Measure how much a 3D segmentation model depends on where the user clicks.",
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for module in pkgutil.iter_modules(commands.__path__):
    app.add_typer(importlib.import_module(f"{commands.__name__}.{module.name}").app)


def _collect_garbage_seldom(command: str) -> None:
    """A short command would spend a fifth of its time on searching modules that stay in use."""
    atexit.register(gc.freeze)
    if command not in _HOLD_SCAN_AFTER_SCAN:
        gc.set_threshold(200_000)


@endings_as_ctrl_c()
def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # as standard error does
    try:
        arguments = sys.argv[1:] or ["--help"]
        _collect_garbage_seldom(arguments[0])
        sys.exit(app(arguments, prog_name="clickvar", standalone_mode=False))
    except typer.TyperException as error:
        print(f"clickvar: {error.format_message()}", file=sys.stderr)
        sys.exit(2)
    except Exception as error:
        from clickvar_contract.errors import ClickvarError

        if not isinstance(error, ClickvarError | OSError):
            raise
        print(f"clickvar: {error}", file=sys.stderr)
        sys.exit(error.exit_status if isinstance(error, ClickvarError) else 2)
