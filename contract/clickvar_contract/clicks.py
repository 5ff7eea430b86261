"""Clicks, and the platform's "Multiple points" JSON that carries them."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from clickvar_contract.coordinates import as_triples
from clickvar_contract.wording import unexpected


@dataclass(frozen=True, eq=False)
class Clicks:
    """Points in LPS millimetres, shape (n, 3), in the order given, and which are foreground."""

    points_mm: NDArray[np.float64]
    is_foreground: NDArray[np.bool_]

    def __post_init__(self) -> None:
        points = as_triples(self.points_mm, "points")
        if points.ndim != 2:
            raise unexpected("points of shape (n, 3)", points.shape)
        object.__setattr__(self, "points_mm", points)
        object.__setattr__(self, "is_foreground", _flags(self.is_foreground, len(points)))

    @classmethod
    def at(cls, points_mm: ArrayLike, foreground: ArrayLike = True) -> Self:
        """One point as (x, y, z), or any number of them as rows."""
        points = np.atleast_2d(as_triples(points_mm, "points").astype(np.float64, copy=False))
        is_one = isinstance(foreground, bool | np.bool_)
        count = len(points)
        return cls(points, np.full(count, foreground) if is_one else _flags(foreground, count))

    @property
    def foreground_mm(self) -> NDArray[np.float64]:
        return self.points_mm[self.is_foreground]

    @property
    def background_mm(self) -> NDArray[np.float64]:
        return self.points_mm[~self.is_foreground]

    def __len__(self) -> int:
        return len(self.points_mm)

    def __add__(self, later: "Clicks") -> "Clicks":
        return Clicks(
            np.concatenate([self.points_mm, later.points_mm]),
            np.concatenate([self.is_foreground, later.is_foreground]),
        )

    def to_json(self) -> dict[str, Any]:
        return {
            "type": "Multiple points",
            "version": {"major": 1, "minor": 0},
            "points": [
                {"name": "foreground" if foreground else "background", "point": point}
                for point, foreground in zip(
                    self.points_mm.tolist(), self.is_foreground.tolist(), strict=True
                )
            ],
        }

    @classmethod
    def from_json(cls, prompt: dict[str, Any]) -> Self:
        """Read a prompt that fits `schemas/point-prompts.json`. A nameless point is foreground."""
        try:
            points = [entry["point"] for entry in prompt["points"]]
            names = [entry.get("name") for entry in prompt["points"]]
        except (LookupError, TypeError) as error:
            raise unexpected("a list `points` whose entries have a `point`", prompt) from error
        for name in names:
            if name not in ("foreground", "background", "", None):
                raise unexpected("a point named foreground or background", name)
        return cls(
            as_triples(points, "points").astype(np.float64, copy=False),
            np.array([name != "background" for name in names], dtype=bool),
        )


def _flags(values: ArrayLike, count: int) -> NDArray[np.bool_]:
    """Ones and zeros will not do, since NumPy would take them for the numbers of points."""
    try:
        flags = np.asarray(values)
        if flags.shape == (count,) and (flags.dtype.kind == "b" or not count):
            return flags.astype(bool, copy=False)
    except ValueError:
        pass
    raise unexpected(f"True or False for each of {count} points", values)
