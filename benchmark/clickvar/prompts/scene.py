"""What the simulated user sees of a target."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from clickvar.prompts.regions import Kernel, Regions
from clickvar.prompts.streams import draws
from clickvar_contract import Grid, Interaction, Prompt, Volume
from clickvar_contract.interaction import POINT
from clickvar_contract.packed import pack
from clickvar_evaluation.reference import Reference

T = TypeVar("T")


class Scene:
    """One target in its scan, with what all of its jobs share."""

    def __init__(
        self,
        case: str,
        target: Volume,
        grid: Grid,
        kernel: Kernel = "in-plane",
        recordings: Sequence[Prompt] = (),
        reference: Reference | None = None,
    ) -> None:
        """`target` is not empty, and may be a box of the scan's `grid`."""
        self.case = case
        self.target = target.tight()
        self.grid = grid
        self.kernel = kernel
        self.recordings = recordings
        self.reference = reference or Reference.alone(pack(self.target, grid), grid)
        self._found: dict[object, Any] = {}
        self._streams: dict[tuple[str, int], Interaction] = {}

    @cached_property
    def regions(self) -> Regions:
        return Regions(self.target, self.kernel)

    @cached_property
    def upright(self) -> Grid:
        """The scan's grid as LPS, on which prompts are made so that they fit any storage order."""
        return self.grid.reoriented("LPS")

    def once(self, find: Callable[["Scene"], T]) -> T:
        """What a step works out from the target alone, and needs for every seed."""
        if find not in self._found:
            self._found[find] = find(self)
        found: T = self._found[find]
        return found

    def stream(self, region: str, seed: int, count: int) -> Interaction:
        """At least the first `count` clicks of a region's stream."""
        stream = self._streams.get((region, seed))
        if stream is None or len(stream.points_mm) < count:
            # Strategies share streams, and 100 points cost little more than one.
            points = self.regions.pick_mm(region, draws(self.case, seed, region, max(count, 100)))
            stream = self._streams[region, seed] = Interaction(POINT, rounded(points))
        return stream


def rounded(points_mm: NDArray[np.float64]) -> NDArray[np.float64]:
    """To a nanometre, so that the last digit of a sine or a sum changes no prompt."""
    return points_mm.round(6) + 0.0
