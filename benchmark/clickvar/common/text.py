"""Text files that users write."""

import json
from pathlib import Path
from typing import Any

from clickvar_contract import ClickvarError
from clickvar_contract.limits import MAX_JSON_BYTES


def read_text(path: Path) -> str:
    """UTF-8 with or without a byte order mark; every kind of line end becomes a newline."""
    try:
        if (size := path.stat().st_size) > MAX_JSON_BYTES:
            raise ClickvarError(f"{path}: it has {size:,} bytes; the limit is {MAX_JSON_BYTES:,}")
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise ClickvarError(
            f"{path}: byte {error.start} is not UTF-8 text; save the file with the encoding UTF-8"
        ) from error
    except OSError as error:
        raise ClickvarError(f"{path}: {error.strerror}") from error


def read_json(path: Path) -> Any:
    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        fields: dict[str, Any] = {}
        for key, value in pairs:
            if fields.setdefault(key, value) != value:
                raise ClickvarError(f"{path}: the key {key!r} is given twice")
        return fields

    try:
        return json.loads(read_text(path), object_pairs_hook=without_repeats)
    except (ValueError, RecursionError) as error:
        raise ClickvarError(f"{path}: not valid JSON: {error}") from error
