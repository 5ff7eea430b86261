"""The files that a `.py` model has been seen to load, by content.

A path is relative to the model's folder where it lies inside, so that the folder may move. Links
are kept as they were named, so that one which points elsewhere counts as a change. An installed
package counts as a whole, since which of its modules are imported differs from job to job.
"""

import glob
import os
import site
import sys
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
    """What the model writes is its scratch space or its log, and counts for nothing."""

    files: dict[str, str] = {}
    patterns: dict[str, dict[str, str]] = {}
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
            written=other.written | self.written,
        )

    def conflict(self, other: "Footprint") -> str | None:
        """A file or pattern that both know, with different content."""
        both = self | other
        for name, content in both._inputs(other.files).items():
            if self.files.get(name, content) != content:
                return name
        for pattern in self.patterns.keys() & other.patterns.keys():
            if both._inputs(self.patterns[pattern]) != both._inputs(other.patterns[pattern]):
                return pattern
        return None

    def still_holds(self, start: "Footprint", home: Path) -> bool:
        """Whether all is as it was, and the model loads nothing else now that it has started."""
        both = self | start
        found = both._inputs(start.files).keys() - self.files.keys()
        if any(start.files[name] != ABSENT and not name.startswith(INSTALLED) for name in found):
            return False
        now = Footprint(
            files={name: content_of(name, home) for name in both._inputs(self.files)},
            patterns={pattern: matches_of(pattern, home) for pattern in self.patterns},
            written=start.written,
        )
        return not (self.conflict(start) or self.conflict(now))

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
    versions = {path: version_of(str(path)) or [0] for path in paths if path.is_file()}
    if sum(version[0] for version in versions.values()) > _MOST_LISTED_BYTES:
        return {name_of(path, home): digest(versions.get(path, [])[:2]) for path in paths}
    return {name_of(path, home): _content(path) for path in paths}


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
