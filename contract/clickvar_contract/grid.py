"""Where voxels lie in the patient.

Two conventions hold everywhere: an *index* is in array order, as NumPy indexes the voxels, and a
*point* is in LPS millimetres, as SimpleITK's physical points. Only `Grid` converts between them.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import permutations
from operator import index
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from clickvar_contract.coordinates import Vector as Vector
from clickvar_contract.coordinates import as_triples, as_vector
from clickvar_contract.errors import ClickvarError
from clickvar_contract.wording import unexpected

Box = tuple[slice, ...]

# Headers hold float32 or rounded text, so equal grids agree only this closely.
SAME_PLACE_VOXELS = 0.02
_UNIT_ROUNDING = 0.01
_FLAT_BELOW = 1e-3  # the volume that three axes span; it is 1 at right angles
_SHEARED_ABOVE = 1e-3  # the cosine between two axes
_LINES = {"R": 0, "L": 0, "A": 1, "P": 1, "I": 2, "S": 2}


def _shape(sizes: Any) -> tuple[int, ...]:
    try:
        shape = tuple(map(index, sizes))
    except TypeError as error:
        raise unexpected("a shape of three integers", sizes) from error
    if len(shape) != 3:
        raise ClickvarError(f"expected a 3D image, got shape {shape}")
    if min(shape) < 1:
        raise unexpected("a shape with at least one voxel on each axis", shape)
    return shape


def _axes(vectors: Any) -> tuple[Vector, ...]:
    try:
        u, v, w = vectors
    except (TypeError, ValueError) as error:
        raise unexpected("three axes", vectors) from error
    axes = as_vector(u, "an axis"), as_vector(v, "an axis"), as_vector(w, "an axis")
    for axis in axes:
        if abs(math.hypot(*axis) - 1) > _UNIT_ROUNDING:
            raise unexpected("axes of length 1", axis)
    (a, b, c), (d, e, f), (g, h, i) = axes
    if abs(a * (e * i - f * h) - b * (d * i - f * g) + c * (d * h - e * g)) < _FLAT_BELOW:
        raise unexpected("axes that span three dimensions", axes)
    return axes


def box_ends(box: Box) -> tuple[tuple[int, int], ...]:
    """The start and stop on each axis."""
    try:
        if len(box) == 3 and all(side.step in (None, 1) for side in box):
            return tuple((index(side.start), index(side.stop)) for side in box)
    except (TypeError, AttributeError):
        pass
    raise unexpected("three slices, each with a whole start and stop and no step", box)


@dataclass(frozen=True)
class Grid:
    """A voxel lattice. `shape`, `spacing_mm` and `axes` have one entry for each array axis.

    `axes[i]` is the unit vector along which array axis i runs. The default is an axial scan
    stored as (z, y, x). The axes need not be at right angles. Lists and arrays become tuples.
    """

    shape: tuple[int, ...]
    spacing_mm: Vector = (1.0, 1.0, 1.0)
    origin_mm: Vector = (0.0, 0.0, 0.0)
    axes: tuple[Vector, ...] = ((0.0, 0.0, 1.0), (0.0, 1.0, 0.0), (1.0, 0.0, 0.0))

    def __post_init__(self) -> None:
        object.__setattr__(self, "shape", _shape(self.shape))
        object.__setattr__(self, "spacing_mm", as_vector(self.spacing_mm, "a positive spacing"))
        object.__setattr__(self, "origin_mm", as_vector(self.origin_mm, "an origin"))
        object.__setattr__(self, "axes", _axes(self.axes))
        if min(self.spacing_mm) <= 0:
            raise ClickvarError(f"expected a positive spacing, got {self.spacing_mm[::-1]} mm")

    @classmethod
    def from_itk(
        cls,
        size: Sequence[int],
        spacing: Sequence[float],
        origin: Sequence[float],
        direction: Sequence[float],
    ) -> Self:
        """From the four values that SimpleITK reports, which are in (x, y, z) order."""
        try:
            axes = np.reshape(direction, (3, 3)).T[::-1].tolist()
        except ValueError as error:
            raise unexpected("a direction of nine numbers", direction) from error
        spacing_mm = as_vector(spacing, "a positive spacing")[::-1]
        return cls(_shape(size)[::-1], spacing_mm, as_vector(origin, "an origin"), axes)

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Self:
        """The inverse of `dataclasses.asdict`."""
        try:
            return cls(fields["shape"], fields["spacing_mm"], fields["origin_mm"], fields["axes"])
        except (KeyError, TypeError) as error:
            raise unexpected("the keys shape, spacing_mm, origin_mm and axes", fields) from error

    @property
    def itk_direction(self) -> list[float]:
        return [axis[row] for row in range(3) for axis in self.axes[::-1]]

    @cached_property
    def is_sheared(self) -> bool:
        """Whether its axes are not at right angles, as with gantry tilt."""
        return bool(np.abs(np.triu(np.inner(self.axes, self.axes), 1)).max() > _SHEARED_ABOVE)

    @cached_property
    def steps_mm(self) -> NDArray[np.float64]:
        """A row for each array axis: how far one voxel along it moves in LPS."""
        return np.asarray(np.array(self.axes) * np.array(self.spacing_mm)[:, None])

    @cached_property
    def _steps_per_mm(self) -> NDArray[np.floating]:
        return np.linalg.inv(self.steps_mm)

    def to_points_mm(self, indices: ArrayLike) -> NDArray[np.float64]:
        return self._points_mm(as_triples(indices, "indices"))

    def _points_mm(self, indices: ArrayLike) -> NDArray[np.float64]:
        # Not a matrix product, whose last digit would depend on the BLAS and the number of points.
        moves = np.asarray(indices, dtype=np.float64)[..., None] * self.steps_mm
        return moves[..., 0, :] + moves[..., 1, :] + moves[..., 2, :] + self.origin_mm

    def to_indices(self, points_mm: ArrayLike) -> NDArray[np.float64]:
        """Continuous indices: a voxel's centre is a whole number."""
        return self._indices(as_triples(points_mm, "points"))

    def _indices(self, points_mm: ArrayLike) -> NDArray[np.float64]:
        return (np.asarray(points_mm, dtype=np.float64) - self.origin_mm) @ self._steps_per_mm

    def to_voxels(self, points_mm: ArrayLike) -> NDArray[np.int64]:
        """The index of the voxel nearest to each point, clamped to the grid."""
        nearest = np.floor(self.to_indices(points_mm) + 0.5)
        return np.clip(nearest, 0, np.array(self.shape) - 1).astype(np.int64)

    def cropped(self, box: Box) -> "Grid":
        """The grid of a box, which has explicit starts and stops and may reach outside."""
        ends = box_ends(box)
        origin = self._points_mm([start for start, _ in ends]).tolist()
        return Grid(tuple(stop - start for start, stop in ends), self.spacing_mm, origin, self.axes)

    def locate(self, part: "Grid") -> Box | None:
        """The box of this grid on which `part` lies, or None if it is not such a box."""
        a, b, c = (max(size - 1, 1) for size in part.shape)
        reach = np.array([0, 0, 0, a, 0, 0, 0, b, 0, 0, 0, c], np.float64).reshape(4, 3)
        found = self._indices(part._points_mm(reach))
        start = np.rint(found[0])
        if not np.abs(found - start - reach).max() <= SAME_PLACE_VOXELS:
            return None
        box = []
        for at, size, room in zip(map(int, start.tolist()), part.shape, self.shape, strict=True):
            if at < 0 or at + size > room:
                return None
            box.append(slice(at, at + size))
        return tuple(box)

    def matches(self, other: "Grid") -> bool:
        return self.shape == other.shape and self.locate(other) is not None

    @cached_property
    def orientation(self) -> str:
        """The side towards which each axis runs, fastest axis first: "LPS", "RAS", "PSR", ..."""
        # Each axis is taken with its largest component positive, and they are sorted, so that a
        # tie at 45 degrees falls the same way however the scan is stored.
        axes = np.round(self.axes, 5)
        plain = axes * np.sign(axes[range(3), np.abs(axes).argmax(axis=1)])[:, None]
        order = sorted(range(3), key=lambda i: plain[i].tolist())
        best = max(
            permutations(order), key=lambda p: round(float(np.abs(axes[p, range(3)]).sum()), 4)
        )
        sides = [
            ("RL", "AP", "IS")[best.index(i)][int(axes[i, best.index(i)] > 0)] for i in range(3)
        ]
        return "".join(sides[::-1])

    def turn_to(self, orientation: str) -> tuple[tuple[int, ...], tuple[int, ...]]:
        """The order of axes, then the axes to flip, that store this grid in `orientation`."""
        is_text = isinstance(orientation, str)
        if not is_text or sorted(_LINES.get(side, -1) for side in orientation) != [0, 1, 2]:
            raise unexpected("one each of L or R, P or A, and S or I", orientation)
        now, wanted = self.orientation[::-1], orientation[::-1]
        line = [_LINES[side] for side in now]
        order = tuple(line.index(_LINES[side]) for side in wanted)
        return order, tuple(i for i in range(3) if now[order[i]] != wanted[i])

    def reoriented(self, orientation: str) -> "Grid":
        if orientation == self.orientation:
            return self
        order, flips = self.turn_to(orientation)
        corner = np.zeros(3)
        for axis in flips:
            corner[order[axis]] = self.shape[order[axis]] - 1
        signs = [-1 if axis in flips else 1 for axis in range(3)]
        return Grid(
            tuple(self.shape[i] for i in order),
            as_vector([self.spacing_mm[i] for i in order], "a spacing"),
            self._points_mm(corner).tolist(),
            (np.array(self.axes)[list(order)] * np.array(signs)[:, None]).tolist(),
        )

    def __str__(self) -> str:
        def listed(values: Sequence[float], between: str) -> str:
            return between.join(f"{value:.6g}" for value in values)

        return (
            f"{listed(self.shape[::-1], ' × ')} voxels of {listed(self.spacing_mm[::-1], ' × ')} mm"
            f", origin ({listed(self.origin_mm, ', ')})"
            f", direction ({listed(self.itk_direction, ', ')})"
        )
