"""Which runs may be shown together, and under which names their models and cases appear."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import PurePath

from clickvar.analysis.targets import is_format_1, is_split, structures_of
from clickvar.storage.manifest import Manifest, ModelRecord
from clickvar.storage.run import Run
from clickvar_contract.errors import ClickvarError
from clickvar_contract.wording import listed

Content = tuple[str, str]
"""The digests of a case's scan and label."""


@dataclass(frozen=True)
class Entry:
    """One model: the name that it has in its runs, and those runs, with the most seeds first."""

    name_in_runs: str
    runs: list[Run]

    @property
    def records(self) -> list[ModelRecord]:
        return [run.manifest.models[self.name_in_runs] for run in self.runs]

    @property
    def record(self) -> ModelRecord:
        return self.records[0]

    @property
    def is_stateful(self) -> bool:
        return self.record.audit.verdict == "stateful"

    @property
    def left_out(self) -> dict[str, str]:
        """The strategies that it could take in none of its runs, each with the reason."""
        taken = {
            name
            for run, record in zip(self.runs, self.records, strict=True)
            for name in run.manifest.prompts.strategies
            if name not in record.left_out
        }
        reasons = (pair for record in self.records for pair in record.left_out.items())
        return {name: reason for name, reason in reasons if name not in taken}

    @property
    def case_ids(self) -> set[str]:
        return {id for run in self.runs for id in run.manifest.data.cases}

    @property
    def contents(self) -> set[Content]:
        return {content for run in self.runs for content in _contents(run.manifest).values()}


def merge(runs: Sequence[Run]) -> dict[str, Entry]:
    """The models of `runs` by name. Different models of one name are told apart by their folder."""
    for first, second in combinations(runs, 2):
        if reason := first.manifest.conditions.difference(second.manifest.conditions, "the second"):
            raise ClickvarError(f"cannot merge {first.folder} and {second.folder}: {reason}")
    _refuse_unrelated(runs)
    found: dict[tuple[object, ...], Entry] = {}
    for run in runs:
        for name, model in run.manifest.models.items():
            # Scores that a model owes to its state must not mix with those of a cold run.
            key = name, model.identity, model.audit.verdict == "stateful", *model.channels
            found.setdefault(key, Entry(name, [])).runs.append(run)
    names = [entry.name_in_runs for entry in found.values()]
    entries: dict[str, Entry] = {}
    for entry in found.values():
        name, folder = entry.name_in_runs, entry.runs[0].folder.resolve()
        choices = [name] if names.count(name) == 1 else []
        choices += [f"{name} ({place})" for place in (folder.name, folder, len(entries) + 1)]
        entries[next(choice for choice in choices if choice not in entries)] = entry
        entry.runs.sort(key=lambda run: -run.manifest.prompts.seeds)
    _refuse_models_apart(entries)
    return entries


def case_names(entries: Sequence[Entry]) -> dict[str, str]:
    """For each case id, the id under which it counts. Ids of equal content get the same one.

    That is the id that most models were run on, since a case's clicks depend on its id.
    """
    contents: dict[str, Content] = {}
    for run in (run for entry in entries for run in entry.runs):
        contents |= _contents(run.manifest)
    models = Counter(id for entry in entries for id in entry.case_ids)
    first: dict[Content, str] = {}
    ids = sorted(contents, key=lambda id: (-models[id], id))
    return {id: first.setdefault(contents[id], id) for id in ids}


def _contents(manifest: Manifest) -> dict[str, Content]:
    return {id: (case.scan, case.label) for id, case in manifest.data.cases.items()}


def _refuse_unrelated(runs: Sequence[Run]) -> None:
    """Each run must be linked to the others, if need be through a third."""
    linked, others = list(runs[:1]), list(runs[1:])
    for run in linked:  # which grows meanwhile
        near = [other for other in others if not _why_unrelated(run.manifest, other.manifest)]
        linked += near
        others = [other for other in others if other not in near]
    if others:
        reason = _why_unrelated(runs[0].manifest, others[0].manifest)
        raise ClickvarError(
            f"cannot merge {runs[0].folder} and {others[0].folder}: their data differ: {reason}"
        )


def _why_unrelated(first: Manifest, second: Manifest) -> str | None:
    """None if the runs share a case, or are of the same structures in parts of one data set."""
    if set(_contents(first).values()) & set(_contents(second).values()):
        return None
    a, b = first.data, second.data
    apart = f"{a.name} and {b.name} share no case"
    if a.synthetic != b.synthetic or not _origins(first) & _origins(second):
        return f"{apart}, and are not known to be parts of one data set"
    if unlike := _why_unlike(first, second):
        return f"{apart}, and {unlike}"
    return None


def _why_unlike(*runs: Manifest) -> str | None:
    """None if the runs make their targets in the same way."""
    cases = [case for run in runs for case in run.data.cases.values()]
    ours, theirs = (set(structures_of(run.data.cases.values())) for run in runs)
    if any(map(is_format_1, cases)):  # which knows its structure only by the choice
        choices = [run.data.label_choice or "not chosen" for run in runs]
        is_chosen_alike = choices[0] == choices[1] and len(ours) == len(theirs)
        is_named_alike = ours == theirs and not all(map(is_format_1, cases))
        if not (is_chosen_alike or is_named_alike):
            return "their labels are {} and {}".format(*choices)
    elif ours != theirs:
        return f"their structures differ: only one has {listed(sorted(ours ^ theirs))}"
    ways = {(run.config.get("pieces"), run.config.get("min_piece_mm3")) for run in runs}
    if len(ways) > 1 and any(map(is_split, cases)):
        return "they split structures differently, by --pieces or --min-piece-mm3"
    return None


def _origins(manifest: Manifest) -> set[str | PurePath]:
    """What tells a run's data set: the folders of its scans, and its name."""
    scans = {PurePath(case.image_path) for case in manifest.data.cases.values()}
    folders = {scan.parent for scan in scans if scan.is_absolute()}
    if len(folders) == len(scans) > 1:  # each case has a folder of its own
        folders = {folder.parent for folder in folders}
    # A case list is named after its file, and any list may be called cases.csv.
    is_list = str(manifest.config.get("data")).lower().endswith(".csv")
    return {*folders} if is_list else {*folders, manifest.data.name}


def _refuse_models_apart(entries: dict[str, Entry]) -> None:
    contents = {name: entry.contents for name, entry in entries.items()}
    if len(contents) < 2 or set.intersection(*contents.values()):
        return
    apart = (
        pair for pair in combinations(contents, 2) if not contents[pair[0]] & contents[pair[1]]
    )
    names = next(apart, tuple(contents))
    raise ClickvarError(
        f"cannot rank {' and '.join(names)}: no case was run by each of them. Runs on parts of a "
        "data set make one row only where the model has the same name, code, weights and options"
    )
