"""The normalised surface Dice: the share of both surfaces within the tolerance of the other."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from clickvar_evaluation.measures.metric import Metric

if TYPE_CHECKING:
    from clickvar_evaluation.comparison import Comparison


def nsd(pair: "Comparison") -> float:
    def area_mm2(code_counts: NDArray[np.int64]) -> float:
        # Sorted, because the way the axes are stored permutes the codes.
        return float(np.sort(code_counts * pair.label.areas_mm2).sum())

    every = pair.label.surface.code_counts + pair.mask.code_counts
    within = every - np.bincount(pair.codes_beyond_tolerance(), minlength=256)
    return area_mm2(within) / area_mm2(every)


METRIC = Metric("NSD", nsd)
