"""What a mask is scored against: a target, its structure's other pieces, and ignored voxels."""

import json
from base64 import b64decode, b64encode
from dataclasses import asdict, dataclass
from functools import cached_property, lru_cache
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from clickvar_contract import Grid, Volume
from clickvar_contract.grid import Box
from clickvar_contract.packed import pack, packed_box, unpack
from clickvar_contract.volume import union
from clickvar_evaluation.islands import components, islands

REFERENCE_SUFFIX = ".target.json"

_unpack = lru_cache(maxsize=4)(unpack)


@dataclass(frozen=True)
class SparseMask:
    """A mask that may be spread over a whole scan, as packed boxes of its grid."""

    grid: Grid
    parts: tuple[bytes, ...] = ()

    @classmethod
    def of(cls, mask: Volume, grid: Grid) -> Self:
        return cls(grid, tuple(pack(mask.cropped(box), grid) for box in islands(mask.array)))

    def within(self, box: Box) -> NDArray[np.bool_] | None:
        """Its voxels in a box of the grid, or None if no part comes near."""
        start, stop = np.array([(side.start, side.stop) for side in box]).T
        lows, highs = np.maximum(self._ends[:, :, 0], start), np.minimum(self._ends[:, :, 1], stop)
        near = np.flatnonzero((lows < highs).all(axis=1))
        if not len(near):
            return None
        voxels = np.zeros(stop - start, bool)
        for place in near:
            low, high, corner = lows[place], highs[place], self._ends[place, :, 0]
            part = _unpack(self.parts[place], self.grid).array
            voxels[tuple(map(slice, low - start, high - start))] |= part[
                tuple(map(slice, low - corner, high - corner))
            ]
        return voxels

    def removed_from(self, mask: Volume) -> Volume:
        voxels = self.within(mask.box_in(self.grid)) if self.parts else None
        return mask if voxels is None else Volume(mask.array & ~voxels, mask.grid).tight()

    def to_json(self) -> list[str]:
        return [b64encode(part).decode() for part in self.parts]

    @classmethod
    def from_json(cls, grid: Grid, parts: list[str]) -> Self:
        return cls(grid, tuple(map(b64decode, parts)))

    @cached_property
    def _ends(self) -> NDArray[np.int64]:
        """With the axes (part, axis, start and stop)."""
        ends = [[(side.start, side.stop) for side in packed_box(part)] for part in self.parts]
        return np.array(ends, np.int64).reshape(-1, 3, 2)


@dataclass(frozen=True)
class Reference:
    """`target` is packed. `structure` holds every piece, and is empty unless it is split."""

    target: bytes
    structure: SparseMask
    ignored: SparseMask

    @classmethod
    def alone(cls, target: bytes, grid: Grid) -> Self:
        """With no other pieces, and nothing ignored."""
        return cls(target, SparseMask(grid), SparseMask(grid))

    @property
    def grid(self) -> Grid:
        return self.structure.grid

    def cleaned(self, mask: Volume) -> Volume:
        """So that a model is right whether it returns the target, or every piece.

        The mask loses each component that has a voxel in another piece and none in the target, and
        then every voxel of the other pieces.
        """
        mask = self.ignored.removed_from(mask)
        if not self.structure.parts:
            return mask
        kept = [self._cleaned_island(mask.cropped(box)) for box in islands(mask.array)]
        return union([part for part in kept if part.array.any()] or kept or [mask], self.grid)

    def _cleaned_island(self, mask: Volume) -> Volume:
        box = mask.box_in(self.grid)
        if (pieces := self.structure.within(box)) is None:
            return mask
        target = self.own.within(box)
        target = np.zeros_like(pieces) if target is None else target
        others = mask.array & pieces & ~target
        if not others.any():
            return mask
        numbers = components(mask.array)
        is_kept = np.ones(int(numbers.max()) + 1, bool)
        is_kept[numbers[others]] = False
        is_kept[numbers[target]] = True
        kept = mask.array & ~others
        return Volume(kept if is_kept[1:].all() else kept & is_kept[numbers], mask.grid).tight()

    @cached_property
    def own(self) -> SparseMask:
        """The target."""
        return SparseMask(self.grid, (self.target,))

    def to_json(self) -> str:
        masks = {"target": self.own, "structure": self.structure, "ignored": self.ignored}
        return json.dumps({"grid": asdict(self.grid)} | {k: v.to_json() for k, v in masks.items()})

    @classmethod
    def from_json(cls, text: str) -> Self:
        fields: dict[str, Any] = json.loads(text)
        grid = Grid.from_json(fields["grid"])
        target, structure, ignored = (
            SparseMask.from_json(grid, fields[name]) for name in ("target", "structure", "ignored")
        )
        return cls(target.parts[0], structure, ignored)
