"""Finished runs taken together: their results, their statistics, and what a reader must be told."""

from collections.abc import Sequence
from functools import cached_property

import pandas as pd

from clickvar.analysis.cases import CASE_KEYS, OVERALL, per_case
from clickvar.analysis.contrasts import BASELINE, model_comparisons, strategy_comparisons
from clickvar.analysis.intervals import METHOD_NAMES
from clickvar.analysis.merging import case_names, merge
from clickvar.analysis.pooling import ORIGIN, counted_jobs, every_job, retried_jobs
from clickvar.analysis.ranks import complete_strategies, ranking, shared_jobs
from clickvar.analysis.recommendation import recommendations
from clickvar.analysis.settings import choose_interval, choose_within
from clickvar.analysis.summaries import summary
from clickvar.common.counting import counted
from clickvar.common.wording import as_sentence, percent
from clickvar.storage.run import Job, Run
from clickvar_contract.errors import ClickvarError

SYNTHETIC = "Synthetic data, which say nothing about patients."
NOT_ISOLATED = "Not isolated from the labels, since it ran outside a container."
_MOST_COPIES_NAMED = 3
_VERDICTS = {
    "stateful": "Not ranked, since it keeps state between jobs. Run every job cold to rank it.",
    "random": "Its masks are random, even for the same clicks, which adds to its spread.",
}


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
        self._case_names = case_names(list(self.entries.values()))
        self.tolerance_mm = runs[0].manifest.scoring.tolerance_mm
        self.synthetic = any(run.manifest.data.synthetic for run in runs)

    @cached_property
    def _every_job(self) -> pd.DataFrame:
        return every_job(self.entries, self._case_names)

    @cached_property
    def _jobs(self) -> pd.DataFrame:
        return counted_jobs(self._every_job)

    @cached_property
    def _origins(self) -> dict[tuple[str, str, str], tuple[int, str]]:
        rows = self._jobs.drop_duplicates(CASE_KEYS)[CASE_KEYS + ORIGIN].to_numpy().tolist()
        return {(model, name, case): (place, id) for model, name, case, place, id in rows}

    def locate(self, model: str, case: str, strategy: str, seed: int) -> tuple[Run, Job]:
        """The run that holds a job of `results`, and what the job is called there."""
        entry, (place, id) = self.entries[model], self._origins[model, strategy, case]
        return entry.runs[place], Job(entry.name_in_runs, id, strategy, seed)

    @cached_property
    def results(self) -> pd.DataFrame:
        return self._jobs.drop(columns=ORIGIN)

    @cached_property
    def shared_jobs(self) -> pd.DataFrame:
        """The results on which models are ranked."""
        return shared_jobs(self.results)

    @cached_property
    def cases(self) -> pd.DataFrame:
        return per_case(self.results)

    @cached_property
    def summary(self) -> pd.DataFrame:
        return summary(self.results, self.interval)

    @cached_property
    def ranking(self) -> pd.DataFrame:
        unranked = [name for name, entry in self.entries.items() if entry.is_stateful]
        return ranking(self.results, unranked, self.interval)

    @cached_property
    def leaderboard(self) -> pd.DataFrame:
        overall = self.ranking["strategy"] == OVERALL
        return self.ranking[overall].drop(columns="strategy")

    @cached_property
    def comparisons(self) -> pd.DataFrame:
        return strategy_comparisons(self.results)

    @cached_property
    def model_comparisons(self) -> pd.DataFrame:
        return model_comparisons(self.results)

    @cached_property
    def recommendations(self) -> pd.DataFrame:
        return recommendations(self.results, self.within)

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
        return complete_strategies(self.shared_jobs)

    @cached_property
    def _shared_seeds(self) -> pd.DataFrame:
        jobs = self.shared_jobs.groupby(["case", "strategy"])["seed"].nunique()
        return jobs.reset_index(name="seeds")

    def extent(self, strategy: str = OVERALL) -> str:
        """Such as "sarcoma-ct, test split: 8 cases, 32 strategies, 10 seeds"."""
        strategies = self.overall_strategies if strategy == OVERALL else [strategy]
        rows = self._shared_seeds[self._shared_seeds["strategy"].isin(strategies)]
        several = f"{len(strategies)} strategies" if len(strategies) > 1 else strategies[0]
        cases, seeds = counted(rows["case"].nunique(), "case"), counted(rows["seeds"], "seed")
        return f"{self.data_name}: {cases}, {several}, {seeds}"

    def baseline(self, model: str) -> str:
        """`whole-1` or, where that was not run, the model's first strategy."""
        names = self.summary.loc[self.summary["model"] == model, "strategy"].tolist()
        return BASELINE if BASELINE in names else str(names[0])

    def subject(self, model: str) -> str:
        """Such as "promise on sarcoma-ct, test split: 8 cases, 10 seeds"."""
        rows = self.cases[self.cases["model"] == model]
        cases = counted(rows.groupby("strategy").size(), "case")
        seeds = counted(rows["seeds"], "seed")
        return f"{model} on {self.data_name}: {cases}, {seeds}"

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
        notes = [SYNTHETIC] * self.synthetic + self._notes_on_copies
        if (some := len(self.overall_strategies)) < (every := len(self.shared_strategies) - 1):
            notes.append(
                f"The overall figures average the strategies run on every case: {some} of {every}."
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
    def _notes_on_copies(self) -> list[str]:
        copies = [f"{id} is {name}" for id, name in self._case_names.items() if id != name]
        named = ", ".join(copies[:_MOST_COPIES_NAMED])
        if len(copies) > _MOST_COPIES_NAMED:
            named += f", and {len(copies) - _MOST_COPIES_NAMED:,} more"
        return [f"Cases with the same scan and label count once: {named}."] if copies else []

    @cached_property
    def retry_notes(self) -> dict[str, str]:
        """For each model that has jobs which succeeded only after a failed attempt."""
        notes = {}
        counts = retried_jobs(self._every_job).query("retried > 0")
        for model, row in counts.to_dict("index").items():
            retried, recorded, jobs = row["retried"], row["recorded"], row["jobs"]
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
            model: " ".join(self._notes_on_copies + self.notes_on(model)) for model in self.entries
        }
        if "dice_low" in frame:
            frame = frame.assign(interval=self.interval)
        elif "low" in frame or "behind_best_low" in frame:
            frame = frame.assign(interval="t")
        return frame.assign(
            data=self.data_name, synthetic=self.synthetic, note=frame["model"].map(notes)
        )
