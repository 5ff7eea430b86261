"""The gate's paired test: Westfall and Young's step-down max-t test, by flipping signs.

If a change did nothing but add noise, a patient is as likely to have got better as worse by the
same amounts. So the run and the baseline may be swapped for any set of patients, and the test asks
how many of those swaps give some figure as convincing a regression as the one observed.

Holm's correction would not do. Eight patients give no rank test a p below 1/256, which the 25 tests
of the `ci` preset would raise to 0.1: the gate could never fail.
"""

from functools import lru_cache

import numpy as np

from clickvar.gate.thresholds import FIGURES, SD, WORSE, Floats, Thresholds

ROUNDING = 1e-9
_MOST_PAIRS_EXACT = 14
_SD_FLOOR = 0.005  # SDs well under this are too small for their ratio to mean anything


def regression_p(before: Floats, after: Floats, thresholds: Thresholds) -> Floats:
    """Adjusted p-values with the axes (group, figure), from (patient, group, figure).

    A figure that worsened by no more than its margin cannot fail. Its p is 1, and it takes no power
    from the others, since the same holds for it in each swap.
    """
    swaps = swap_patterns(len(before))
    change = after - before
    swapped_change = np.tensordot(swaps, change, 1) / len(before)
    swapped_baseline = ((before + after).mean(axis=0) - swapped_change) / 2
    is_beyond = swapped_change * WORSE > thresholds.margins_at(swapped_baseline) + ROUNDING

    # SDs differ tenfold between patients and change by factors, so their change is a share.
    is_sd = np.array([name == SD for name in FIGURES])
    evidence = change * WORSE / np.where(is_sd, before + after + _SD_FLOOR, 1)
    # This ratio orders swaps and figures as the paired t statistic does, and is always finite.
    size = np.maximum(np.linalg.norm(evidence, axis=0), ROUNDING)
    strength = np.where(is_beyond, np.tensordot(swaps, evidence / size, 1), -np.inf)
    return _step_down(strength.reshape(len(swaps), -1)).reshape(before.shape[1:])


def smallest_p(pairs: int) -> float:
    return 1 / len(swap_patterns(pairs))


def _step_down(strength: Floats) -> Floats:
    """From (swap, test), where the first swap is what was observed."""
    weakest_first = np.argsort(strength[0], kind="stable")
    ordered = strength[:, weakest_first]
    shares = (np.maximum.accumulate(ordered, axis=1) >= ordered[0] - ROUNDING).mean(axis=0)
    p = np.empty(len(shares))
    p[weakest_first] = np.maximum.accumulate(shares[::-1])[::-1]
    return p


@lru_cache(maxsize=4)
def swap_patterns(pairs: int) -> Floats:
    """Rows of 1 and -1: every pattern, or a fixed sample of them. The first row swaps nothing."""
    if pairs <= _MOST_PAIRS_EXACT:
        swapped = np.arange(2**pairs)[:, None] >> np.arange(pairs) & 1
    else:
        # RandomState's stream is frozen, so a verdict does not depend on NumPy's version.
        swapped = np.random.RandomState(0).randint(2, size=(2**_MOST_PAIRS_EXACT, pairs))
        swapped[0] = 0
    return np.asarray(1.0 - 2 * swapped)
