"""Finished runs taken together: their results, their statistics, and what a reader must be told."""

from collections.abc import Iterable, Sequence
from functools import cached_property

import pandas as pd
from numpy.typing import ArrayLike

from clickvar.analysis.breakdowns import by_size, by_structure
from clickvar.analysis.cases import (
    CASE_KEYS,
    COUNTS,
    OVERALL,
    case_means,
    patient_means,
    per_target,
)
from clickvar.analysis.contrasts import BASELINE, model_comparisons, strategy_comparisons
from clickvar.analysis.intervals import METHOD_NAMES
from clickvar.analysis.merging import merge
from clickvar.analysis.pooling import ORIGIN, counted_jobs, every_job, retried_jobs
from clickvar.analysis.ranks import (
    all_are_shared,
    complete_strategies,
    ranking,
    shared_jobs,
    with_overall,
)
from clickvar.analysis.recommendation import recommendations
from clickvar.analysis.roster import Roster
from clickvar.analysis.settings import choose_interval, choose_within
from clickvar.analysis.summaries import summary
from clickvar.analysis.targets import structures_in_words
from clickvar.common.counting import counted
from clickvar.common.wording import as_sentence, percent
from clickvar.storage.run import Job, Run
from clickvar_contract.errors import ClickvarError
from clickvar_contract.wording import listed

SYNTHETIC = "Synthetic data, which say nothing about patients."
NOT_ISOLATED = "Not isolated from the labels, since it ran outside a container."
_VERDICTS = {
    "stateful": "Not ranked, since it keeps state between jobs. Run every job cold to rank it.",
    "random": "Its masks are random, even for the same clicks, which adds to its spread.",
}


def _in_words(counts: Iterable[ArrayLike]) -> str:
    """Such as "25 targets, 4 cases, 2 patients"."""
    return ", ".join(map(counted, counts, ["target", "case", "patient"]))


class Study:
    """Each frame is computed when first asked for.

    `within` is the recommendation's Dice margin, and `interval` the method for the intervals of
    mean scores: "wilson", "t" or "bootstrap". None stands for the runs' own.
    """

    def __init__(
        self, runs: Sequence[Run], within: float | None = None, interval: str | None = None
    ) -> None:
        if not runs:
            raise ClickvarError("expected at least one run, got none")
        self.runs, self.entries = list(runs), merge(runs)
        self.within, self.interval = choose_within(runs, within), choose_interval(runs, interval)
        self.interval_name = METHOD_NAMES[self.interval]
        self.roster = Roster(list(self.entries.values()))
        self.tolerance_mm = runs[0].manifest.scoring.tolerance_mm
        self.synthetic = any(run.manifest.data.synthetic for run in runs)
        self._extents: dict[tuple[str, str | None], str] = {}

    @cached_property
    def _every_job(self) -> pd.DataFrame:
        return every_job(self.entries, self.roster)

    @cached_property
    def _jobs(self) -> pd.DataFrame:
        return counted_jobs(self._every_job)

    @cached_property
    def _origins(self) -> dict[tuple[str, str, str], tuple[int, str]]:
        rows = self._jobs.drop_duplicates(CASE_KEYS)[CASE_KEYS + ORIGIN].to_numpy().tolist()
        return {(model, name, case): (place, id) for model, name, case, place, id in rows}

    def locate(
        self, model: str, case: str, strategy: str, seed: int, target: str | None = None
    ) -> tuple[Run, Job]:
        """The run that holds a job of `results`, and what the job is called there."""
        entry, (place, id) = self.entries[model], self._origins[model, strategy, case]
        run = entry.runs[place]
        name = target and self.roster.names_in(run, id).get(target, target)
        return run, Job(entry.name_in_runs, id, strategy, seed, name)

    @cached_property
    def results(self) -> pd.DataFrame:
        return self._jobs.drop(columns=ORIGIN)

    @cached_property
    def shared_jobs(self) -> pd.DataFrame:
        """The results on which models are ranked."""
        return self.results if all_are_shared(self.targets) else shared_jobs(self.results)

    @cached_property
    def targets(self) -> pd.DataFrame:
        return per_target(self.results)

    @cached_property
    def cases(self) -> pd.DataFrame:
        return case_means(self.targets)

    @cached_property
    def patients(self) -> pd.DataFrame:
        """A patient is named after the first of its cases."""
        return patient_means(self.targets)

    @cached_property
    def shared_targets(self) -> pd.DataFrame:
        """As `targets`, on the shared jobs, and with the strategy "overall"."""
        is_all = self.shared_jobs is self.results
        return with_overall(self.targets if is_all else per_target(self.shared_jobs))

    def _shared_in(self, strategy: str) -> pd.DataFrame:
        return self.shared_targets[self.shared_targets["strategy"] == strategy]

    @cached_property
    def structures(self) -> pd.DataFrame:
        """The leaderboard's figures for each model and structure."""
        return by_structure(self._shared_in(OVERALL), self.interval)

    @cached_property
    def sizes(self) -> pd.DataFrame:
        """The leaderboard's figures for each model and class of volume."""
        return by_size(self._shared_in(OVERALL), self.interval)

    @cached_property
    def summary(self) -> pd.DataFrame:
        return summary(self.results, self.targets, self.interval)

    @cached_property
    def ranking(self) -> pd.DataFrame:
        unranked = [name for name, entry in self.entries.items() if entry.is_stateful]
        return ranking(self.shared_targets, unranked, self.interval)

    @cached_property
    def leaderboard(self) -> pd.DataFrame:
        overall = self.ranking["strategy"] == OVERALL
        return self.ranking[overall].drop(columns="strategy")

    @cached_property
    def comparisons(self) -> pd.DataFrame:
        return strategy_comparisons(self.targets)

    @cached_property
    def model_comparisons(self) -> pd.DataFrame:
        return model_comparisons(self.shared_targets)

    @cached_property
    def recommendations(self) -> pd.DataFrame:
        return recommendations(self.targets, self.within)

    @cached_property
    def models(self) -> list[str]:
        """Best first."""
        return self.leaderboard["model"].tolist()

    @cached_property
    def shared_strategies(self) -> list[str]:
        """Those with a leaderboard, of which "overall" is the first."""
        return list(self.ranking["strategy"].unique())

    @cached_property
    def overall_strategies(self) -> list[str]:
        """Those that "overall" averages."""
        return [name for name in complete_strategies(self.shared_targets) if name != OVERALL]

    def extent(self, strategy: str = OVERALL, structure: str | None = None) -> str:
        """Such as "liver in ct, test split: 8 targets, 8 cases, 6 patients, whole-1, 10 seeds"."""
        if (key := (strategy, structure)) not in self._extents:
            self._extents[key] = self._extent(*key)
        return self._extents[key]

    def _extent(self, strategy: str, structure: str | None) -> str:
        strategies = self.overall_strategies if strategy == OVERALL else [strategy]
        rows = self.shared_targets[self.shared_targets["strategy"].isin(strategies)]
        rows = rows if structure is None else rows[rows["structure"] == structure]
        targets = set(zip(rows["case"].tolist(), rows["target"].tolist(), strict=True))
        counts = _in_words([len(targets), rows["case"].nunique(), rows["patient"].nunique()])
        several = f"{len(strategies)} strategies" if len(strategies) > 1 else strategies[0]
        return f"{self._scored(rows)}: {counts}, {several}, {counted(rows['seeds'], 'seed')}"

    def baseline(self, model: str) -> str:
        """`whole-1` or, where that was not run, the model's first strategy."""
        names = self.summary.loc[self.summary["model"] == model, "strategy"].tolist()
        return BASELINE if BASELINE in names else str(names[0])

    def subject(self, model: str) -> str:
        """Such as "promise on liver in ct: 8 targets, 8 cases, 6 patients, 10 seeds"."""
        rows = self.targets[self.targets["model"] == model]
        counts = _in_words(self.summary.loc[self.summary["model"] == model, COUNTS].to_numpy().T)
        return f"{model} on {self._scored(rows)}: {counts}, {counted(rows['seeds'], 'seed')}"

    def _scored(self, targets: pd.DataFrame) -> str:
        return f"{structures_in_words(targets['structure'].unique())} in {self.data_name}"

    @cached_property
    def scored(self) -> list[str]:
        """The structures on which models are ranked."""
        return list(self.shared_targets["structure"].unique())

    @cached_property
    def data_name(self) -> str:
        names = {
            data.name + (f", {data.split} split" if data.split else ""): None
            for data in (run.manifest.data for run in self.runs)
        }
        return " and ".join(names) + " (synthetic)" * self.synthetic

    @cached_property
    def notes(self) -> list[str]:
        """What holds for the whole leaderboard."""
        notes = [SYNTHETIC] * self.synthetic + self.roster.notes
        if (some := len(self.overall_strategies)) < (every := len(self.shared_strategies) - 1):
            notes.append(
                "The overall figures average the strategies run on every "
                f"{self.roster.noun}: {some} of {every}."
            )
        shared = len(self.shared_jobs)
        if shared < len(self.results):
            notes.append(
                "Models are ranked and compared on the cases, strategies and seeds that they all "
                f"share: {shared:,} of {len(self.results):,} jobs."
            )
        if len({run.manifest.scoring.code for run in self.runs}) > 1:
            notes.append("The runs were scored by different versions of the evaluation code.")
        return notes

    @cached_property
    def retried(self) -> "pd.Series[int]":
        """By model, strategy, case, target and seed: 1 if the job succeeded only on a retry."""
        return retried_jobs(self._every_job)

    @cached_property
    def retry_notes(self) -> dict[str, str]:
        """For each model that has jobs which succeeded only after a failed attempt."""
        notes = {}
        counts = self.retried.groupby("model").agg(["sum", "count", "size"]).query("sum > 0")
        for model, row in counts.to_dict("index").items():
            retried, recorded, jobs = row["sum"], row["count"], row["size"]
            note = f"{retried:,} of {counted(recorded, 'job')} ({percent(retried / recorded)})"
            note += " succeeded only after a failed attempt."
            if recorded < jobs:
                note += f" Retries were not recorded for {counted(jobs - recorded, 'other job')}."
            notes[str(model)] = note
        return notes

    def notes_on(self, model: str) -> list[str]:
        entry = self.entries[model]
        records = [run.manifest.models[entry.name_in_runs] for run in entry.runs]
        notes = [as_sentence(record.note) for record in records]
        if channels := entry.record.channels:
            notes.append(f"Given the channel{'s' * (len(channels) > 1)} {listed(channels)}.")
        notes += [_VERDICTS.get(record.audit.verdict, "") for record in records]
        notes += [NOT_ISOLATED for run in entry.runs if not run.manifest.isolated]
        notes += [self.retry_notes.get(model, ""), self._notes_on_parts.get(model, "")]
        return [note for note in dict.fromkeys(notes) if note]

    @cached_property
    def _notes_on_parts(self) -> dict[str, str]:
        """For each model whose cases no single run holds."""
        notes = {}
        for model, jobs in self._every_job.groupby("model"):
            cases, parts = jobs["case"].nunique(), jobs.groupby("source")["case"].nunique()
            if parts.max() < cases:
                notes[str(model)] = f"Its {cases:,} cases are pooled from {len(parts)} runs."
        return notes

    def footnotes(self, models: Sequence[str]) -> list[str]:
        """All notes for a table or figure of `models`, each once."""
        about: dict[str, list[str]] = {}
        for model in models:
            for note in self.notes_on(model):
                about.setdefault(note, []).append(model)
        return self.notes + [f"{', '.join(names)}: {note}" for note, names in about.items()]

    def labelled(self, frame: pd.DataFrame) -> pd.DataFrame:
        """With columns that say, wherever a row is pasted, what its figures rest on."""
        notes = {
            model: " ".join(self.roster.notes + self.notes_on(model)) for model in self.entries
        }
        if "dice_low" in frame:
            frame = frame.assign(interval=self.interval)
        elif "low" in frame or "behind_best_low" in frame:
            frame = frame.assign(interval="t")
        return frame.assign(
            data=self.data_name,
            scored=frame.get("structure", structures_in_words(self.scored)),
            synthetic=self.synthetic,
            note=frame["model"].map(notes),
        )
