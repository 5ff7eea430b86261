"""Messages and progress, which go to standard error; results go to standard output."""

import math
import time
from typing import Any

from rich.console import Console
from rich.progress import (
    BarColumn,
    MofNCompleteColumn,
    Progress,
    TaskID,
    TextColumn,
    TimeElapsedColumn,
    TimeRemainingColumn,
)

_LOG_SECONDS = 30

console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


def say(message: str) -> None:
    console.print(message)


class _Progress(Progress):
    """In a log file, where a bar cannot move, it prints a line now and then."""

    _printed = math.inf

    def start(self) -> None:
        self._printed = time.monotonic()
        super().start()

    def update(self, task_id: TaskID, **changes: Any) -> None:
        super().update(task_id, **changes)
        if not console.is_terminal and time.monotonic() > self._printed + _LOG_SECONDS:
            self._printed = time.monotonic()
            console.print(self.get_renderable())


def progress() -> Progress:
    return _Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TimeElapsedColumn(),
        TimeRemainingColumn(),
        console=console,
        refresh_per_second=2,
        speed_estimate_period=600,
    )
