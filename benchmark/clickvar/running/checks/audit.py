"""Repeats late jobs in fresh containers, to find a model that keeps state between jobs.

A warm container sees many clicks on one tumour. It could pool them to rebuild the label, or
repeat one mask to look stable.
"""

from collections.abc import Callable, Iterable
from itertools import islice
from typing import TypeVar

from clickvar.running.overlap import pairwise_dice
from clickvar.storage.manifest import Audit
from clickvar.storage.rows import Prediction
from clickvar_contract import ClickvarError, Prompt

Scan = TypeVar("Scan")

AGREES_FROM_DICE = 0.98
_REPEATS = 12
# A container that has seen no other prompt has nothing to pool. Asking it again shows up a random
# model that seeds itself at every start.
_REPEATS_A_CONTAINER = 4
_BEYOND_SCATTER = 3


def audit(
    late: Iterable[tuple[Scan, Prediction]],
    sample: int,
    predict: Callable[[Scan, Prompt, bool], Prediction],
) -> Audit:
    """A model keeps state if its warm masks lie far outside the scatter of its cold ones.

    A random model's warm mask may be a rare one by chance, so the sample is doubled to look for
    a second such job; one is enough only if no repeat has shown any randomness. The last argument
    of `predict` asks for a fresh start.
    """
    jobs = list(islice(late, 2 * sample))
    if not jobs:
        return Audit()
    repeats, lowest, scatter = 0, 1.0, 0.0
    gaps: list[float] = []

    def outliers() -> int:
        return sum(gap > _BEYOND_SCATTER * scatter for gap in gaps)

    for count, (scan, warm) in enumerate(jobs):
        if count >= sample and not outliers():
            break
        masks = [warm.mask]
        for repeat in range(_REPEATS):
            repeats += 1
            answer = predict(scan, warm.prompt, repeat % _REPEATS_A_CONTAINER == 0)
            if not answer.mask:  # a failure says nothing of the scatter
                continue
            masks.append(answer.mask)
            dice = pairwise_dice(masks, both_empty=1.0)
            lowest = min(lowest, dice[0].min())
            scatter = max(scatter, 1 - dice[1:, 1:].min())
            gap = 1 - dice[0, 1:].max()
            if gap <= max(1 - AGREES_FROM_DICE, _BEYOND_SCATTER * scatter):
                break
        else:
            if len(masks) == 1:
                raise ClickvarError(
                    "a job that succeeded before fails after a fresh start; run again to resume. "
                    f"{answer.status}: {answer.cause}"
                )
            gaps.append(gap)
        if outliers() >= min(2, len(jobs)):
            break
    if outliers() >= (1 if scatter == 0 else min(2, len(jobs))):
        return Audit(verdict="stateful", repeats=repeats, lowest_dice=lowest)
    agrees = lowest >= AGREES_FROM_DICE
    return Audit(verdict="consistent" if agrees else "random", repeats=repeats, lowest_dice=lowest)
