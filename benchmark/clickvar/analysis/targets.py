"""Which targets of two runs are the same, and what a report calls them."""

from collections import Counter
from collections.abc import Iterable, Mapping

from clickvar.storage.manifest import CaseRecord
from clickvar_contract.errors import ClickvarError
from clickvar_contract.wording import listed

_MOST_STRUCTURES_NAMED = 3
_UNNAMED = "label"


def same_targets(case: str, ours: Mapping[str, str], theirs: Mapping[str, str]) -> dict[str, str]:
    """Their name for each of ours, from digests by name. Two targets may have equal voxels."""
    if Counter(ours.values()) != Counter(theirs.values()):
        raise ClickvarError(f"the targets of {case} differ, though its label does not")
    names = (sorted(side, key=lambda name: (side[name], name)) for side in (ours, theirs))
    return dict(zip(*names, strict=True))


def digests(case: CaseRecord) -> dict[str, str]:
    return {name: target.digest for name, target in case.targets.items()}


def is_format_1(case: CaseRecord) -> bool:
    """Its one target then has no volume, and is called "label" or as `--label` was."""
    return any(target.mm3 is None for target in case.targets.values())


def is_split(case: CaseRecord) -> bool:
    return len({target.structure for target in case.targets.values()}) < len(case.targets)


def best_named(cases: Iterable[CaseRecord]) -> CaseRecord:
    """Of several records of one case, the first with real names and volumes."""

    def flaws(case: CaseRecord) -> tuple[bool, int]:
        names = (target.structure for target in case.targets.values())
        return is_format_1(case), sum(name == _UNNAMED or name.isdecimal() for name in names)

    return min(cases, key=flaws)


def structures_of(cases: Iterable[CaseRecord]) -> list[str]:
    return list({target.structure: None for case in cases for target in case.targets.values()})


def structures_in_words(structures: Iterable[str]) -> str:
    """Such as "tumour", "label 2" or "liver, spleen, aorta and 38 more"."""
    names = [
        f"label {name}" if name.isdecimal() else "the label" if name == _UNNAMED else name
        for name in structures
    ]
    return listed(names, _MOST_STRUCTURES_NAMED)
