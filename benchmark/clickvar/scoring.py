"""`clickvar score`: masks that were made elsewhere, against their labels."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from clickvar.common.console import say
from clickvar.data.folders import images_in
from clickvar.data.listing import case_id
from clickvar.data.lone_files import described, structures_of
from clickvar.data.pairing import turned_onto
from clickvar.data.structures import ALL, Structures
from clickvar_contract import ClickvarError, Grid, Volume
from clickvar_contract.images import read_label_map
from clickvar_contract.images.labels import Choice, LabelMap, parse_values
from clickvar_contract.wording import listed
from clickvar_evaluation.metrics import Scorer
from clickvar_evaluation.reference import Reference, SparseMask

Row = dict[str, Any]


@dataclass(frozen=True)
class Comparer:
    """`labels` and `mask_labels` are the choices of structures. Each is scored whole."""

    labels: Sequence[str]
    mask_labels: Sequence[str]
    tolerance_mm: float
    metrics: Sequence[str]

    def files(self, label: Path, masks: list[Path]) -> Iterator[Row]:
        """With one structure, a mask must hold one, whatever its value."""
        is_one = len(self.labels) <= 1 and ALL not in map(str.lower, self.labels)
        label_file = _LabelFile(self, label, self._checked(structures_of(label, self.labels)))
        if not label_file.scorers:
            raise ClickvarError(
                f"{label}: the label is empty, so there is nothing to score against"
            )
        for path in masks:
            found = read_label_map(path)
            if not is_one and label_file.shares_no_value(found):
                raise _foreign_values(path, found)
            for row in label_file.rows(path, found, is_binary=is_one):
                yield {"mask": str(path)} | {
                    k: v for k, v in row.items() if not is_one or k != "structure"
                }

    def folders(self, labels: Path, masks: Path) -> Iterator[Row]:
        structures = self._checked(
            Structures.choose(self.labels or [ALL], described(labels).structures)
        )
        pairs = _Folders(_by_case(labels), _by_case(masks), structures)
        if not pairs.labels:
            raise ClickvarError(f"{labels} holds no label")
        if missing := sorted(pairs.labels.keys() - pairs.masks.keys()):
            say(f"These cases have no mask in {masks}, and score 0: {', '.join(missing)}")
        if extra := sorted(pairs.masks.keys() - pairs.labels.keys()):
            say(f"These masks have no label, and are left out: {listed(extra)}")
        unseen = [one.choice for one in structures.chosen if not one.name and one.choice != ALL]
        for case, path in pairs.labels.items():
            label, mask = _LabelFile(self, path, structures), pairs.masks.get(case)
            unseen = [choice for choice in unseen if not label.has(choice)]
            if not label.scorers:
                say(f"{case} has none of the structures, and is left out")
            elif mask is None:
                for name, scorer in label.scorers.items():
                    yield {"case": case, "structure": name, **scorer.worst, "status": "missing"}
            else:
                found = read_label_map(mask)
                is_binary = label.may_be_meant_by(found) and pairs.are_binary
                is_foreign = not is_binary and label.shares_no_value(found)
                if is_foreign and pairs.label_values.isdisjoint(found.values[0]):
                    raise _foreign_values(mask, found)
                for row in label.rows(mask, found, is_binary):
                    yield {"case": case, **row, "status": "ok"}
        if unseen:
            raise ClickvarError(f"no case has the label {listed(unseen)}")

    def _checked(self, structures: Structures) -> Structures:
        if self.mask_labels and (
            len(self.mask_labels) != max(len(structures.chosen), 1)
            or ALL in map(str.lower, self.labels)
        ):
            raise ClickvarError("give one --mask-label for each --label, in the same order")
        return structures


@dataclass(frozen=True)
class _Folders:
    labels: dict[str, Path]
    masks: dict[str, Path]
    structures: Structures

    @cached_property
    def label_values(self) -> set[int]:
        return {v for path in self.labels.values() for v in read_label_map(path).values[0]}

    @cached_property
    def are_binary(self) -> bool:
        """Whether one structure is scored, and all masks have one value to stand for it."""
        names = {
            name
            for path in self.labels.values()
            for name in self.structures.in_file(read_label_map(path))
        }
        values = {v for path in self.masks.values() for v in read_label_map(path).values[0]}
        return len(names) == len(values) == 1


class _LabelFile:
    def __init__(self, comparer: Comparer, path: Path, structures: Structures) -> None:
        self._labels = labels = read_label_map(path)
        try:
            self._found = structures.in_file(labels)
            self._in_masks = {
                name: wanted
                for place, wanted in enumerate(comparer.mask_labels)
                for name in _only(structures, place).in_file(labels)
            }
        except ClickvarError as error:
            raise ClickvarError(f"{path}: {error}") from error
        self._ignored, self._named = structures.ignored, structures.named
        ignored = labels.mask(Choice(0, () if self._ignored is None else (self._ignored,)))
        self._reference = Reference(
            b"", SparseMask(labels.grid), SparseMask.of(ignored, labels.grid)
        )
        self.scorers = {
            name: Scorer(
                labels.mask(one), comparer.tolerance_mm, metrics=comparer.metrics, grid=labels.grid
            )
            for name, one in self._found.items()
        }

    def has(self, choice: str) -> bool:
        return bool(Structures.choose([choice]).in_file(self._labels))

    def shares_no_value(self, mask: LabelMap) -> bool:
        """Whether a mask that is matched by value has some, but none that the label knows."""
        if self._in_masks or mask.segments or not mask.values[0]:
            return False
        named = (value for one in self._named for value in parse_values(one.choice) or ())
        return {*self._labels.values[0], *named}.isdisjoint(mask.values[0])

    def may_be_meant_by(self, mask: LabelMap) -> bool:
        """Whether the mask's one value differs from that of the label's one structure."""
        if len(self._found) > 1 or len(mask.values[0]) != 1 or self._in_masks:
            return False
        return not mask.holds(Choice(0, next(iter(self._found.values())).values))

    def rows(self, path: Path, masks: LabelMap, is_binary: bool) -> Iterator[Row]:
        for name, scorer in self.scorers.items():
            try:
                choice = self._choice(name, masks, is_binary)
                mask = self._on_grid(masks, choice or Choice(0, ()))
                if choice and is_binary and name not in self._in_masks:
                    self._refuse_other_class(name, choice, mask)
            except ClickvarError as error:
                cause = str(error).replace("with --label", "with --mask-label")
                raise ClickvarError(f"{path}: {cause}") from error
            yield {"structure": name, **scorer.score(self._reference.without_ignored(mask))}

    def _choice(self, name: str, masks: LabelMap, is_binary: bool) -> Choice | None:
        if wanted := self._in_masks.get(name):
            if (choice := masks.find(wanted)) is None:
                raise masks.mismatch(wanted)
            return choice
        if is_binary:
            return masks.only()
        if self._labels.segments and masks.segments:  # each file numbers its own
            return masks.find(name)
        if masks.segments or (self._labels.segments and len(self._labels.layers) > 1):
            raise ClickvarError("only one of label and mask names its segments; pass --mask-label")
        return Choice(0, self._found[name].values)

    def _on_grid(self, masks: LabelMap, choice: Choice) -> Volume:
        grid: Grid = self._labels.grid
        mask = turned_onto(masks.mask(choice), grid, masks.grid)
        if mask is None:
            raise ClickvarError(f"its grid is [{masks.grid}], the label's [{grid}]")
        return mask

    def _refuse_other_class(self, name: str, choice: Choice, mask: Volume) -> None:
        """A model of several classes may have found only another one."""
        own, labels = self._found[name], self._labels
        other = Choice(own.layer, choice.values)
        if set(choice.values) & {*own.values, self._ignored} or not labels.holds(other):
            return
        box = mask.box_in(labels.grid)
        shared = [
            np.count_nonzero(labels.mask(one).placed_on(labels.grid).array[box] & mask.array)
            for one in (own, other)
        ]
        if shared[1] > shared[0]:
            raise ClickvarError(
                f"its value {choice.values[0]} is another class of the label, which it overlaps "
                f"more than {name}; say with --mask-label which value stands for {name}"
            )


def _foreign_values(path: Path, mask: LabelMap) -> ClickvarError:
    return ClickvarError(
        f"{path} holds {listed(mask.values[0])}, which no label does; say with --label and "
        "--mask-label which value stands for which structure"
    )


def _only(structures: Structures, place: int) -> Structures:
    return Structures(structures.chosen[place : place + 1], structures.named, structures.ignored)


def _by_case(folder: Path) -> dict[str, Path]:
    files: dict[str, Path] = {}
    for path in images_in(folder):
        if not path.is_dir() and files.setdefault(case_id(path), path) != path:
            raise ClickvarError(f"{path} and {files[case_id(path)].name} are of the same case")
    return files
