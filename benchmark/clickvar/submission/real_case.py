"""Checks a model's geometry on a real case, for a network that finds nothing in the probes.

The model sees the case in several storage orders. Each known mistake says where a mask would lie
if the model made it, and is named only if the masks lie there and not at their clicks.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import combinations, cycle, product
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from clickvar.config.protocol import Protocol
from clickvar.data.channels import channels_for
from clickvar.data.datasets import open_dataset
from clickvar.data.loading import LoadedCase, read_case
from clickvar.submission.probes import TURNS, Probe, Turn
from clickvar_contract import Clicks, ClickvarError, Grid, Scan, Volume
from clickvar_contract.masks import Failure
from clickvar_evaluation.islands import components

# Each axis of the array is reversed in some, and runs along each axis of the patient in some.
ORDERS = ("LPS", "RAS", "RAI", "LPI", "PSR", "ILA")
# Whether the lesion is moved towards the start of z, y and x. No mirror or swap keeps all three.
_CORNERS = (True, True, False), (True, False, True), (False, True, True)
_CLICKS_AN_ORDER = 3
_MARGIN_MM = 15
_AGREES_FROM_DICE = 0.5
_MASKS_FOR_A_MISTAKE = 6
_SHARE_FOR_A_MISTAKE = 3 / 4
# A random model that hits with any fixed chance gets 6 of 8 and then 0 of 16 once in 20,000 tries.
_FURTHER_CLICKS, _FURTHER_HITS = 8, 6

Corner = tuple[bool, bool, bool]
Point = NDArray[np.float64]
Predict = Callable[[Probe, Clicks], Volume]


def read_first_case(protocol: Protocol) -> LoadedCase:
    """The first that has a chosen structure."""
    assert protocol.data
    for case in open_dataset(protocol.data, protocol.split, protocol.label, protocol.channel).cases:
        if (loaded := read_case(case)).structures:
            return loaded
    raise ClickvarError(loaded.why_empty)


@dataclass(frozen=True)
class RealCase:
    """A scan stored as LPS, and its largest lesion on a tight box."""

    id: str
    scan: Scan
    lesion: Volume

    @classmethod
    def of(cls, case: LoadedCase, declared: Sequence[str] = (), usual: Sequence[str] = ()) -> Self:
        """With the channels that the model gets."""
        given = channels_for(list(case.scan.channels), case.chosen, declared, usual)
        scan = Scan.of({name: case.scan.channel(own) for name, own in given.items()})
        label = case.labels.mask(next(iter(case.structures.values()))).reoriented("LPS")
        pieces = components(label.array)
        largest = pieces == 1 + np.bincount(pieces.ravel())[1:].argmax()
        return cls(case.source.id, scan.reoriented("LPS"), Volume(largest, label.grid).tight())

    @cached_property
    def points_mm(self) -> NDArray[np.float64]:
        """Places to click, in the deeper half of the lesion."""
        grid = self.lesion.grid
        depths = ndimage.distance_transform_edt(np.pad(self.lesion.array, 1), grid.spacing_mm)
        deep = np.argwhere(depths >= depths.max() / 2) - 1
        return grid.to_points_mm(np.random.default_rng(0).choice(deep, _FURTHER_CLICKS))

    def off_centre(self, corner: Corner) -> Scan:
        """The scan, cut on one side and padded on the other until the lesion is well in one half.

        In the middle of a scan, a lesion would be its own mirror image.
        """
        grid, box = self.scan.grid, []
        sides = zip(self.lesion.box_in(grid), grid.shape, grid.spacing_mm, corner, strict=True)
        for side, size, step_mm, towards_start in sides:
            margin = math.ceil(_MARGIN_MM / step_mm)
            lead = side.stop - side.start + margin
            near, far = (side.start, size - side.stop)[:: 1 if towards_start else -1]
            near = min(near, max(far - lead, margin))
            before, after = (near, max(far, near + lead))[:: 1 if towards_start else -1]
            box.append(slice(side.start - before, side.stop + after))
        framed = grid.cropped(tuple(box))

        def padded(kept: Volume) -> Volume:
            array = np.full(framed.shape, np.median(kept.array[::2, ::4, ::4]), kept.array.dtype)
            array[kept.box_in(framed)] = kept.array
            return Volume(array, framed)

        return self.scan.cropped(tuple(box)).changed(padded)

    def shown(self, scan: Volume, how: str) -> Probe:
        return Probe(f"{self.id} ({how})", "direction", scan)


@dataclass(frozen=True)
class _Answer:
    """`corner` tells how the scan was cut, and `grid` how it was stored."""

    corner: Corner
    grid: Grid
    point_mm: Point
    mask: Volume

    @cached_property
    def hits(self) -> bool:
        return _covers(self.mask, self.point_mm)

    @cached_property
    def centre_mm(self) -> Point | None:
        array = self.mask.array
        return self.mask.grid.to_points_mm(ndimage.center_of_mass(array)) if array.any() else None

    def lies_at(self, place_mm: Point) -> bool:
        """Rather than at its click. A mask that merely surrounds the click does not."""
        if self.hits or self.centre_mm is None:
            return False
        to_place, to_click = np.linalg.norm([place_mm, self.point_mm] - self.centre_mm, axis=1)
        return bool(2 * to_place < to_click) and _covers(self.mask, place_mm)


@dataclass(frozen=True)
class _Mistake:
    """`place` gives the point at which a model with this mistake puts the mask of a click."""

    status: str
    words: str
    place: Callable[[Grid, Point], Point]


class RealTrial:
    def __init__(self, case: RealCase, predict: Predict) -> None:
        self._case = case
        self._predict = predict
        self._answers = {
            order: self._ask(order, corner) for order, corner in zip(ORDERS, cycle(_CORNERS))
        }
        self._all = [answer for answers in self._answers.values() for answer in answers]
        self._places = [(m, [m.place(a.grid, a.point_mm) for a in self._all]) for m in _mistakes()]

    def problem(self) -> Failure | None:
        return self._known_mistake() or self._lost_order()

    def doubt(self) -> str | None:
        """Why the masks do not confirm the geometry, if they do not."""
        case = self._case.id
        if lost := self._lost():
            where = "in any order" if len(lost) == len(ORDERS) else f"as {' or '.join(lost)}"
            return f"no mask covers its click when {case} is stored {where}"
        for _, places in self._places:
            pairs = zip(self._all, places, strict=True)
            if not any(answer.hits and not _covers(answer.mask, place) for answer, place in pairs):
                return f"its masks on {case} are too large to tell a click from its mirror image"
        if self.agreement < _AGREES_FROM_DICE:
            return (
                f"its masks on {case} disagree between storage orders (Dice {self.agreement:.2f})"
            )
        return None

    @cached_property
    def agreement(self) -> float:
        """The median Dice, in the patient's space, of masks that differ in storage order alone."""
        dice = [
            _dice(a, b)
            for a, b in combinations(self._all, 2)
            if a.corner == b.corner and np.array_equal(a.point_mm, b.point_mm)
        ]
        return float(np.median(dice))

    def _ask(self, order: str, corner: Corner) -> list[_Answer]:
        probe = self._case.shown(self._case.off_centre(corner).reoriented(order), order)
        return [
            _Answer(corner, probe.scan.grid, point, self._predict(probe, Clicks.at(point)))
            for point in self._case.points_mm[:_CLICKS_AN_ORDER]
        ]

    def _lost(self) -> list[str]:
        return [order for order in ORDERS if not any(one.hits for one in self._answers[order])]

    def _known_mistake(self) -> Failure | None:
        """The one that explains the most masks; of equals, the simplest."""
        found, most = None, _MASKS_FOR_A_MISTAKE - 1
        for mistake, places in self._places:
            telling = [
                (answer, place)
                for answer, place in zip(self._all, places, strict=True)
                if answer.centre_mm is not None
                and not (answer.hits and _covers(answer.mask, place))
            ]
            explained = [answer for answer, place in telling if answer.lies_at(place)]
            # A wrong structure may lie at a mirror image by chance, but not under every cut.
            if (
                len(explained) > most
                and len(explained) >= _SHARE_FOR_A_MISTAKE * len(telling)
                and len({answer.corner for answer in explained}) > 1
            ):
                found, most = mistake, len(explained)
        if not found:
            return None
        where = f"on {self._case.id}, {most} of {len(self._all)} masks lie where the click would be"
        return Failure(found.status, f"{where} {found.words}")

    def _lost_order(self) -> Failure | None:
        """Masks that cover their clicks in one order, and never in another.

        A sound network that takes the array as it is stored may do that too. But it still finds
        the lesion if the array stays as it was, and only the header names the other order.
        """
        best = max(ORDERS, key=lambda order: sum(one.hits for one in self._answers[order]))
        lost = self._lost()
        if not lost or best in lost:
            return None
        scan = self._case.off_centre(self._answers[best][0].corner).reoriented(best)
        points = self._case.points_mm
        if sum(self._hits(scan, best, points)) < _FURTHER_HITS:
            return None
        for order in lost:
            turned = scan.reoriented(order)
            renamed = replace(scan, grid=replace(scan.grid, axes=turned.grid.axes))
            moved = renamed.grid.to_points_mm(scan.grid.to_indices(points))
            if not (
                any(self._hits(turned, order, points))
                or any(self._hits(renamed, f"{best} voxels under the header of {order}", moved))
            ):
                return Failure(
                    "misplaced-mask",
                    f"masks cover their clicks when {self._case.id} is stored as {best}, and never "
                    f"as {order}; use the scan's direction to go from millimetres to voxels, and "
                    "undo each flip or swap of the scan",
                )
        return None

    def _hits(self, scan: Volume, how: str, points_mm: NDArray[np.float64]) -> Iterator[bool]:
        probe = self._case.shown(scan, how)
        return (_covers(self._predict(probe, Clicks.at(point)), point) for point in points_mm)


def _covers(mask: Volume, point_mm: Point) -> bool:
    """Give or take a voxel."""
    voxel = np.rint(mask.grid.to_indices(point_mm)).astype(int)
    return bool(mask.array[tuple(slice(max(i - 1, 0), max(i + 2, 0)) for i in voxel)].any())


def _dice(a: _Answer, b: _Answer) -> float:
    one = a.mask.placed_on(a.grid).array
    other = b.mask.reoriented(a.grid.orientation)
    total = np.count_nonzero(a.mask.array) + np.count_nonzero(other.array)
    both = np.count_nonzero(one[other.box_in(a.grid)] & other.array)
    return float(2 * both / total) if total else 1.0


def _mistakes() -> Iterator[_Mistake]:
    """Simpler ones come first."""
    yield _Mistake(
        "mirrored-axes",
        "with x and y mirrored; points are LPS, not RAS",
        lambda grid, point: _inside(grid, grid.to_indices(point * (-1, -1, 1))),
    )
    yield _Mistake(
        "swapped-axes",
        "with x and z swapped; points are (x, y, z)",
        lambda grid, point: _inside(grid, grid.to_indices(point[::-1])),
    )
    turns = sorted(TURNS[1:], key=lambda turn: len(turn.swapped) + len(turn.mirrored))
    for turn, frame in product(turns, (None, "LPS")):
        moves = {"swapped": turn.swapped, "mirrored": turn.mirrored}
        words = ", ".join(f"{' and '.join(axes)} {move}" for move, axes in moves.items() if axes)
        array = "the reoriented array" if frame else "the array as it is stored"
        hint = "SimpleITK's arrays are (z, y, x)" if turn.swapped else "undo each flip of the scan"
        yield _Mistake(
            "swapped-axes" if turn.swapped else "mirrored-axes",
            f"with {words} in {array}; {hint}",
            partial(_turned, turn, frame),
        )


def _turned(turn: Turn, frame: str | None, grid: Grid, point_mm: Point) -> Point:
    grid = grid.reoriented(frame) if frame else grid
    index = grid.to_indices(point_mm)[list(turn.order)]
    return _inside(
        grid, np.where(np.less(turn.signs, 0), np.subtract(grid.shape, 1) - index, index)
    )


def _inside(grid: Grid, index: NDArray[np.float64]) -> Point:
    return grid.to_points_mm(np.clip(index, 0, np.subtract(grid.shape, 1)))
