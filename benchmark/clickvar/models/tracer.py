"""Serves a `.py` model, and writes down each file that it loads, lists or writes.

    python -m clickvar.models.tracer model.py

This runs in the model's process. Python reports every `open`, import and listing to an audit hook,
however the path was found. Compiled code opens files unseen, so the paths that the model's own code
builds are noted too. `trace` reads what is written here: one JSON list a line.
"""

# `pathlib` is watched here, and is slower.
# ruff: noqa: PTH109, PTH112, PTH113, PTH116, PTH118

import glob
import json
import os
import site
import sys
import sysconfig
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from pathlib import PurePath
from typing import Any

TRACE_VARIABLE = "CLICKVAR_TRACE"
READ, NAMED, PATTERN, WRITTEN = "read", "named", "pattern", "written"

Note = Callable[[str, Any], None]

# These look through folders, or read sources for a traceback, whatever the model needs.
_SEARCHERS = ("importlib", "_frozen_importlib", "pkgutil", "pkg_resources", "glob", "shutil")
_QUOTERS = ("tokenize", "linecache")


def version_of(path: str) -> list[int] | None:
    """Changes whenever the file does."""
    with suppress(OSError, ValueError):
        status = os.stat(path)
        return [status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino]
    return None


def _writer(trace: int) -> Note:
    seen: set[tuple[str, str]] = set()

    def note(kind: str, path: Any) -> None:
        if isinstance(path, str | bytes | os.PathLike):
            entry = kind, os.path.join(os.getcwd(), os.fsdecode(path))
            if entry not in seen:
                seen.add(entry)
                # Unbuffered, so that a crash loses nothing.
                os.write(trace, json.dumps([*entry, version_of(entry[1])]).encode() + b"\n")

    return note


def _watch_paths(note: Note) -> None:
    libraries = (sysconfig.get_path("stdlib"), *site.getsitepackages(), "<")

    def watched(build: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(build)
        def call(*parts: Any, **keywords: Any) -> Any:
            path, frame = build(*parts, **keywords), sys._getframe(1)
            is_ours = frame.f_globals.get("__package__") in ("clickvar.models", "clickvar_contract")
            is_library = is_ours or frame.f_code.co_filename.startswith(libraries)
            if not is_library and os.path.isfile(path):
                note(NAMED, path)
            return path

        return call

    for name in "__truediv__", "joinpath", "with_name", "with_stem", "with_suffix":
        setattr(PurePath, name, watched(getattr(PurePath, name)))
    os.path.join = watched(os.path.join)


def _hook(note: Note) -> Callable[[str, tuple[Any, ...]], None]:
    def caller() -> tuple[str, str]:
        frame = sys._getframe(3)
        return str(frame.f_globals.get("__name__")), frame.f_code.co_name

    def opened(path: Any, _mode: object, flags: int) -> None:
        if flags & (os.O_WRONLY | os.O_TRUNC | os.O_APPEND | os.O_EXCL):
            if not os.path.isdir(path):
                note(WRITTEN, path)
        elif flags & os.O_RDWR:
            note(NAMED, path)
        elif caller()[0] not in _QUOTERS:
            note(READ, path)

    def listed(folder: Any) -> None:
        module, function = caller()
        if not (module.startswith(_SEARCHERS) or function == "_scandir" or isinstance(folder, int)):
            matched(folder or ".", "*")

    def matched(folder: Any, pattern: Any) -> None:
        note(PATTERN, os.path.join(glob.escape(os.fsdecode(folder)), os.fsdecode(pattern)))

    def made(folder: Any, *_: object) -> None:
        if version_of(folder) is None:
            note(WRITTEN, folder)

    handlers: dict[str, Callable[..., None]] = {
        "open": opened,
        "import": lambda _name, file, *_: note(READ, file),
        "ctypes.dlopen": lambda name: note(READ, name),
        "sqlite3.connect": lambda name: note(NAMED, name),
        "os.listdir": listed,
        "os.scandir": listed,
        "glob.glob/2": lambda pattern, _deep, root, _fd: matched(root or "", pattern),
        "pathlib.Path.glob": matched,
        "pathlib.Path.rglob": lambda folder, pattern: matched(folder, f"**/{pattern}"),
        "os.mkdir": made,
        "os.rename": lambda _source, target, *_: note(WRITTEN, target),
        "os.remove": lambda path, _fd: note(WRITTEN, path),
    }

    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if event in handlers:
            with suppress(OSError, TypeError, ValueError):  # or the model's own call would raise it
                handlers[event](*arguments)

    return hook


if __name__ == "__main__":
    from clickvar_contract.serve import serve

    note = _writer(os.open(os.environ[TRACE_VARIABLE], os.O_WRONLY | os.O_APPEND))
    _watch_paths(note)
    sys.addaudithook(_hook(note))
    serve(sys.argv[1])
