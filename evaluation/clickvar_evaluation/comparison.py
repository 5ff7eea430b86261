"""The costly steps on which the metrics are built: surfaces, and how far apart they lie."""

import math
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from surface_distance.lookup_tables import _NEIGHBOUR_CODE_TO_NORMALS

from clickvar_contract import ClickvarError, Grid, Volume
from clickvar_contract.grid import Box
from clickvar_contract.volume import bounding_box
from clickvar_evaluation.kernels import WIDTH, Integers
from clickvar_evaluation.nearest import steps_to_nearest
from clickvar_evaluation.surface import Surface

Floats = NDArray[np.float64]

# Each code stands for up to four triangles, whose normals are as long as their areas.
_NORMALS = np.array([each + [[0, 0, 0]] * (4 - len(each)) for each in _NEIGHBOUR_CODE_TO_NORMALS])

# The cost of `Surface.codes_beyond` grows with the ball's rows; past this distances are cheaper.
_MAX_BALL_ROWS = 1 << 14
_CHEAP_BALL_ROWS = 600  # for a search that takes a dozen balls


class PreparedLabel:
    """All that is worked out once, however many masks follow."""

    def __init__(self, label: Volume, tolerance_mm: float, grid: Grid) -> None:
        """`label` is a box of `grid`."""
        if not 0 <= tolerance_mm < math.inf:
            raise ClickvarError(f"expected a tolerance of 0 mm or more, got {tolerance_mm}")
        box = bounding_box(label.array)
        if box is None:
            raise ClickvarError("the label is empty, so there is nothing to score against")
        self.grid = grid
        self.tolerance_mm = tolerance_mm
        self._axial_order = grid.turn_to("LPS")[0]
        self.areas_mm2 = _areas_mm2(grid)
        self._balls: dict[float, Integers | None] = {}
        self.ball = self.ball_of(tolerance_mm)
        # The label is centred in its words, so that masks like it need no more words than it does.
        z, y, x = _corner(label.box_in(grid), box)
        self._shift = (WIDTH - 1 - (box[2].stop - box[2].start) % WIDTH) // 2 - x
        self.surface = Surface(label.array[box], (z, y, x + self._shift))

    def compare(self, mask: Volume) -> "Comparison | None":
        """None if the mask is empty. It may be any box of the label's grid."""
        place, box = mask.box_in(self.grid), bounding_box(mask.array)
        if box is None:
            return None
        z, y, x = _corner(place, box)
        return Comparison(self, Surface(mask.array[box], (z, y, x + self._shift)))

    def length_mm(self, *steps: Integers) -> Floats:
        """Rounds as SciPy's distance transform does on an axial scan, however this one is stored.

        The last digit decides whether a distance that equals the tolerance counts.
        """
        a, b, c = (np.square(steps[i] * self.grid.spacing_mm[i]) for i in self._axial_order)
        return np.asarray(np.sqrt(a + b + c))

    @cached_property
    def short_distances_mm(self) -> Floats:
        """In rising order, each distance that two elements can have, as far as balls are cheap."""
        spacing_mm = np.array(self.grid.spacing_mm)
        reach_mm = math.sqrt(_CHEAP_BALL_ROWS * spacing_mm[0] * spacing_mm[1] / math.pi)
        steps = np.minimum(reach_mm / spacing_mm + 1, self.grid.shape).astype(int)
        lengths_mm = self.length_mm(*np.ix_(*map(np.arange, steps + 1)))
        return np.unique(lengths_mm[lengths_mm <= reach_mm])

    def ball_of(self, radius_mm: float) -> Integers | None:
        if radius_mm not in self._balls:
            self._balls[radius_mm] = self._ball_rows(radius_mm)
        return self._balls[radius_mm]

    def _ball_rows(self, radius_mm: float) -> Integers | None:
        """The steps within that radius, as `kernels.beyond` takes them; None if they are too many,
        or on a sheared grid, where they are not symmetric.
        """
        depth, height, width = (
            int(min(radius_mm / step + 1, size))
            for step, size in zip(self.grid.spacing_mm, self.grid.shape, strict=True)
        )
        if self.grid.is_sheared or (2 * depth + 1) * (2 * height + 1) > _MAX_BALL_ROWS:
            return None
        octant = self.length_mm(*np.ogrid[: depth + 1, : height + 1, : width + 1])
        half_widths = (octant <= radius_mm).sum(axis=2) - 1
        z, y = np.mgrid[-depth : depth + 1, -height : height + 1].reshape(2, -1)
        rows = np.stack([z, y, half_widths[np.abs(z), np.abs(y)]], axis=1).astype(np.int64)
        rows = rows[rows[:, 2] >= 0]
        return np.ascontiguousarray(rows[np.argsort(-rows[:, 2], kind="stable")])


class Comparison:
    """A label and one mask that is not empty."""

    def __init__(self, label: PreparedLabel, mask: Surface) -> None:
        self.label, self.mask = label, mask
        self.both_ways = (label.surface, mask), (mask, label.surface)

    @cached_property
    def distances_mm(self) -> list[tuple[NDArray[np.uint8], Floats]]:
        """For each of the two surfaces, its elements' codes and distances to the other."""
        grid, length_mm = self.label.grid, self.label.length_mm
        if grid.is_sheared:
            return [(own.codes, _sheared_mm(own, other, grid)) for own, other in self.both_ways]
        spacing_mm = grid.spacing_mm
        return [
            (own.codes, length_mm(*steps_to_nearest(own.indices, other.indices, spacing_mm).T))
            for own, other in self.both_ways
        ]

    def codes_beyond_tolerance(self) -> NDArray[np.uint8]:
        """Of the elements of either surface that lie too far from the other."""
        ball, tolerance_mm = self.label.ball, self.label.tolerance_mm
        if ball is None:
            return np.concatenate([codes[mm > tolerance_mm] for codes, mm in self.distances_mm])
        return np.concatenate([own.codes_beyond(other, ball) for own, other in self.both_ways])


def _corner(place: Box, box: Box) -> list[int]:
    """The index at which `box` starts, when it lies within `place`."""
    return [outer.start + inner.start for outer, inner in zip(place, box, strict=True)]


def _sheared_mm(own: Surface, other: Surface, grid: Grid) -> Floats:
    """A distance transform works axis by axis, which needs right angles."""
    from scipy.spatial import KDTree

    distances_mm, _ = KDTree(other.indices @ grid.steps_mm).query(own.indices @ grid.steps_mm)
    return np.round(distances_mm, 9)  # so that one that equals the tolerance is within


def _sheared_normals(grid: Grid) -> Floats:
    """Under a shear the table's triangles are not symmetric, so they are laid out in LPS order."""
    order, flips = grid.turn_to("LPS")
    bits = np.flip(np.arange(8).reshape(2, 2, 2).transpose(order), flips).ravel()
    codes = (np.arange(256)[:, None] >> bits & 1) @ (1 << np.arange(8))
    steps_mm = grid.reoriented("LPS").steps_mm
    return np.asarray(_NORMALS[codes] @ np.cross(steps_mm[[1, 2, 0]], steps_mm[[2, 0, 1]]))


def _areas_mm2(grid: Grid) -> Floats:
    """The area of an element of each code; sorted sums make it the same in any axis order."""
    a, b, c = grid.spacing_mm
    normals = _sheared_normals(grid) if grid.is_sheared else _NORMALS * [b * c, a * c, a * b]
    squares = np.sort(np.square(normals))
    return np.asarray(np.sort(np.sqrt(squares.sum(axis=2))).sum(axis=1))
