"""Temporary files and containers, kept so that the next process can clear up after a killed one."""

import shutil
import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout

from clickvar.common.digests import digest
from clickvar.common.signals import endings_as_ctrl_c
from clickvar.runtimes.hardware import cache_folder
from clickvar_contract import ClickvarError


class Occupied(ClickvarError):
    pass


@dataclass(frozen=True)
class Workspace:
    """A folder that only the user can enter, and the label of the containers that work for it."""

    run_id: str
    scratch: Path

    @property
    def scans(self) -> Path:
        return self.scratch / "scans"


def run_id(folder: Path) -> str:
    """Labels the containers of the work in a folder, so that it never touches another's."""
    return digest(socket.gethostname(), str(folder.resolve()))


@contextmanager
def workspace_in(folder: Path) -> Iterator[Workspace]:
    """Lock the folder, and give an empty one inside it."""
    folder = folder.resolve()  # other processes get these paths
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / ".lock").acquire(blocking=False)
    except Timeout:
        raise Occupied(f"another clickvar process is working in {folder}") from None
    scratch = folder / ".clickvar-scratch"
    with lock, endings_as_ctrl_c():
        shutil.rmtree(scratch, ignore_errors=True)
        try:
            scratch.mkdir(mode=0o700, exist_ok=True)
            yield Workspace(run_id(folder), scratch)
        finally:
            shutil.rmtree(scratch, ignore_errors=True)


@contextmanager
def spare_workspace() -> Iterator[Workspace]:
    """For work that has no folder of its own: the first free one in the user's cache."""
    with ExitStack() as stack:
        for number in count():
            with suppress(Occupied):
                workspace = stack.enter_context(workspace_in(cache_folder() / f"work/{number}"))
                break
        yield workspace
