"""Counts in words."""

import numpy as np
from numpy.typing import ArrayLike


def counted(counts: ArrayLike, noun: str) -> str:
    """Such as "1 case", "8 cases" or, of several counts, "4 to 8 cases"."""
    fewest, most = np.min(counts), np.max(counts)
    plural = noun.removesuffix("y") + "ies" if noun.endswith("y") else noun + "s"
    return f"{fewest:,} to " * int(fewest < most) + f"{most:,} {noun if most == 1 else plural}"
