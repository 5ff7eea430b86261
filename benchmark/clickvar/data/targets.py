"""What a user segments in one go: one organ, or one lesion."""

import hashlib
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from clickvar.common.digests import digest
from clickvar_contract import ClickvarError, Grid, Volume
from clickvar_contract.images.labels import Choice, LabelMap
from clickvar_contract.packed import pack, unpack
from clickvar_contract.volume import union
from clickvar_evaluation.islands import components, islands
from clickvar_evaluation.reference import Reference, SparseMask

MAX_TARGETS = 2000  # in one case
_ROUNDING = 1 + 1e-6  # a header holds the spacing as float32


@dataclass(frozen=True)
class Target:
    """`digest` names its voxels, its scan, and whatever else a mask of it is scored against."""

    name: str
    structure: str
    digest: str
    mm3: float
    reference: Reference

    @property
    def grid(self) -> Grid:
        return self.reference.grid

    @property
    def mask(self) -> Volume:
        """A tight box of the grid."""
        return unpack(self.reference.target, self.grid)


@dataclass(frozen=True)
class Splitting:
    """A structure with two or more pieces of this size has a target for each, if `separate`."""

    pieces: Literal["separate", "together"] = "separate"
    min_piece_mm3: float = 50.0

    def targets(
        self, scan: str, labels: LabelMap, structures: dict[str, Choice], ignored_value: int | None
    ) -> list[Target]:
        """`scan` is the digest of the scan on whose grid the labels lie."""
        grid, ignored = labels.grid, ignored_voxels(labels, ignored_value)
        targets: list[Target] = []
        for name, choice in structures.items():
            whole = labels.mask(choice)
            pieces = self._pieces(whole, ignored, MAX_TARGETS - len(targets))
            structure = SparseMask.of(whole, grid) if len(pieces) > 1 else SparseMask(grid)
            around = (
                [_digest(structure), _digest(ignored)] if structure.parts or ignored.parts else []
            )
            named = {f"{name}#{number}": piece for number, piece in enumerate(pieces, 1)}
            for target, mask in (named if structure.parts else {name: whole}).items():
                reference = Reference(pack(mask, grid), structure, ignored)
                mm3 = np.count_nonzero(mask.array) * _voxel_mm3(grid)
                targets.append(
                    Target(target, name, digest(scan, mask.digest(), *around), mm3, reference)
                )
            self._check_count(len(targets), MAX_TARGETS)
        if len({target.name for target in targets}) < len(targets):
            raise ClickvarError("a structure has the name of another's piece; rename it")
        return targets

    def _pieces(self, whole: Volume, ignored: SparseMask, most: int) -> list[Volume]:
        """Largest first, and equals in the order in which an LPS image stores them."""
        boxes = [] if self.pieces == "together" else list(islands(whole.array))
        grid, fewest = ignored.grid, self.min_piece_mm3 / _voxel_mm3(ignored.grid) / _ROUNDING
        pieces, beside_ignored = [], []
        for box in boxes:
            island = whole.cropped(box)
            numbers = components(island.array)
            if len(boxes) == 1 and numbers.max() == 1:
                return []
            # Pieces that touch ignored voxels may be parts of one lesion.
            if ignored.parts and (touching := _beside(ignored, island) & island.array).any():
                is_touching = np.isin(numbers, np.unique(numbers[touching]))
                beside_ignored.append(Volume(is_touching, island.grid).tight())
                numbers[is_touching] = 0
            for piece in _large(Volume(numbers, island.grid), fewest):
                pieces.append(piece)
                self._check_count(len(pieces), most)
        if beside_ignored and sum(np.count_nonzero(one.array) for one in beside_ignored) >= fewest:
            pieces.append(union(beside_ignored, grid))
        if len(pieces) > 1:
            pieces.sort(key=lambda one: (-np.count_nonzero(one.array), _first_voxel(one, grid)))
        return pieces

    def _check_count(self, count: int, most: int) -> None:
        if count > most:
            raise ClickvarError(
                f"the label has over {MAX_TARGETS:,} targets of at least {self.min_piece_mm3:g} "
                "mm³, which is the limit; raise --min-piece-mm3, or pass --pieces together"
            )


def ignored_voxels(labels: LabelMap, value: int | None) -> SparseMask:
    """Those with the `ignore` label's value, if the data set has one."""
    if value is None:
        return SparseMask(labels.grid)
    return SparseMask.of(labels.mask(Choice(0, (value,))), labels.grid)


def label_digest(targets: list[Target]) -> str:
    """Of all of a case's targets, whatever their names and order."""
    return targets[0].digest if len(targets) == 1 else digest(sorted(one.digest for one in targets))


def _large(numbers: Volume, fewest_voxels: float) -> Iterator[Volume]:
    from scipy import ndimage

    sizes = np.bincount(numbers.array[numbers.array > 0])
    boxes = ndimage.find_objects(numbers.array)
    for number in np.flatnonzero(sizes >= max(fewest_voxels, 1)):
        box = numbers.cropped(boxes[number - 1])
        yield Volume(box.array == number, box.grid)


def _beside(ignored: SparseMask, island: Volume) -> NDArray[np.bool_]:
    """The island's voxels that have an ignored one among their 26 neighbours."""
    from scipy import ndimage

    box = island.box_in(ignored.grid)
    near = ignored.within(tuple(slice(side.start - 1, side.stop + 1) for side in box))
    if near is None:
        return np.zeros(island.grid.shape, bool)
    return np.asarray(ndimage.maximum_filter(near, 3)[1:-1, 1:-1, 1:-1])


def _first_voxel(piece: Volume, grid: Grid) -> list[int]:
    upright = piece.reoriented("LPS")
    corner = [side.start for side in upright.box_in(grid.reoriented("LPS"))]
    first = np.unravel_index(upright.array[:1].argmax(), upright.grid.shape)
    return list(np.add(corner, first).tolist())


def _voxel_mm3(grid: Grid) -> float:
    squeeze = abs(float(np.linalg.det(grid.axes))) if grid.is_sheared else 1
    return math.prod(sorted(grid.spacing_mm)) * squeeze


def _digest(mask: SparseMask) -> str:
    """Of the voxels, since equal masks may be packed into different bytes."""
    content = hashlib.sha256()
    for part in mask.parts:
        content.update(unpack(part, mask.grid).digest().encode())
    return content.hexdigest()
