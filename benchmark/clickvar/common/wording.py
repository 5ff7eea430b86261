"""How figures are written for people. A missing one is blank."""

from typing import Any

import pandas as pd


def score(value: float) -> str:
    return "" if pd.isna(value) else f"{value:.3f}"


def signed(value: float) -> str:
    return "" if pd.isna(value) else f"{round(value, 3) + 0.0:+.3f}".replace("-", "−")


def mean_sd(mean: float, sd: float) -> str:
    return score(mean) + ("" if pd.isna(sd) else f" ± {sd:.3f}")


def interval(mean: float, low: float, high: float) -> str:
    return score(mean) + ("" if pd.isna(low) else f" ({low:.3f}, {high:.3f})")


def signed_interval(mean: float, low: float, high: float) -> str:
    return signed(mean) + ("" if pd.isna(low) else f" ({signed(low)}, {signed(high)})")


def percent(share: float) -> str:
    return "<0.1%" if 0 < share < 0.001 else f"{share:.1%}"


def p_value(p: float) -> str:
    return "" if pd.isna(p) else "<0.001" if p < 0.001 else f"{p:.3f}"


def rank(place: Any, low: Any, high: Any) -> str:
    if pd.isna(place):
        return "unranked"
    return f"{place}" + ("" if pd.isna(low) or low == high else f" ({low}–{high})")


def as_sentence(text: str) -> str:
    """With a full stop, so that it does not run into the next."""
    return text + "." if text[-1:].isalnum() else text


def one_line(text: str) -> str:
    """With a space for each line break or control character, which a terminal would obey."""
    return "".join(character if character.isprintable() else " " for character in text)
