"""Finished runs taken together: their results, their statistics, and what a reader must be told."""

from collections.abc import Iterable, Sequence
from functools import cached_property

import pandas as pd
from numpy.typing import ArrayLike

from clickvar.analysis import notes
from clickvar.analysis.breakdowns import by_size, by_structure
from clickvar.analysis.cases import (
    CASE_KEYS,
    COUNTS,
    OVERALL,
    TARGET_KEYS,
    case_means,
    patient_means,
    per_target,
)
from clickvar.analysis.contrasts import (
    BASELINE,
    control_comparisons,
    model_comparisons,
    strategy_comparisons,
)
from clickvar.analysis.intervals import METHOD_NAMES
from clickvar.analysis.merging import merge
from clickvar.analysis.pooling import ORIGIN, ROW, counted_jobs, every_job, retried_jobs, rounds_of
from clickvar.analysis.ranks import (
    all_are_shared,
    averaged_overall,
    ranking,
    shared_jobs,
    with_overall,
)
from clickvar.analysis.recommendation import recommendations
from clickvar.analysis.roster import Roster
from clickvar.analysis.rounds import round_curves, round_figures
from clickvar.analysis.settings import choose_effort, choose_interval, choose_within
from clickvar.analysis.summaries import summary
from clickvar.analysis.targets import structures_in_words
from clickvar.common.counting import counted
from clickvar.storage.rounds import ROUND_COLUMNS, is_clicks
from clickvar.storage.run import Job, Run
from clickvar_contract.errors import ClickvarError


def _in_words(counts: Iterable[ArrayLike]) -> str:
    """Such as "25 targets, 4 cases, 2 patients"."""
    return ", ".join(map(counted, counts, ["target", "case", "patient"]))


class Study:
    """Each frame is computed when first asked for.

    `effort` is the most that a recommendation may ask for, `within` its Dice margin, and `interval`
    the method for the intervals of mean scores: "wilson", "t" or "bootstrap". None stands for the
    runs' own. With `is_board`, the overall ranking keeps all strategies, and leaves out the models
    that take only some.
    """

    def __init__(
        self,
        runs: Sequence[Run],
        within: float | None = None,
        interval: str | None = None,
        is_board: bool = False,
        effort: int | None = None,
    ) -> None:
        if not runs:
            raise ClickvarError("expected at least one run, got none")
        self.runs, self.entries = list(runs), merge(runs)
        self.is_board = is_board
        self.within, self.interval = choose_within(runs, within), choose_interval(runs, interval)
        self.effort = choose_effort(runs, effort)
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
        """One row for each job, as in `results.csv`."""
        return self._jobs.drop(columns=[*ORIGIN, ROW])

    @cached_property
    def rounds_by_job(self) -> pd.DataFrame:
        """`rounds` with each one's `prediction`. The index is the job's in `results`."""
        return rounds_of(self._jobs, self.entries)

    @cached_property
    def rounds(self) -> pd.DataFrame:
        """As in `rounds.csv`."""
        return self.rounds_by_job[ROUND_COLUMNS].reset_index(drop=True)

    @cached_property
    def curves(self) -> pd.DataFrame:
        """The mean effort and scores, and the spread, for each model, strategy and round."""
        return round_curves(self.results, self.rounds_by_job)

    @cached_property
    def _round_figures(self) -> pd.DataFrame:
        return round_figures(self.results, self.rounds_by_job, self.interval)

    @cached_property
    def shared_round_figures(self) -> pd.DataFrame:
        """The figures of rounds, as in `summary`, on the shared jobs."""
        if self.shared_jobs is self.results:
            return self._round_figures
        return round_figures(self.shared_jobs, self.rounds_by_job, self.interval)

    @cached_property
    def shared_jobs(self) -> pd.DataFrame:
        """The results on which models are ranked."""
        return self.results if all_are_shared(self.targets) else shared_jobs(self.results)

    @cached_property
    def targets(self) -> pd.DataFrame:
        """One row for each model, strategy and target."""
        return per_target(self.results)

    @cached_property
    def cases(self) -> pd.DataFrame:
        """One row for each model, strategy and case."""
        return case_means(self.targets)

    @cached_property
    def patients(self) -> pd.DataFrame:
        """One row for each model, strategy and patient, who is named after their first case."""
        return patient_means(self.targets)

    @cached_property
    def _shared(self) -> pd.DataFrame:
        return self.targets if self.shared_jobs is self.results else per_target(self.shared_jobs)

    @cached_property
    def _averaged(self) -> pd.DataFrame:
        """The rows that make up "overall". Models that take different kinds may have none."""
        partial = [name for name, entry in self.entries.items() if entry.left_out]
        rows = self._shared
        averaged = averaged_overall(rows[~rows["model"].isin(partial * self.is_board)])
        models = self.targets["model"].unique()
        if rows["model"].nunique() < len(models) or (averaged.empty and not partial):
            raise ClickvarError(
                "the models have no strategy in common that was run on every target, "
                "so there is no overall score"
            )
        return averaged

    @cached_property
    def shared_targets(self) -> pd.DataFrame:
        """As `targets`, on the shared jobs, and with the strategy "overall"."""
        return with_overall(self._shared, self._averaged)

    @cached_property
    def headline_targets(self) -> pd.DataFrame:
        """The rows of the overall ranking or, where there is none, of the first strategy's."""
        return self.shared_targets[self.shared_targets["strategy"] == self.shared_strategies[0]]

    @cached_property
    def structures(self) -> pd.DataFrame:
        """The leaderboard's figures for each model and structure."""
        return by_structure(self.headline_targets, self.interval)

    @cached_property
    def sizes(self) -> pd.DataFrame:
        """The leaderboard's figures for each model and class of volume."""
        return by_size(self.headline_targets, self.interval)

    @cached_property
    def summary(self) -> pd.DataFrame:
        """One row for each model and strategy."""
        return summary(self.results, self.targets, self.interval).merge(self._round_figures)

    @cached_property
    def ranking(self) -> pd.DataFrame:
        """One row for each model, overall and in each strategy."""
        unranked = [name for name, entry in self.entries.items() if entry.is_stateful]
        return ranking(self.shared_targets, unranked, self.interval)

    @cached_property
    def leaderboard(self) -> pd.DataFrame:
        """The overall ranking, with one row for each model."""
        overall = self.ranking["strategy"] == OVERALL
        return self.ranking[overall].drop(columns="strategy")

    @cached_property
    def comparisons(self) -> pd.DataFrame:
        """The paired tests between strategies."""
        return strategy_comparisons(self.targets)

    @cached_property
    def model_comparisons(self) -> pd.DataFrame:
        """The paired tests between models."""
        return model_comparisons(self.shared_targets)

    @cached_property
    def controls(self) -> list[str]:
        return [name for name, entry in self.entries.items() if entry.record.is_control]

    @cached_property
    def control_comparisons(self) -> pd.DataFrame:
        """Each model's paired test against the control, in each strategy."""
        return control_comparisons(self.shared_targets, self.controls)

    @cached_property
    def recommendations(self) -> pd.DataFrame:
        """The advised strategy, with one row for each model."""
        return recommendations(self.targets, self.within, self.effort)

    @cached_property
    def models(self) -> list[str]:
        """Best first. Those with no overall figures come last."""
        return list(self.ranking["model"].unique())

    @cached_property
    def shared_strategies(self) -> list[str]:
        """Those with a leaderboard. The first is "overall", if there is one."""
        return list(self.shared_targets["strategy"].unique())

    @cached_property
    def overall_strategies(self) -> list[str]:
        """Those that "overall" averages."""
        return list(self._averaged["strategy"].unique())

    @cached_property
    def is_clicks(self) -> bool:
        """Whether no strategy asks for another kind of prompt."""
        return all(map(is_clicks, self.targets["strategy"].unique()))

    def extent(self, strategy: str | None = None, structure: str | None = None) -> str:
        """Such as "liver in ct, test split: 8 targets, 8 cases, 6 patients, whole-1, 10 seeds"."""
        if (key := (strategy or self.shared_strategies[0], structure)) not in self._extents:
            self._extents[key] = self._extent(*key)
        return self._extents[key]

    def _extent(self, strategy: str, structure: str | None) -> str:
        strategies = self.overall_strategies if strategy == OVERALL else [strategy]
        rows = self._averaged if strategy == OVERALL else self._shared
        rows = rows[rows["strategy"].isin(strategies)]
        rows = rows if structure is None else rows[rows["structure"] == structure]
        return self._extent_of(rows, strategies)

    def extent_of(self, strategies: list[str]) -> str:
        """As `extent`, for several strategies side by side."""
        names = [name for name in strategies if name != OVERALL] or self.overall_strategies
        return self._extent_of(self._shared[self._shared["strategy"].isin(names)], names)

    def _extent_of(self, rows: pd.DataFrame, strategies: list[str]) -> str:
        each = rows.drop_duplicates(["strategy", "case", "target"]).groupby("strategy")
        counts = _in_words([each.size(), each["case"].nunique(), each["patient"].nunique()])
        several = f"{len(strategies)} strategies" if len(strategies) > 1 else strategies[0]
        return f"{self._scored(rows)}: {counts}, {several}, {counted(rows['seeds'], 'seed')}"

    @cached_property
    def covered(self) -> dict[tuple[str, str], set[tuple[str, str]]]:
        """The targets of each model and strategy. Two means compare only if theirs are equal."""
        found: dict[tuple[str, str], set[tuple[str, str]]] = {}
        for model, strategy, case, target in self.targets[TARGET_KEYS].to_numpy().tolist():
            found.setdefault((model, strategy), set()).add((case, target))
        return found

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
        return list(self.headline_targets["structure"].unique())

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
        return self._on_runs + self._on_overall

    @cached_property
    def _on_runs(self) -> list[str]:
        found = [notes.SYNTHETIC] * self.synthetic + self.roster.notes
        shared = len(self.shared_jobs)
        if shared < len(self.results):
            found.append(
                "In each strategy, models are ranked and compared on the cases and seeds that "
                f"they all share: {shared:,} of {len(self.results):,} jobs."
            )
        if len({run.manifest.scoring.code for run in self.runs}) > 1:
            found.append("The runs were scored by different versions of the evaluation code.")
        return found

    @cached_property
    def _on_overall(self) -> list[str]:
        found, every = [], len(set(self.shared_strategies) - {OVERALL})
        if not (some := self.overall_strategies):
            takers = "no entry takes every strategy" if self.is_board else "no strategy suits all"
            found.append(f"There is no overall ranking, since {takers}.")
        elif len(some) < every:
            found.append(
                f"The overall figures average the {len(some)} of {every} strategies that all "
                f"models ran on every {self.roster.noun}: {notes.some_of(some)}."
            )
        if some and (apart := [m for m in self.models if m not in set(self.leaderboard["model"])]):
            found.append(f"{notes.all_of(apart)} took only some strategies, with no overall rank.")
        if idle := [name for name in self.entries if name not in self.models]:
            found.append(f"{notes.all_of(idle)} could take none of the strategies.")
        return found

    @cached_property
    def retried(self) -> "pd.Series[int]":
        """By model, strategy, case, target and seed: 1 if the job succeeded only on a retry."""
        return retried_jobs(self._every_job)

    @cached_property
    def retry_notes(self) -> dict[str, str]:
        """For each model that has jobs which succeeded only after a failed attempt."""
        found = notes.on_retries(self.retried)
        return {model: note.replace(notes.WHO, model, 1) for model, note in found.items()}

    @cached_property
    def conduct(self) -> dict[str, list[str]]:
        """The notes on how each model was run, as `notes.sentences` takes them."""
        others = notes.on_retries(self.retried), notes.on_parts(self._every_job)
        return {
            model: notes.on_model(entry, (name for one, name in self.covered if one == model))
            + [some[model] for some in others if model in some]
            for model, entry in self.entries.items()
        }

    @cached_property
    def _notes_on(self) -> dict[str, list[str]]:
        verdicts = notes.on_control(self.control_comparisons)
        found = {m: notes.on_remarks(entry) + self.conduct[m] for m, entry in self.entries.items()}
        return found | {model: [*found[model], verdict] for model, verdict in verdicts.items()}

    def notes_on(self, *models: str) -> list[str]:
        return notes.sentences({model: self._notes_on[model] for model in models})

    def footnotes(self, models: Sequence[str], has_overall: bool = False) -> list[str]:
        """For a table or figure of `models`. Only one that `has_overall` is told what that is."""
        return self._on_runs + self._on_overall * has_overall + self.notes_on(*models)

    def labelled(self, frame: pd.DataFrame) -> pd.DataFrame:
        """With columns that say, wherever a row is pasted, what its figures rest on."""
        about = {
            model: " ".join(self.roster.notes + self.notes_on(model)) for model in self.entries
        }
        if "dice_low" in frame or "dice_auc_low" in frame:
            frame = frame.assign(interval=self.interval)
        elif "low" in frame or "behind_best_low" in frame:
            frame = frame.assign(interval="t")
        return frame.assign(
            data=self.data_name,
            scored=frame.get("structure", structures_in_words(self.scored)),
            synthetic=self.synthetic,
            note=frame["model"].map(about),
        )
