"""From what the tracer writes to a `Footprint`."""

import glob
import json
import os
import re
import sysconfig
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from importlib.util import source_from_cache
from pathlib import Path
from uuid import uuid4

from clickvar.models.footprint import INSTALLED, Footprint, content_of, matches_of, name_of
from clickvar.models.tracer import PATTERN, READ, WRITTEN, version_of

_SYSTEM = (
    *("/proc/", "/sys/", "/etc/", "/lib/", "/usr/lib/", "/usr/lib64/", "/usr/share/", "/usr/bin/"),
    *("/usr/local/cuda", sysconfig.get_path("stdlib") + "/"),
)
_METADATA = re.compile(r"\.(dist|egg)-info(/|$)")
# What marks an environment, a run, a board or a data set.
_FOREIGN = {"pyvenv.cfg", "conda-meta", "store.sqlite", "board.json", "imagesTr"}


class Trace:
    """Of one start of a model.

    Compiled code opens files unseen. So a file also counts if an option names it, or if the model's
    own code spells its name.
    """

    def __init__(self, file: Path, model: Path, options: object, scratch: Path) -> None:
        file.write_bytes(b"")
        self._file, self._home, self._scratch = file, model.parent, scratch
        self._read_bytes = 0
        self._known: set[str] = set()
        self._news = Footprint()
        for text in _texts(options):
            for path in Path.cwd() / os.path.expanduser(text), self._home / text:  # noqa: PTH111
                self._add_named(path)

    def news(self) -> Footprint | None:
        """What the model has touched since the last call."""
        with self._file.open("rb") as file:
            file.seek(self._read_bytes)
            lines = [line for line in file if line.endswith(b"\n")]
        self._read_bytes += sum(map(len, lines))
        for kind, path, version in map(json.loads, lines):
            self._add(kind, path, version)
        news, self._news = self._news, Footprint()
        return news if news.files or news.patterns or news.written else None

    def _add(self, kind: str, text: str, version: list[int] | None) -> None:
        if "__pycache__" in text:
            if kind != READ or not text.endswith(".pyc"):
                return
            with suppress(ValueError):
                text = source_from_cache(text)
            version = version_of(text)
        path = Path(text)
        name = name_of(path, self._home)
        if not self._matters(path, name) or (kind == READ and name in self._known):
            return
        if kind == WRITTEN:
            self._news.written.add(name)
        elif kind == PATTERN:
            if not name.startswith(INSTALLED):
                self._news.patterns[name] = matches_of(name, self._home)
        else:
            self._known.add(name)
            content = content_of(name, self._home)
            # A file that has changed since the model read it must never match again.
            is_stale = path.is_file() and version != version_of(text)
            self._news.files[name] = uuid4().hex if is_stale else content
            if path.suffix == ".py" and path.is_file() and not name.startswith(INSTALLED):
                self._add_spelled(path)

    def _matters(self, path: Path, name: str) -> bool:
        if name.startswith(INSTALLED):
            return not _METADATA.search(name) and path.exists()
        is_system = f"{path}/".startswith(_SYSTEM) and not path.is_relative_to(self._home)
        return not (is_system or _METADATA.search(name) or path.is_relative_to(self._scratch))

    def _add_named(self, path: Path) -> None:
        with suppress(OSError, ValueError):  # a text that cannot be a path
            if path.is_file():
                self._add(READ, str(path), version_of(str(path)))
            elif path.is_dir() and not self._scratch.is_relative_to(path.resolve()):
                self._add(PATTERN, f"{glob.escape(str(path))}/**", None)

    def _add_spelled(self, source: Path) -> None:
        for found in re.findall(rb"[\"']([\w./-]+\.\w+)[\"']", source.read_bytes()):
            text = os.fsdecode(found)
            beside = self._beneath_home.get(Path(text).name, [])
            for path in (Path.cwd() / text, source.parent / text, *beside):
                if os.path.isfile(path):  # noqa: PTH113 (it raises for no name)
                    self._add_named(path)

    @cached_property
    def _beneath_home(self) -> dict[str, list[Path]]:
        """By name."""
        files: dict[str, list[Path]] = {}
        for folder, subfolders, names in os.walk(self._home):
            is_foreign = folder != str(self._home) and _FOREIGN.intersection([*names, *subfolders])
            subfolders[:] = [] if is_foreign else [name for name in subfolders if name[0] != "."]
            for name in [] if is_foreign else names:
                files.setdefault(name, []).append(Path(folder, name))
        return files


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, str) and value.strip("./ "):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)
