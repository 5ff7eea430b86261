"""Whether jobs with equal prompts may share one prediction."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from clickvar.running.overlap import same_voxels
from clickvar.storage.rows import Prediction
from clickvar_contract import Prompt

Scan = TypeVar("Scan")

REPEATS = 8


def answers_differ(
    shared: Sequence[tuple[Scan, Prediction]], predict: Callable[[Scan, Prompt], Prediction]
) -> bool:
    """One voxel is enough, since shared masks would agree perfectly."""
    repeats = ((before, predict(scan, before.prompt)) for scan, before in shared)
    return any(
        again.mask and before.mask and not same_voxels(again.mask, before.mask)
        for before, again in repeats
    )
