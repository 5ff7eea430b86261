"""The files that a `.py` model has been seen to load, by content.

A path is relative to the model's folder where it lies inside, so that the folder may move. Links
are kept as they were named, so that one which points elsewhere counts as a change. An installed
package counts as a whole, since which of its modules are imported differs from job to job.
"""

import glob
import os
import site
import sys
from collections.abc import Iterable
from functools import cache, lru_cache
from pathlib import Path

from pydantic import BaseModel

from clickvar.common.digests import digest, file_digest
from clickvar.models.tracer import version_of

INSTALLED = "site-packages:"
ABSENT, FOLDER = "", "folder"
# A listing of more than this is most likely a data set. Its files count by size and time.
_MOST_LISTED_BYTES = 4 << 30


class Footprint(BaseModel):
    """What the model writes is its scratch space or its log, and counts for nothing.

    Python has `opened` some of the files for reading. The others may be read by compiled code.
    """

    files: dict[str, str] = {}
    patterns: dict[str, dict[str, str]] = {}
    opened: set[str] = set()
    written: set[str] = set()

    def digest(self) -> str:
        """Names the content alone, wherever it lies."""
        found = [self.files, *self.patterns.values()]
        contents = {one for files in found for one in self._inputs(files).values()}
        return digest(sorted(contents - {ABSENT, FOLDER}))

    def __or__(self, other: "Footprint") -> "Footprint":
        return Footprint.model_construct(
            files=other.files | self.files,
            patterns=other.patterns | self.patterns,
            opened=other.opened | self.opened,
            written=other.written | self.written,
        )

    def differences(self, other: "Footprint") -> set[str]:
        """Among the files that both know, and the matches of the patterns that both know."""
        found = {name for name, one in other.files.items() if self.files.get(name, one) != one}
        for pattern in self.patterns.keys() & other.patterns.keys():
            found |= dict(self.patterns[pattern].items() ^ other.patterns[pattern].items()).keys()
        both = self | other
        return {name for name in found if not both.is_written(name)}

    def change(self, start: "Footprint", home: Path) -> str | None:
        """A file that is not as it was, or that the model has first loaded at this `start`."""
        new = {
            name
            for name in (self | start)._inputs(start.files).keys() - self.files.keys()
            if start.files[name] != ABSENT and not name.startswith(INSTALLED)
        }
        now = self._now(self.files, home) | Footprint(written=start.written)
        return min(new | self.differences(start) | self.differences(now), default=None)

    @property
    def read(self) -> set[str]:
        """The files that were there when Python opened them."""
        return {name for name in self.opened if self.files[name] != ABSENT}

    def unseen_changes(self, home: Path) -> set[str]:
        """Among the files that Python has never read."""
        return self.differences(self._now(self.files.keys() - self.read, home)) - self.read

    def _now(self, names: Iterable[str], home: Path) -> "Footprint":
        return Footprint(
            files={name: content_of(name, home) for name in names if not self.is_written(name)},
            patterns={pattern: matches_of(pattern, home) for pattern in self.patterns},
        )

    def _inputs(self, files: dict[str, str]) -> dict[str, str]:
        return {name: one for name, one in files.items() if not self.is_written(name)}

    def is_written(self, name: str) -> bool:
        while name and name not in self.written:
            name = name.rpartition(os.sep)[0]
        return bool(name)


def name_of(path: Path, home: Path) -> str:
    for folder in _site_folders():
        if path.is_relative_to(folder) and path != folder:
            inner = path.relative_to(folder)
            # clickvar's own package also holds file readers, which most models never load.
            is_whole = inner.suffix in (".py", ".so") and not inner.parts[0].startswith("clickvar")
            return INSTALLED + (inner.parts[0] if is_whole else str(inner))
    return str(path.relative_to(home) if path.is_relative_to(home) else path)


def content_of(name: str, home: Path) -> str:
    if not name.startswith(INSTALLED):
        return _content(home / name)
    for folder in _site_folders():
        path = folder / name.removeprefix(INSTALLED)
        if path.is_dir():
            return digest([_content(Path(file)) for file in sorted(_code_under(path))])
        if path.exists():
            return _content(path)
    return ABSENT


def matches_of(pattern: str, home: Path) -> dict[str, str]:
    """They may be loaded by compiled code, unseen. A Python file is seen if it is ever loaded."""
    found = [home / name for name in glob.glob(pattern, root_dir=home, recursive=True)]  # noqa: PTH207
    paths = [one for one in found if one.suffix != ".py" and "__pycache__" not in one.parts]
    paths = [path for path in paths if not is_ours(path, home)]
    versions = {path: version_of(str(path)) or [0] for path in paths if path.is_file()}
    if sum(version[0] for version in versions.values()) > _MOST_LISTED_BYTES:
        return {name_of(path, home): digest(versions.get(path, [])[:2]) for path in paths}
    return {name_of(path, home): _content(path) for path in paths}


def is_ours(path: Path, home: Path) -> bool:
    """Whether it belongs to a run or a board, which change as they are made."""
    folders = (one for one in (path, *path.parents) if not home.is_relative_to(one))
    return any(
        os.access(one / mark, os.F_OK) for one in folders for mark in ("store.sqlite", "board.json")
    )


def _code_under(package: Path) -> list[str]:
    return [
        f"{folder}/{name}"
        for folder, _, names in os.walk(package, followlinks=True)
        for name in names
        if name.endswith(".py") or (".cpython-" in name and name.endswith(".so"))
    ]


def _content(path: Path) -> str:
    if not os.access(path, os.R_OK):
        return ABSENT
    return _digest(path, tuple(version_of(str(path)) or ())) if path.is_file() else FOLDER


@lru_cache(maxsize=1 << 16)
def _digest(path: Path, _version: tuple[int, ...]) -> str:
    return file_digest(path)


@cache
def _site_folders() -> list[Path]:
    known = {*site.getsitepackages(), site.getusersitepackages()}
    return [Path(folder) for folder in sys.path if folder in known]
