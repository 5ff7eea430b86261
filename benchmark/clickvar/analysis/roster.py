"""The patients, cases and targets of several runs, under the names that they have in a report."""

from collections.abc import Sequence
from functools import cached_property

import pandas as pd

from clickvar.analysis.merging import Entry, case_names
from clickvar.analysis.patients import patients_of
from clickvar.analysis.targets import best_named, digests, is_split, same_targets
from clickvar.common.counting import counted
from clickvar.storage.manifest import CaseRecord
from clickvar.storage.run import Run
from clickvar_contract.wording import listed

_MOST_NAMED = 3


class Roster:
    """`cases` has the record whose names count, for each case that is no copy of another."""

    def __init__(self, entries: Sequence[Entry]) -> None:
        self._runs = list(dict.fromkeys(run for entry in entries for run in entry.runs))
        self._case_names = case_names(entries)
        self._records = [
            (self._case_names[id], case)
            for run in self._runs
            for id, case in run.manifest.data.cases.items()
        ]
        alike: dict[str, list[CaseRecord]] = {}
        for name, case in self._records:
            alike.setdefault(name, []).append(case)
        self.cases = {name: best_named(records) for name, records in alike.items()}
        self._patients = patients_of(self._records)
        self._names_in: dict[tuple[Run, str], dict[str, str]] = {}

    def names_in(self, run: Run, id: str) -> dict[str, str]:
        """For each target of the run's case `id`, from its name here to its name there."""
        if (run, id) not in self._names_in:
            here, there = self.cases[self._case_names[id]], run.manifest.data.cases[id]
            self._names_in[run, id] = same_targets(id, digests(here), digests(there))
        return self._names_in[run, id]

    def targets_in(self, run: Run) -> pd.DataFrame:
        """What each target is here. The index is the run's own case and target."""
        rows = {}
        for id in run.manifest.data.cases:
            case = self._case_names[id]
            for name, there in self.names_in(run, id).items():
                target = self.cases[case].targets[name]
                rows[id, there] = case, name, target.mm3, target.structure, self._patients[case]
        columns = ["case", "target", "target_mm3", "structure", "patient"]
        table = pd.DataFrame(list(rows.values()), pd.MultiIndex.from_tuples(rows), columns)
        return table.astype({"target_mm3": "float64"})

    @cached_property
    def noun(self) -> str:
        """What is scored: a "case" where all have the same one target, or else a "target"."""
        names = {name for case in self.cases.values() for name in case.targets}
        return "target" if len(names) > 1 else "case"

    def title(self, case: str, target: str) -> str:
        return case if self.noun == "case" else f"{case}, {target}"

    @cached_property
    def has_pieces(self) -> bool:
        return any(map(is_split, self.cases.values()))

    @cached_property
    def notes(self) -> list[str]:
        return [*self._on_copies(), *self._on_resampling(), *self._on_cases_left_out()]

    def _on_copies(self) -> list[str]:
        copies = [f"{id} is {name}" for id, name in self._case_names.items() if id != name]
        named = listed(copies, _MOST_NAMED)
        return [f"Cases with the same scan and label count once: {named}."] if copies else []

    def _on_resampling(self) -> list[str]:
        cases: dict[str, set[str]] = {}
        for id, case in self._records:
            for name in (name for name, channel in case.channels.items() if channel.resampled):
                cases.setdefault(name, set()).add(id)
        return [
            f"The channel {name} was resampled on to the label's grid "
            f"in {counted(len(ids), 'case')}."
            for name, ids in cases.items()
        ]

    def _on_cases_left_out(self) -> list[str]:
        ids = {id for run in self._runs for id in run.manifest.data.left_out}
        if not (names := sorted(ids - self._case_names.keys())):
            return []
        return [
            f"{counted(len(names), 'case')} ({listed(names, _MOST_NAMED)}) had no chosen "
            "structure, and did not count."
        ]
