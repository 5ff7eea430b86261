"""Opening a data set, and loading its cases."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from clickvar.common.suggestions import did_you_mean
from clickvar.data.case_lists import list_cases
from clickvar.data.folders import list_folder
from clickvar.data.listing import Case, Listing, case_id
from clickvar.data.pairing import label_on_scan
from clickvar.data.splits import Splits, split_problems
from clickvar_contract import ClickvarError, Volume
from clickvar_contract.images import image_suffix, label_values, read_label, read_scan
from clickvar_contract.images.labels import parse_values, same_name
from clickvar_contract.wording import listed

__all__ = [
    "Case",
    "Dataset",
    "case_id",
    "load_case",
    "open_dataset",
    "read_splits",
    "refuse_problems",
    "survey_dataset",
]


@dataclass(frozen=True)
class Dataset:
    name: str
    split: str | None
    synthetic: bool
    cases: list[Case]


def open_dataset(path: Path, split: str | None = None, label: str | None = None) -> Dataset:
    """The cases of a split, sorted by id. Reads no voxels.

    The default split is `test`; `all`, or a data set without splits, gives every case.
    """
    dataset, problems = survey_dataset(path, split, label)
    refuse_problems(problems)
    return dataset


def survey_dataset(
    path: Path, split: str | None = None, label: str | None = None
) -> tuple[Dataset, list[str]]:
    """As `open_dataset`, but return each problem that needs no voxels, with the cases that exist.

    `load_case` finds the other problems.
    """
    listing = _list(path)
    split, ids = _choose_split(listing, split, path)
    choice = _choose_label(listing, label, path)
    problems = [*listing.problems, *_duplicates(listing), *split_problems(listing.splits or {})]
    by_id = {case.id: case for case in listing.cases}
    cases = []
    for name in sorted(ids):
        if name not in by_id:
            problems.append(f"{name}: a split names this case, but the data set lacks it")
            continue
        files = {"image": by_id[name].image, "label": by_id[name].label}
        missing = [
            f"{name}: the {k} {file} is missing" for k, file in files.items() if not file.exists()
        ]
        problems += missing
        if not missing:
            cases.append(replace(by_id[name], label_choice=choice))
    return Dataset(listing.name, split, listing.synthetic, cases), problems


def refuse_problems(problems: list[str]) -> None:
    if len(problems) == 1:
        raise ClickvarError(problems[0])
    if problems:
        raise ClickvarError("\n  ".join([f"the data set has {len(problems)} problems:", *problems]))


def read_splits(path: Path) -> Splits | None:
    return _list(path).splits


def load_case(case: Case) -> tuple[Volume, Volume]:
    """The scan, and the boolean label on exactly its grid. An error names every problem."""
    problems = []
    scan = label = None
    try:
        scan = read_scan(case.image)
    except ClickvarError as error:
        problems.append(str(error))
    try:
        label = read_label(case.label, case.label_choice)
        if not label.array.any():
            problems.append(_why_empty(case))
        if scan:
            label = label_on_scan(label, case.label, scan.grid, case.image)
    except ClickvarError as error:
        problems.append(str(error))
    if problems or not scan or not label:
        raise ClickvarError(f"{case.id}: {'; '.join(problems)}")
    return scan, label


def _why_empty(case: Case) -> str:
    if values := label_values(case.label, case.label_choice):
        return f"{case.label}: label {case.label_choice} is empty; the file holds {listed(values)}"
    return f"{case.label}: the label is empty"


def _list(path: Path) -> Listing:
    path = path.absolute()
    if path.name == "dataset.json" and path.is_file():
        path = path.parent
    if path.is_dir():
        return list_folder(path.resolve())
    if image_suffix(path):
        raise ClickvarError(
            f"{path}: expected a data set's folder or a CSV case list, got an image"
        )
    return list_cases(path)


def _choose_split(listing: Listing, split: str | None, path: Path) -> tuple[str | None, set[str]]:
    splits = listing.splits
    if split == "all" or (split is None and splits is None):
        named = {name for ids in (splits or {}).values() for name in ids}
        return split, named | {case.id for case in listing.cases}
    if splits is None:
        raise ClickvarError(f"{path}: there is no split {split!r}, as the data set has no splits")
    wanted = split or "test"
    for name, ids in splits.items():
        if same_name(name, wanted) and ids:
            return name, set(ids)
    choices = [name for name, ids in splits.items() if ids] + ["all"]
    raise ClickvarError(
        f"{path}: no case is in the split {wanted!r}; choose with --split: {listed(choices)}"
    )


def _choose_label(listing: Listing, label: str | None, path: Path) -> str | None:
    """Turn a name from `dataset.json` into values. Other names are left to each label file."""
    structures = listing.structures
    choices = ", ".join(f"{name!r} ({values})" for name, values in structures.items())
    if label is None:
        if len(structures) > 1:
            raise ClickvarError(f"{path}: there are several labels; choose with --label: {choices}")
        return None
    if parse_values(label) or not structures:
        return label.strip()
    for name, values in structures.items():
        if same_name(name, label):
            return values
    hint = did_you_mean(label, structures)
    raise ClickvarError(f"{path}: there is no label {label!r}{hint}; the choices are {choices}")


def _duplicates(listing: Listing) -> Iterator[str]:
    for name, count in Counter(case.id for case in listing.cases).items():
        if count > 1:
            yield f"{name}: duplicate id, used by {count} cases"
    owners: dict[tuple[Path, Path], str] = {}
    for case in listing.cases:
        owner = owners.setdefault((case.image, case.label), case.id)
        if owner != case.id:
            yield f"{case.id}: duplicate of {owner}, with the same image and label files"
