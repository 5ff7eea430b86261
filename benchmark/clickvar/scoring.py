"""`clickvar score`: masks that were made elsewhere, against their labels."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from clickvar.common.console import say
from clickvar.data.label_pairs import LabelPairs
from clickvar.data.listing import case_id, images_in
from clickvar.data.lone_files import described, structures_of
from clickvar.data.structures import ALL, Structures
from clickvar.data.targets import ignored_voxels
from clickvar_contract import ClickvarError, Volume
from clickvar_contract.images.labels import Choice, LabelMap, parse_values
from clickvar_contract.wording import listed
from clickvar_evaluation.metrics import Scorer

Row = dict[str, Any]


@dataclass(frozen=True)
class Comparer:
    """`labels` and `mask_labels` are the choices of structures. Each is scored whole."""

    labels: Sequence[str]
    mask_labels: Sequence[str]
    tolerance_mm: float
    metrics: Sequence[str]

    def files(self, label: Path, masks: list[Path], image: Path | None = None) -> Iterator[Row]:
        """With one structure, a mask must hold one, whatever its value."""
        is_one = len(self.labels) <= 1 and ALL not in map(str.lower, self.labels)
        structures = self._checked(structures_of(label, self.labels))
        pairs, label_file = LabelPairs(label, image), None
        for path in masks:
            labels, found = pairs.beside(path)
            if not label_file or label_file.labels.grid != labels.grid:
                label_file = _LabelFile(self, label, labels, structures)
            if not label_file.found:
                raise ClickvarError(
                    f"{label}: the label is empty, so there is nothing to score against"
                )
            if not is_one and label_file.shares_no_value(found):
                raise _foreign_values(path, found.values[0])
            for row in label_file.rows(path, found, is_binary=is_one):
                yield {"mask": str(path)} | {
                    k: v for k, v in row.items() if not is_one or k != "structure"
                }

    def folders(self, labels: Path, masks: Path, images: Path | None = None) -> Iterator[Row]:
        structures = self._checked(
            Structures.choose(self.labels or [ALL], described(labels).structures)
        )
        label_files, mask_files = _by_case(labels), _by_case(masks)
        scans = (
            {re.sub("_0000$", "", case_id(one)): one for one in images_in(images)} if images else {}
        )
        if not label_files:
            raise ClickvarError(f"{labels} holds no label")
        if images and (missing := sorted(label_files.keys() - scans.keys())):
            raise ClickvarError(f"{images} has no scan of {listed(missing)}")
        if missing := sorted(label_files.keys() - mask_files.keys()):
            say(f"These cases have no mask in {masks}, and score 0: {', '.join(missing)}")
        if extra := sorted(mask_files.keys() - label_files.keys()):
            say(f"These masks have no label, and are left out: {listed(extra)}")
        cases = {
            case: self._case(LabelPairs(path, scans.get(case)), mask_files.get(case), structures)
            for case, path in label_files.items()
        }
        if unseen := structures.unseen({name for one in cases.values() for name in one.choices}):
            raise ClickvarError(f"no case has the label {listed(unseen)}")
        names = {row["structure"] for one in cases.values() for row in one.by_value}
        if self.mask_labels and not self.labels and len(names) > 1:
            raise ClickvarError(
                f"the labels hold {listed(sorted(names))}; say with --label which of them "
                "--mask-label stands for"
            )
        label_values = {value for one in cases.values() for value in one.label_values}
        mask_values = {value for one in cases.values() for value in one.mask_values}
        for case, one in cases.items():
            rows = one.as_binary if len(names) == len(mask_values) == 1 else None
            if isinstance(rows, ClickvarError):
                raise rows
            if not one.by_value:
                say(f"{case} has none of the structures, and is left out")
            elif not rows and one.is_foreign and label_values.isdisjoint(one.mask_values):
                raise _foreign_values(mask_files[case], one.mask_values)
            for row in rows or one.by_value:
                yield {"case": case, **row, "status": "ok" if case in mask_files else "missing"}

    def _case(self, pairs: LabelPairs, path: Path | None, structures: Structures) -> "_Case":
        labels, mask = pairs.beside(path) if path else (pairs.labels, None)
        label = _LabelFile(self, pairs.path, labels, structures)
        worst = [{"structure": name, **one.worst} for name, one in label.scorers.items()]
        case = _Case(worst, structures.seen_in(labels), labels.values[0])
        if path and mask:
            case.mask_values, case.is_foreign = mask.values[0], label.shares_no_value(mask)
            if not label.may_be_meant_by(mask):
                case.by_value = list(label.rows(path, mask, is_binary=False))
                return case
            try:
                case.as_binary = list(label.rows(path, mask, is_binary=True))
            except ClickvarError as error:
                case.as_binary = ClickvarError(str(error))
        return case

    def _checked(self, structures: Structures) -> Structures:
        if self.mask_labels and (
            len(self.mask_labels) != max(len(structures.chosen), 1)
            or ALL in map(str.lower, self.labels)
        ):
            raise ClickvarError("give one --mask-label for each --label, in the same order")
        return structures


@dataclass
class _Case:
    """Only all cases together show whether the masks are binary, so it is scored both ways."""

    by_value: list[Row]
    choices: list[str]
    label_values: Sequence[int]
    mask_values: Sequence[int] = ()
    is_foreign: bool = False
    as_binary: list[Row] | ClickvarError | None = None


class _LabelFile:
    def __init__(
        self, comparer: Comparer, path: Path, labels: LabelMap, structures: Structures
    ) -> None:
        self.labels = labels
        try:
            self.found = structures.in_file(labels)
            self._in_masks = {
                name: wanted
                for place, wanted in enumerate(comparer.mask_labels)
                for name in _only(structures, place).in_file(labels)
            }
        except ClickvarError as error:
            raise ClickvarError(f"{path}: {error}") from error
        self._ignored, self._named = structures.ignored, structures.named
        self._ignored_voxels = ignored_voxels(labels, self._ignored)
        self.scorers = {
            name: Scorer(
                labels.mask(one), comparer.tolerance_mm, metrics=comparer.metrics, grid=labels.grid
            )
            for name, one in self.found.items()
        }

    def shares_no_value(self, mask: LabelMap) -> bool:
        """Whether a mask that is matched by value has some, but none that the label knows."""
        if self._in_masks or mask.segments or not mask.values[0]:
            return False
        named = (value for one in self._named for value in parse_values(one.choice) or ())
        return {*self.labels.values[0], *named}.isdisjoint(mask.values[0])

    def may_be_meant_by(self, mask: LabelMap) -> bool:
        """Whether the mask's one value differs from that of the label's one structure."""
        is_named = self._in_masks or (mask.segments and self.labels.segments)
        if len(self.found) != 1 or len(mask.values[0]) != 1 or is_named:
            return False
        return not mask.holds(Choice(0, next(iter(self.found.values())).values))

    def rows(self, path: Path, masks: LabelMap, is_binary: bool) -> Iterator[Row]:
        for name, scorer in self.scorers.items():
            try:
                choice = self._choice(name, masks, is_binary)
                mask = masks.mask(choice or Choice(0, ()))
                if choice and is_binary and name not in self._in_masks:
                    self._refuse_other_class(name, choice, mask)
            except ClickvarError as error:
                cause = str(error).replace("with --label", "with --mask-label")
                raise ClickvarError(f"{path}: {cause}") from error
            yield {"structure": name, **scorer.score(self._ignored_voxels.removed_from(mask))}

    def _choice(self, name: str, masks: LabelMap, is_binary: bool) -> Choice | None:
        if wanted := self._in_masks.get(name):
            if (choice := masks.find(wanted)) is None:
                raise masks.mismatch(wanted)
            return choice
        if is_binary:
            return masks.only()
        if self.labels.segments and masks.segments:  # each file numbers its own
            return masks.find(name)
        if masks.segments or (self.labels.segments and len(self.labels.layers) > 1):
            raise ClickvarError("only one of label and mask names its segments; pass --mask-label")
        return Choice(0, self.found[name].values)

    def _refuse_other_class(self, name: str, choice: Choice, mask: Volume) -> None:
        """A model of several classes may have found only another one."""
        own, labels = self.found[name], self.labels
        layers = (one.layer for one in labels.segments if one.value in choice.values)
        other = Choice(next(layers, own.layer), choice.values)
        taken = {value for one in (own, *own.joined) for value in one.values} | {self._ignored}
        if set(choice.values) & taken or not labels.holds(other):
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


def _foreign_values(path: Path, values: Sequence[int]) -> ClickvarError:
    return ClickvarError(
        f"{path} holds {listed(values)}, which no label does; say with --label and "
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
