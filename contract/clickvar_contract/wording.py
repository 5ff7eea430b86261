"""Parts of messages."""

from collections.abc import Sequence

from clickvar_contract.errors import ClickvarError


def listed(items: Sequence[object], most: int = 10) -> str:
    shown = ", ".join(map(str, items[:most]))
    return shown if len(items) <= most else f"{shown} and {len(items) - most:,} more"


def unexpected(expected: str, actual: object) -> ClickvarError:
    shown = " ".join(repr(actual).split())
    return ClickvarError(f"expected {expected}, got {shown[:120]}{'…' * (len(shown) > 120)}")
