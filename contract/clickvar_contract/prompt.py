"""What a user has done so far in one job."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from clickvar_contract.clicks import Clicks
from clickvar_contract.coordinates import as_triples
from clickvar_contract.errors import ClickvarError

POINT = "point"
KINDS = (POINT,)


@dataclass(frozen=True, eq=False)
class Interaction:
    """One act of the user. `points_mm` is (n, 3) in LPS millimetres, and rounds count from 1."""

    kind: str
    points_mm: NDArray[np.float64]
    foreground: bool = True
    round: int = 1

    def __post_init__(self) -> None:
        if self.kind not in KINDS:
            raise ClickvarError(f"expected the kind {' or '.join(KINDS)}, got {self.kind!r}")
        if self.round < 1:
            raise ClickvarError(f"expected a round of 1 or more, got {self.round}")
        object.__setattr__(self, "points_mm", np.atleast_2d(as_triples(self.points_mm, "points")))


@dataclass(frozen=True, eq=False)
class Prompt(Clicks):
    """All interactions so far. As `Clicks`, it is those of them that are points.

    In `batches`, clicks that were given together are one item with several points.
    """

    batches: tuple[Interaction, ...]

    @classmethod
    def of(cls, interactions: Iterable[Interaction] = ()) -> Self:
        batches = tuple(interactions)
        clicks = [one for one in batches if one.kind == POINT]
        points = np.concatenate([np.empty((0, 3)), *(one.points_mm for one in clicks)])
        sides = np.array([one.foreground for one in clicks], bool)
        return cls(points, sides.repeat([len(one.points_mm) for one in clicks]), batches)

    @classmethod
    def of_clicks(cls, clicks: Clicks) -> Self:
        """All in the first round."""
        batches, start = [], 0
        for side, run in groupby(clicks.is_foreground.tolist()):
            count = len(list(run))
            batches.append(Interaction(POINT, clicks.points_mm[start : start + count], side))
            start += count
        return cls(clicks.points_mm, clicks.is_foreground, tuple(batches))

    @classmethod
    def at(cls, points_mm: ArrayLike, foreground: ArrayLike = True) -> Self:
        return cls.of_clicks(Clicks.at(points_mm, foreground))

    @property
    def interactions(self) -> list[Interaction]:
        """In the order given, with one for each click."""
        return [
            replace(batch, points_mm=points)
            for batch in self.batches
            for points in (batch.points_mm[:, None] if batch.kind == POINT else [batch.points_mm])
        ]

    @property
    def round(self) -> int:
        return self.batches[-1].round if self.batches else 0

    def then(self, interactions: Iterable[Interaction]) -> Self:
        """With these added as the next round."""
        return self.of(
            [*self.batches, *(replace(one, round=self.round + 1) for one in interactions)]
        )

    def without_background(self) -> Self:
        return self.of(one for one in self.batches if one.foreground)
