"""The gated figures, and how far each may move."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from clickvar.common.suggestions import did_you_mean
from clickvar_contract import ClickvarError

Floats = NDArray[np.float64]

SD = "within_case_sd"
FIGURES = {
    "dice": "mean Dice",
    "nsd": "mean NSD",
    SD: "within-case SD",
    "worst_decile_dice": "worst-decile Dice",
    "failure_rate": "failure rate",
}
"""Columns of `per_target`, and what people call them."""
WORSE = np.array([-1, -1, 1, -1, 1])
"""The direction in which each of the `FIGURES` gets worse."""

SD_SHARE = "within_case_sd_share"
CASE_DICE = "case_dice"
DEFAULT_MARGINS = {
    "dice": 0.01,
    "nsd": 0.01,
    SD: 0.005,
    SD_SHARE: 0.2,
    "worst_decile_dice": 0.02,
    "failure_rate": 0.02,
    CASE_DICE: 0.2,
}
DEFAULT_ALPHA = 0.02


@dataclass(frozen=True)
class Thresholds:
    """`margins` overrides `DEFAULT_MARGINS`. A limit's key is FIGURE or STRATEGY:FIGURE."""

    margins: Mapping[str, float] = field(default_factory=dict)
    limits: Mapping[str, float] = field(default_factory=dict)
    alpha: float = DEFAULT_ALPHA

    def __post_init__(self) -> None:
        for name, value in self.margins.items():
            _check("margin", name, DEFAULT_MARGINS, value)
        for name, value in self.limits.items():
            _check("limit", name.rpartition(":")[2], FIGURES, value)
        if not 0 < self.alpha <= 1:
            raise ClickvarError(f"expected an alpha above 0 and up to 1, got {self.alpha}")

    def margin(self, name: str) -> float:
        return self.margins.get(name, DEFAULT_MARGINS[name])

    def margins_at(self, baseline: Floats) -> Floats:
        """The margins that apply to baseline values whose last axis is `FIGURES`."""
        shares = [self.margin(SD_SHARE) if name == SD else 0 for name in FIGURES]
        return np.maximum([self.margin(name) for name in FIGURES], baseline * shares)


def parse_values(option: str, pairs: list[str] | None) -> dict[str, float]:
    """From arguments such as "dice=0.02" and "failure-rate=5%"."""
    values = {}
    for pair in pairs or []:
        key, _, text = (part.strip() for part in pair.lower().partition("="))
        strategy, colon, figure = key.rpartition(":")
        try:
            value = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
        except ValueError:
            raise ClickvarError(f"{option} expects NAME=NUMBER, got {pair!r}") from None
        values[strategy + colon + figure.replace("-", "_")] = value
    return values


def _check(kind: str, name: str, known: Mapping[str, object], value: float) -> None:
    if name not in known:
        raise ClickvarError(
            f"unknown {kind} {name!r}{did_you_mean(name, known)}; expected {', '.join(known)}"
        )
    if not 0 <= value <= 1:
        raise ClickvarError(f"expected a {kind} from 0 to 1 for {name} (2% is 0.02), got {value:g}")
