"""The format version that each stored file carries."""

from pathlib import Path
from typing import Any

from clickvar.common.settings import Record, validated
from clickvar.common.text import read_json
from clickvar_contract import ClickvarError


def check_format(path: Path, found: int, newest: int) -> None:
    if found > newest:
        raise ClickvarError(
            f"{path} has format {found}, and this clickvar reads up to {newest}; upgrade"
        )


def read_versioned(path: Path, newest: int) -> Any:
    """JSON whose `format_version`, if it has one, is not newer than this clickvar."""
    fields = read_json(path)
    if isinstance(fields, dict) and isinstance(fields.get("format_version"), int):
        check_format(path, fields["format_version"], newest)
    return fields


def read_record(kind: type[Record], path: Path, newest: int) -> Record:
    return validated(kind, read_versioned(path, newest), path)
