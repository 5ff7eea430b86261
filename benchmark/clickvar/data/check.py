"""Finding every problem of a data set at once."""

import os
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from clickvar.common.console import progress
from clickvar.data.datasets import Case, Dataset, load_case, survey_dataset
from clickvar.data.fingerprints import case_fingerprint, fingerprint
from clickvar_contract import ClickvarError


def check_dataset(
    path: Path, split: str | None = None, label: str | None = None
) -> tuple[Dataset, list[str]]:
    """Read every voxel of the split's cases, and return one line for each problem."""
    dataset, problems = survey_dataset(path, split, label)
    # Decompression runs outside the interpreter's lock; each thread holds one scan.
    with ThreadPoolExecutor(min(os.cpu_count() or 1, 4)) as pool, progress() as bar:
        read = pool.map(_read, dataset.cases)
        found = list(bar.track(read, len(dataset.cases), description="Reading cases"))
    problems += [str(one) for one in found if isinstance(one, ClickvarError)]
    whole = [
        (case, one) for case, one in zip(dataset.cases, found, strict=True) if isinstance(one, str)
    ]
    return dataset, [*problems, *duplicates(whole)]


def duplicates(fingerprints: Iterable[tuple[Case, str]]) -> Iterator[str]:
    """A copy would count as another patient. The data set reports those with the same paths."""
    owners: dict[str, Case] = {}
    for case, content in fingerprints:
        owner = owners.setdefault(content, case)
        if (owner.image, owner.label) != (case.image, case.label):
            yield f"{case.id}: duplicate of {owner.id}, with the same voxels in image and label"


def _read(case: Case) -> str | ClickvarError:
    try:
        scan, label = load_case(case)
    except ClickvarError as error:
        return error
    return case_fingerprint(fingerprint(scan), label)
