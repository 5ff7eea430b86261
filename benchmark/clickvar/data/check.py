"""Finding every problem of a data set at once."""

import os
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from clickvar.common.console import progress
from clickvar.data.datasets import Dataset
from clickvar.data.fingerprints import case_fingerprint, fingerprint
from clickvar.data.listing import Case
from clickvar.data.loading import read_case
from clickvar.data.structures import ALL
from clickvar.data.targets import Splitting
from clickvar_contract import ClickvarError


class Content(NamedTuple):
    """What a case holds. `found` are the chosen structures in it, as they were asked for."""

    case: Case
    fingerprint: str
    found: list[str]
    why_empty: str


@dataclass
class Findings:
    problems: list[str]
    notes: list[str] = field(default_factory=list)
    targets: int = 0


def check_dataset(dataset: Dataset, problems: list[str], splitting: Splitting) -> Findings:
    """Read every voxel of the cases, and give one line for each problem."""
    findings, contents = Findings(list(problems)), []
    # Decompression runs outside the interpreter's lock; each thread holds one scan.
    with ThreadPoolExecutor(min(os.cpu_count() or 1, 4)) as pool, progress() as bar:
        read = pool.map(partial(_read, splitting), dataset.cases)
        for one, content in bar.track(read, len(dataset.cases), description="Reading cases"):
            findings.problems += one.problems
            findings.notes += one.notes
            findings.targets += one.targets
            contents += [content] if content else []
    findings.problems += joint_problems(contents, is_whole=not findings.problems)
    return findings


def joint_problems(contents: list[Content], is_whole: bool) -> Iterator[str]:
    """Those that no single case shows. `is_whole` says that every case could be read."""
    yield from _copies(content for content in contents if content.found)
    if not (is_whole and contents):
        return
    first, found = contents[0], {name for content in contents for name in content.found}
    if not found:
        yield f"no case has a target; {first.case.id}: {first.why_empty}"
        return
    # A name that dataset.json lists cannot be a slip of the pen.
    for structure in first.case.structures.chosen:
        if not structure.name and structure.choice not in (ALL, *found):
            yield f"no case has the label {structure.choice}"


def _copies(contents: Iterable[Content]) -> Iterator[str]:
    """The data set itself reports those with the same paths."""
    owners: dict[str, Case] = {}
    for case, content, *_ in contents:
        owner = owners.setdefault(content, case)
        if (owner.image, owner.label) != (case.image, case.label):
            yield f"{case.id}: duplicate of {owner.id}, with the same voxels in image and label"


def _read(splitting: Splitting, case: Case) -> tuple[Findings, Content | None]:
    try:
        loaded = read_case(case)
        targets = loaded.targets("", splitting)
    except ClickvarError as error:
        return Findings([str(error)]), None
    notes = [f"{case.id}: {name} is resampled on to the label's grid" for name in loaded.resampled]
    notes += [] if targets else [f"{case.id} is left out: {loaded.why_empty}"]
    content = case_fingerprint(fingerprint(loaded.original), targets)
    return Findings([], notes, len(targets)), Content(case, content, loaded.found, loaded.why_empty)
