"""Names derived from content, by which results are reused."""

import hashlib
import json
from collections.abc import Iterable
from pathlib import Path

LENGTH = 32


def digest(*parts: object) -> str:
    """Of values that JSON can hold."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:LENGTH]


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def files_digest(files: dict[str, Path]) -> str:
    return digest({name: file_digest(path) for name, path in files.items()})


def files_under(folder: Path, skip: Iterable[str] = ("__pycache__",)) -> dict[str, Path]:
    """Every file that is not hidden, by its path within the folder. Links are followed."""
    files: dict[str, Path] = {}
    for path in sorted(folder.iterdir()):
        if path.name.startswith(".") or path.name in skip:
            continue
        if path.is_dir():
            files |= {f"{path.name}/{name}": file for name, file in files_under(path, skip).items()}
        else:
            files[path.name] = path
    return files
