"""Files that containers read. They lie beneath a folder that only the user can enter."""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple
from uuid import uuid4

from clickvar_contract import Grid, Volume, mha


class StagedImage(NamedTuple):
    """One channel, named by its content and without the tags of its header."""

    id: str
    path: Path


@dataclass(frozen=True)
class StagedScan:
    """A scan as a model gets it, with the channels by the names that the model knows."""

    grid: Grid
    channels: dict[str, StagedImage]


def stage_scan(scan: Volume, folder: Path, id: str) -> StagedImage:
    """`id` is its digest."""
    draft = make_folder(folder) / uuid4().hex
    mha.write(draft, scan)
    open_to_containers(draft)
    return StagedImage(id, draft.replace(folder / f"{id}.mha"))


def open_to_containers(*paths: Path) -> None:
    """A container runs as another user than the host's, whose umask may be 077."""
    for path in paths:
        path.chmod(0o755 if path.is_dir() else 0o644)


def make_folder(folder: Path) -> Path:
    if not folder.is_dir():
        make_folder(folder.parent)
        folder.mkdir(exist_ok=True)
        folder.chmod(0o755)
    return folder


def empty_folder(folder: Path) -> None:
    """The folder itself stays, since a container may have it mounted."""
    for entry in folder.iterdir():
        if entry.is_dir():
            shutil.rmtree(entry)
        else:
            entry.unlink()


def put_text(path: Path, text: str) -> None:
    path.unlink(missing_ok=True)  # truncating instead would make ext4 write the file to disk
    with path.open("x", encoding="utf-8") as file:
        os.fchmod(file.fileno(), 0o644)
        file.write(text)


def put_link(path: Path, source: Path) -> None:
    make_folder(path.parent)
    try:
        path.hardlink_to(source)
    except OSError:  # not every file system has links
        shutil.copy(source, path)
