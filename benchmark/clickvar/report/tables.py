"""The report's tables. Each kind has one table for each model, strategy or structure."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from clickvar.analysis.cases import COUNTS, FAILING_DICE, OVERALL
from clickvar.analysis.intervals import METHOD_NAMES
from clickvar.analysis.study import Study
from clickvar.common import wording
from clickvar.common.spreadsheet import write_csv
from clickvar.report.breakdowns import breakdown_tables
from clickvar.report.leaderboard import leaderboard_table, score_cells
from clickvar.report.models_by_strategy import models_by_strategy
from clickvar.report.rounds import round_tables
from clickvar.report.table import Table

REGIONS = ("whole", "center", "margin", "boundary")  # in the order shown: from the inside out
METRIC_NAMES = {"dice": "Dice", "nsd": "NSD"}
_KINDS = [
    "leaderboard",
    *(f"models-by-strategy-{metric}" for metric in METRIC_NAMES),
    "model-comparisons",
    "rounds",
    "control",
    "structures",
    "by-structure",
    "by-size",
    *(f"region-by-clicks-{metric}" for metric in METRIC_NAMES),
    *(f"initial-by-cumulative-{metric}" for metric in METRIC_NAMES),
    "findings",
    *(f"exploratory-{metric}" for metric in METRIC_NAMES),
    "strategies",
    "effort",
    "failures",
    "retries",
    "fallbacks",
]
_PAIRED_INTERVALS = f"Intervals are by {METHOD_NAMES['t']}."
_MOST_CAUSES = 20
_LONGEST_CAUSE = 400
_TALLIES: dict[str, Any] = {
    "jobs": ("seed", "size"),
    "targets": ("target_number", "nunique"),
    "cases": ("case", "nunique"),
    "patients": ("patient", "nunique"),
}

Tables = dict[str, dict[str, Table]]


def all_tables(study: Study) -> Tables:
    """By kind, then by strategy, structure or model. A table with no rows is left out."""
    found = [("leaderboard", s, leaderboard_table(study, s)) for s in study.shared_strategies]
    found += [("model-comparisons", s, _between_models(study, s)) for s in study.shared_strategies]
    found += models_by_strategy(study)
    found += breakdown_tables(study)
    found += round_tables(study)
    for model in study.models:
        found += [(kind, model, table) for kind, table in _ModelTables(study, model)]
    return {
        kind: {key: table for name, key, table in found if name == kind and not table.cells.empty}
        for kind in _KINDS
    }


def write_tables(study: Study, tables: Tables, folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    for name in (*COUNTS, "recommendations"):
        write_csv(study.labelled(getattr(study, name)), folder / f"{name}.csv")
    for kind, by_key in tables.items():
        csv, markdown, latex = (folder / f"{kind}.{suffix}" for suffix in ("csv", "md", "tex"))
        for path in (csv, markdown, latex):
            path.unlink(missing_ok=True)
        if parts := list(by_key.values()):
            write_csv(study.labelled(pd.concat([table.figures for table in parts])), csv)
            markdown.write_text("\n".join(table.markdown() for table in parts), encoding="utf-8")
            latex.write_text("\n".join(table.latex() for table in parts), encoding="utf-8")


def _rows(frame: pd.DataFrame) -> Iterable[Any]:
    return frame.itertuples()


def _numbered(jobs: pd.DataFrame) -> pd.DataFrame:
    """Targets of different cases may have one name."""
    return jobs.assign(target_number=jobs.groupby(["case", "target"]).ngroup())


def _paired_cells(row: Any) -> dict[str, str]:
    holm = {} if row.family == "exploratory" else {"p (Holm)": wording.p_value(row.p_holm)}
    return {
        "Metric": METRIC_NAMES[row.metric],
        "Difference (95% CI)": wording.signed_interval(row.difference, row.low, row.high),
        "p": wording.p_value(row.p),
        **holm,
    }


def _between_models(study: Study, strategy: str) -> Table:
    figures = study.model_comparisons[study.model_comparisons["strategy"] == strategy]
    cells = [{"Model": r.model, "Less": r.other} | _paired_cells(r) for r in _rows(figures)]
    family = "Holm's correction for each metric" if strategy == OVERALL else "exploratory"
    caption = f"{study.extent(strategy)}. Wilcoxon signed-rank test, paired by patient;"
    caption += f" {family}. {_PAIRED_INTERVALS}"
    notes = study.footnotes(study.models, strategy == OVERALL)
    return Table("Between models", caption, pd.DataFrame(cells), figures, notes, 3)


class _ModelTables:
    def __init__(self, study: Study, model: str) -> None:
        self.study, self.model = study, model
        self.summary = study.summary[study.summary["model"] == model]
        self.comparisons = study.comparisons[study.comparisons["model"] == model]
        self.jobs = study.results[study.results["model"] == model]
        self.subject, self.notes = study.subject(model), study.footnotes([model])

    def __iter__(self) -> Iterator[tuple[str, Table]]:
        for metric in METRIC_NAMES:
            yield f"region-by-clicks-{metric}", self._region_by_clicks(metric)
            yield f"initial-by-cumulative-{metric}", self._initial_by_cumulative(metric)
            yield f"exploratory-{metric}", self._exploratory(metric)
        yield "findings", self._findings()
        yield "control", self._control()
        yield "strategies", self._strategies()
        yield "failures", self._failures()
        yield "retries", self._retries()
        yield "fallbacks", self._fallbacks()

    def _table(
        self,
        title: str,
        method: str,
        cells: list[dict[str, str]],
        figures: pd.DataFrame,
        headings: int = 1,
    ) -> Table:
        caption = f"{self.subject}. {method}"
        return Table(title, caption, pd.DataFrame(cells), figures, self.notes, headings)

    def _paper_table(
        self, title: str, metric: str, sides: list[str], places: Mapping[tuple[str, Any], str]
    ) -> Table:
        """`places` has the strategy of each (row, column); `sides` names the two."""
        wanted = pd.DataFrame(
            [(self.model, *place, strategy) for place, strategy in places.items()],
            columns=["model", *sides, "strategy"],
        )
        figures = wanted.merge(self.summary[["strategy", metric, f"{metric}_sd", *COUNTS]])
        texts = {
            (row, column): wording.mean_sd(mean, sd)
            for _, row, column, _, mean, sd, *_ in figures.itertuples(index=False)
        }
        columns = [c for c in wanted[sides[1]].unique() if c in set(figures[sides[1]])]
        cells = [
            {sides[0].capitalize(): row} | {str(c): texts.get((row, c), "") for c in columns}
            for row in figures[sides[0]].unique()
        ]
        name = "Dice" if metric == "dice" else f"NSD at {self.study.tolerance_mm:g} mm"
        method = "Mean ± SD over seeds of the mean over patients."
        return self._table(f"{name} {title}", method, cells, figures)

    def _region_by_clicks(self, metric: str) -> Table:
        ends = {name.rpartition("-")[2] for name in self.summary["strategy"]}
        counts = sorted(int(end) for end in ends if end.isdigit())
        places = {(region, n): f"{region}-{n}" for region in REGIONS for n in counts}
        if not self.study.is_clicks and self.summary["strategy"].isin(places.values()).sum() < 2:
            places = {}
        title = "by region and number of clicks"
        return self._paper_table(title, metric, ["region", "clicks"], places)

    def _initial_by_cumulative(self, metric: str) -> Table:
        mixed = {(a, b): f"{a}-1+{b}-4" for a in REGIONS for b in REGIONS}
        places = {(a, b): f"{a}-5" if a == b else name for (a, b), name in mixed.items()}
        wanted = self.summary["strategy"].isin(mixed.values()).any()
        title = "by region of 1 initial and 4 cumulative clicks"
        return self._paper_table(title, metric, ["initial", "cumulative"], places if wanted else {})

    def _findings(self) -> Table:
        figures = self.comparisons[self.comparisons["family"] != "exploratory"]
        cells = [
            {"Finding": row.finding, "Verdict": row.verdict, "Contrast": row.contrast}
            | _paired_cells(row)
            for row in _rows(figures)
        ]
        method = (
            "Wilcoxon signed-rank test, paired by patient, with Holm's correction for each metric. "
            f"{_PAIRED_INTERVALS} Bars mark the size of a mean gap; the difference and the sum of "
            "the two gaps are both tested, and the larger p counts. "
            "Returns diminish where the interval past five clicks lies below the gain of the "
            "first five."
        )
        return self._table("The paper's findings", method, cells, figures, 4)

    def _exploratory(self, metric: str) -> Table:
        figures = self.comparisons[self.comparisons["family"] == "exploratory"]
        figures = figures[figures["metric"] == metric].drop(
            columns=["p_holm", "finding", "verdict"]
        )
        cells = [{"Contrast": row.contrast} | _paired_cells(row) for row in _rows(figures)]
        method = "Wilcoxon signed-rank test, paired by patient, not corrected for multiple tests."
        method += f" {_PAIRED_INTERVALS}"
        return self._table("Exploratory contrasts", method, cells, figures, 2)

    def _control(self) -> Table:
        figures = self.study.control_comparisons
        figures = figures[figures["model"] == self.model]
        cells = [
            {
                "Strategy": row.strategy,
                "Verdict": row.verdict,
                "Dice": wording.score(row.dice),
                "Control": wording.score(row.control_dice),
                "Difference (95% CI)": wording.signed_interval(row.difference, row.low, row.high),
                "p": wording.p_value(row.p),
            }
            for row in _rows(figures)
        ]
        method = (
            "The control never looks at the image, so a model that does not beat it has shown "
            "nothing. Dice of the last round. Wilcoxon signed-rank test, paired by patient, for "
            "each strategy on its own. A verdict needs p < 0.05 and an interval that excludes 0. "
            f"{_PAIRED_INTERVALS}"
        )
        return self._table("Against the control", method, cells, figures, 2)

    def _strategies(self) -> Table:
        corrected = self.summary["background_clicks"].any()
        cells = [
            {"Strategy": row.strategy}
            | ({} if self.study.is_clicks else {"Effort": f"{round(row.effort, 1):g}"})
            | {"Clicks": f"{round(row.clicks, 1):g}"}
            | ({"Background": f"{round(row.background_clicks, 1):g}"} if corrected else {})
            | score_cells(row)
            for row in _rows(self.summary)
        ]
        method = (
            "Means over patients, in the last round. Clicks are those that the model was given."
        )
        method += f" Intervals are by {self.study.interval_name}."
        return self._table("Every strategy", method, cells, self.summary)

    def _failures(self) -> Table:
        failed = self.jobs[(self.jobs["status"] != "ok") | (self.jobs["dice"] < FAILING_DICE)]
        causes = failed["cause"].astype("string").fillna("").where(failed["status"] != "ok")
        figures = (
            _numbered(failed)
            .assign(cause=causes.fillna(f"Dice below {FAILING_DICE}"))
            .groupby(["model", "status", "cause"])
            .agg(
                **_TALLIES,
                **{
                    f"first_{key}": (key, "first") for key in ("case", "target", "strategy", "seed")
                },
            )
            .reset_index()
            .sort_values("jobs", ascending=False, kind="stable")
        )
        cells = [
            {
                "Status": row.status,
                "Cause": row.cause[:_LONGEST_CAUSE] + "…" * (len(row.cause) > _LONGEST_CAUSE),
                "First job": f"{self.study.roster.title(row.first_case, row.first_target)}, "
                f"{row.first_strategy}, seed {row.first_seed}",
                **self._tally_cells(row),
            }
            for row in _rows(figures.head(_MOST_CAUSES))
        ]
        method = f"{len(failed):,} of {len(self.jobs):,} jobs. A job with no valid mask scores 0."
        if len(figures) > _MOST_CAUSES:
            method += f" The {_MOST_CAUSES} commonest of {len(figures):,} causes are listed."
        return self._table("Jobs that failed or missed", method, cells, figures, 3)

    def _retries(self) -> Table:
        retried = self.study.retried
        jobs = retried[retried.fillna(0) > 0].reset_index()
        figures = (
            jobs[jobs["model"] == self.model]
            .groupby(["model", "case", "target"])
            .agg(
                jobs=("seed", "size"),
                **{f"first_{key}": (key, "first") for key in ("strategy", "seed")},
            )
            .reset_index()
            .sort_values("jobs", ascending=False, kind="stable")
        )
        noun = self.study.roster.noun
        cells = [
            {
                noun.capitalize(): self.study.roster.title(row.case, row.target),
                "First job": f"{row.first_strategy}, seed {row.first_seed}",
                "Jobs": f"{row.jobs:,}",
            }
            for row in _rows(figures.head(_MOST_CAUSES))
        ]
        method = "They keep their scores."
        if len(figures) > _MOST_CAUSES:
            method += f" The {_MOST_CAUSES} of {len(figures):,} {noun}s with the most are listed."
        return self._table("Jobs that succeeded on a retry", method, cells, figures, 2)

    def _tally_cells(self, row: Any) -> dict[str, str]:
        shown = COUNTS if self.study.roster.noun == "target" else ["cases"]
        return {what.capitalize(): f"{getattr(row, what):,}" for what in ["jobs", *shown]}

    def _fallbacks(self) -> Table:
        figures = (
            _numbered(self.jobs[self.jobs["fallback"].astype("string").fillna("") != ""])
            .groupby(["model", "fallback"])
            .agg(**_TALLIES)
            .reset_index()
        )
        cells = [{"Fallback": row.fallback} | self._tally_cells(row) for row in _rows(figures)]
        method = "In A>B, the target had no region A, so B was clicked in its place."
        return self._table("Empty regions", method, cells, figures)
