"""Whether a target's fall in Dice is more than the noise of its seeds explains.

A seed has the same clicks on both sides. If a fall is noise, each seed was as likely to rise as to
fall, so run and baseline may be swapped for any set of seeds. The test counts how many cells (one
target in one strategy) those swaps give as convincing a fall, on average, and divides by how many
have one. That is Benjamini and Hochberg's adjustment, with the swaps as the null distribution.

A cell that no swap takes beyond the margin costs the others no power, so a steady model may have
any number of them. Nor do collapses hide each other, as they would in a max-t test.
"""

import numpy as np

from clickvar.gate.baseline import DECIMALS
from clickvar.gate.sign_flips import ROUNDING, swap_patterns
from clickvar.gate.thresholds import Floats


def collapse_p(falls: Floats, margin: float) -> Floats:
    """An adjusted p for each cell, from falls whose last axis is the seed.

    It is NaN where the cell's mean fell by less than `margin`.
    """
    # A fall of just the margin counts, whichever way the stored scores were rounded.
    least = max(margin - 10**-DECIMALS, ROUNDING)
    p = np.full(falls.shape[:-1], np.nan)
    is_beyond = falls.mean(axis=-1) >= least
    if is_beyond.any():
        fallen = falls[is_beyond]
        # This ratio orders falls as the paired t statistic does, and is always finite.
        strengths = fallen.sum(axis=-1) / np.linalg.norm(fallen, axis=-1)
        movable = falls[np.abs(falls).mean(axis=-1) >= least]
        expected = np.sum([_chance(cell, least, strengths) for cell in movable], axis=0)
        p[is_beyond] = _step_up(strengths, expected)
    return p


def _chance(cell: Floats, least: float, strengths: Floats) -> Floats:
    """For each strength, the share of swaps that give this cell as strong a fall of `least`.

    A tie counts half (a mid-p). Otherwise a target that scored on five seeds of ten and now scores
    on none could not fail, since its p would be 1/32.
    """
    swaps = swap_patterns(len(cell))
    sums = swaps @ cell
    swapped = np.sort(sums[sums >= (least - ROUNDING) * len(cell)]) / np.linalg.norm(cell)
    weaker = np.searchsorted(swapped, [strengths - ROUNDING, strengths + ROUNDING]).mean(axis=0)
    return np.asarray((len(swapped) - weaker) / len(swaps))


def _step_up(strengths: Floats, expected: Floats) -> Floats:
    weakest_first = np.argsort(strengths)
    found = np.arange(len(strengths), 0, -1)
    p = np.empty(len(strengths))
    p[weakest_first] = np.minimum.accumulate(expected[weakest_first] / found)
    return np.minimum(p, 1)
