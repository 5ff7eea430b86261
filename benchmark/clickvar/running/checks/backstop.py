"""Predicts a few stored jobs of a `.py` model again, before any of them is reused.

Its footprint cannot show all that it depends on: an environment variable, a server, or a file that
compiled code opens.
"""

from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np

from clickvar.running.checks.audit import AGREES_FROM_DICE
from clickvar.running.overlap import pairwise_dice, same_voxels
from clickvar.storage.manifest import Audit
from clickvar.storage.rows import Prediction
from clickvar_contract import ClickvarError, Prompt

Scan = TypeVar("Scan")

SAMPLE = 5
_REPEATS = 5
_BEYOND_AUDIT = 2


def has_changed(
    stored: Sequence[tuple[Scan, Prediction]],
    predict: Callable[[Scan, Prompt], Prediction],
    audit: Audit,
) -> bool:
    """A model that repeats itself must give the stored masks exactly.

    A random one has changed if, in most jobs, the stored mask lies outside the scatter of the new
    ones, or twice as far from them as any repeat in its audit did.
    """
    audited = 1.0 if audit.lowest_dice is None else 1 - audit.lowest_dice
    allowed = max(_BEYOND_AUDIT * audited, 1 - AGREES_FROM_DICE)
    is_random = audit.lowest_dice is not None and audit.lowest_dice < 1
    differing = outside = 0
    for scan, before in stored:
        masks = [_mask(before), _mask(predict(scan, before.prompt))]
        if same_voxels(*masks):
            continue
        masks += [_mask(predict(scan, before.prompt)) for _ in range(_REPEATS - 1)]
        distances = 1 - pairwise_dice([*masks], both_empty=1.0)
        gaps, scatter = distances[0, 1:], distances[1:, 1:].max()
        is_random |= bool(scatter)
        differing += 1
        outside += bool(gaps.min() > scatter or np.median(gaps) > allowed)
    return 2 * outside > len(stored) or (differing > 0 and not is_random)


def _mask(answer: Prediction) -> bytes:
    if not answer.mask:
        raise ClickvarError(
            "the model now fails a job that it did before; run again once that is mended, or "
            f"pass --fresh. {answer.status}: {answer.cause}"
        )
    return answer.mask
