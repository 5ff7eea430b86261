"""The largest error of a mask, which is where a user would click next."""

import numpy as np

from clickvar_contract import Grid, Volume
from clickvar_evaluation.islands import components


def largest_error(
    label: Volume, mask: Volume, grid: Grid, with_spills: bool
) -> tuple[Volume, bool] | None:
    """The largest face-connected miss or spill, and whether it is a miss.

    In a tie a miss wins, and then the piece that comes first in an LPS image.
    """
    boxes = [label.box_in(grid), *([mask.box_in(grid)] if mask.array.any() else [])]
    union = grid.cropped(
        tuple(
            slice(min(side.start for side in sides), max(side.stop for side in sides))
            for sides in zip(*boxes, strict=True)
        )
    )
    truth = label.placed_on(union).reoriented("LPS")
    found = mask.placed_on(union).reoriented("LPS").array if len(boxes) > 1 else np.False_
    errors = [(truth.array & ~found, True)]
    if with_spills:
        errors.append((found & ~truth.array, False))

    largest, largest_size = None, 0
    for wrong, is_miss in errors:
        error = Volume(wrong, truth.grid).tight()
        pieces = components(error.array, connectivity=6)
        numbers = pieces[error.array]
        sizes = np.bincount(numbers, minlength=1)
        if sizes.max() > largest_size:
            largest_size = sizes.max()
            first = numbers[np.argmax((sizes == largest_size)[numbers])]
            largest = Volume(pieces == first, error.grid), is_miss
    return largest
