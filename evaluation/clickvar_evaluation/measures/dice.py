"""The Dice coefficient."""

from typing import TYPE_CHECKING

from clickvar_evaluation.measures.metric import Metric

if TYPE_CHECKING:
    from clickvar_evaluation.comparison import Comparison


def dice(pair: "Comparison") -> float:
    label, mask = pair.label.surface, pair.mask
    return 2 * mask.shared_voxels(label) / (mask.voxel_count + label.voxel_count)


METRIC = Metric("Dice", dice)
