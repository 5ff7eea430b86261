"""Splits a sparse mask into small boxes, so that no step has to visit the space between them."""

from collections.abc import Iterator
from typing import Any, Literal

import cc3d
import numpy as np
from numpy.typing import NDArray

from clickvar_contract.grid import Box
from clickvar_contract.volume import bounding_box

_SMALL_VOXELS = 1 << 18


def islands(array: NDArray[Any]) -> Iterator[Box]:
    """Tight boxes that hold all nonzero voxels. No 26-connected component lies in two of them."""
    waiting = [tuple(slice(0, size) for size in array.shape)]
    while waiting:
        outer = waiting.pop()
        if inner := bounding_box(array[outer]):
            box = tuple(
                slice(at.start + side.start, at.start + side.stop)
                for at, side in zip(outer, inner, strict=True)
            )
            parts = _cut(array, box) if array[box].size > _SMALL_VOXELS else []
            waiting += parts
            if not parts:
                yield box


def _cut(array: NDArray[Any], box: Box) -> list[Box]:
    """At the empty planes of the first axis that has any."""
    for axis in range(3):
        used = np.flatnonzero(array[box].any(axis=tuple({0, 1, 2} - {axis}))) + box[axis].start
        runs = np.split(used, np.flatnonzero(np.diff(used) > 1) + 1)
        if len(runs) > 1:
            sides = (slice(int(run[0]), int(run[-1]) + 1) for run in runs)
            return [(*box[:axis], side, *box[axis + 1 :]) for side in sides]
    return []


def components(mask: NDArray[np.bool_], connectivity: Literal[6, 26] = 26) -> NDArray[Any]:
    """Each voxel's component, numbered from 1 in no particular order."""
    voxels = mask.astype(np.uint8, "C")  # cc3d's own path for booleans fails on scattered voxels
    return np.asarray(cc3d.connected_components(voxels, connectivity=connectivity))
