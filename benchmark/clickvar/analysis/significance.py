"""The Wilcoxon signed-rank test and Holm's correction."""

import math
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

ALPHA = 0.05
DECIMALS = 12  # scores that agree this far differ by rounding alone
_MOST_EXACT = 50


def wilcoxon(
    differences: ArrayLike, alternative: Literal["two-sided", "less", "greater"] = "two-sided"
) -> float:
    """The p-value for paired differences, one a patient. Zeros are dropped; with none left it is 1.

    Up to 50 differences it is exact, with ties too. There `scipy.stats.wilcoxon` approximates,
    or tries every pattern of signs, which is too slow for the hundreds of tests in a report.
    """
    values = np.round(np.asarray(differences, dtype=np.float64), DECIMALS)
    if np.isnan(values).any():
        raise ValueError("a paired difference is missing")
    values = values[values != 0]
    _, group, ties = np.unique(np.abs(values), return_inverse=True, return_counts=True)
    ranks = (2 * np.cumsum(ties) - ties + 1)[group]  # doubled, so that mid-ranks are whole
    observed, total = int(ranks[values > 0].sum()), int(ranks.sum())
    if len(values) <= _MOST_EXACT:
        ways = np.zeros(total + 1)
        ways[0] = 1
        for rank in ranks:
            ways[rank:] = ways[rank:] + ways[:-rank]
        less, greater = ways[: observed + 1].sum() / ways.sum(), ways[observed:].sum() / ways.sum()
    else:
        z = (observed - total / 2) / (np.linalg.norm(ranks) / 2)
        less, greater = math.erfc(-z / math.sqrt(2)) / 2, math.erfc(z / math.sqrt(2)) / 2
    sides = {"less": less, "greater": greater, "two-sided": min(1.0, 2 * min(less, greater))}
    return float(sides[alternative])


def holm(p_values: ArrayLike) -> NDArray[np.float64]:
    """Holm's adjusted p-values for one family, in the order given."""
    raw = np.asarray(p_values, dtype=np.float64)
    order = np.argsort(raw)
    adjusted = np.empty_like(raw)
    adjusted[order] = np.maximum.accumulate(raw[order] * np.arange(len(raw), 0, -1))
    return np.minimum(adjusted, 1.0)
