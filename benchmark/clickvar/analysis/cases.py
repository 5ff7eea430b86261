"""Each target's figures over its seeds, and their means for each case and each patient."""

from collections.abc import Sequence

import pandas as pd

from clickvar_evaluation.measures import METRICS

FAILING_DICE = 0.1
OVERALL = "overall"
CASE_KEYS = ["model", "strategy", "case"]
TARGET_KEYS = [*CASE_KEYS, "target"]
COUNTS = ["targets", "cases", "patients"]
_ABOUT_A_TARGET = ["case", "target", "patient", "structure", "target_mm3"]
_AVERAGED = [*METRICS, "agreement", "failure_rate", "clicks", "background_clicks", "seconds"]
_OF_THE_SEEDS = ["within_case_sd", "nsd_within_case_sd", "worst_decile_dice"]


def per_target(results: pd.DataFrame) -> pd.DataFrame:
    """One row for each model, strategy, case and target, in the order of `results`.

    Columns: `seeds`; the means over seeds `dice`, `nsd` and `failure_rate` (and any further metric,
    `agreement`, the clicks and `seconds`, where the results have them); `within_case_sd` and
    `nsd_within_case_sd`, which are NaN with one seed; and `worst_decile_dice`.
    """
    jobs = results.reset_index(drop=True)
    jobs["failure_rate"] = (jobs["status"] != "ok") | (jobs["dice"] < FAILING_DICE)
    row = jobs.groupby(TARGET_KEYS, sort=False).ngroup()
    dice = jobs["dice"].groupby(row)
    among_worst = dice.rank(method="first") <= -(-dice.transform("size") // 10)
    jobs["worst_decile_dice"] = jobs["dice"].where(among_worst)
    figures = jobs.groupby(row).agg(
        seeds=("seed", "size"),
        **{name: (name, "mean") for name in _AVERAGED if name in jobs},
        within_case_sd=("dice", "std"),
        nsd_within_case_sd=("nsd", "std"),
        worst_decile_dice=("worst_decile_dice", "mean"),
    )
    about = jobs.loc[~row.duplicated(), ["model", "strategy", *_present(_ABOUT_A_TARGET, jobs)]]
    return about.reset_index(drop=True).join(figures)


def case_means(targets: pd.DataFrame, apart: Sequence[str] = ()) -> pd.DataFrame:
    """The mean of each case's `per_target` rows. Rows that differ in `apart` stay apart."""
    return averaged(targets, ["model", "strategy", *apart, "case", "patient"], "targets")


def patient_means(targets: pd.DataFrame, apart: Sequence[str] = ()) -> pd.DataFrame:
    """The mean of each patient's `case_means`."""
    return averaged(case_means(targets, apart), ["model", "strategy", *apart, "patient"], "cases")


def averaged(rows: pd.DataFrame, keys: list[str], what: str) -> pd.DataFrame:
    """One row for each value of `keys`. `what` the rows are, one of `COUNTS`, is counted."""
    groups = rows.groupby(keys, sort=False)
    counts = groups[_present(COUNTS, rows)].sum()
    counts[what], counts["seeds"] = groups.size(), groups["seeds"].max()
    means = groups[_present(_AVERAGED + _OF_THE_SEEDS, rows)].mean()
    return pd.concat([counts, means], axis="columns").reset_index()


def overall(targets: pd.DataFrame) -> pd.DataFrame:
    """Rows for the strategy "overall": each target's mean over strategies, which all have it.

    A target with a single recording has no SD. It then counts as that strategy's mean, so that
    every strategy weighs the same.
    """
    figures = _present(_AVERAGED + _OF_THE_SEEDS, targets)
    means = targets.groupby(["model", "strategy"])[figures].transform("mean")
    # The order of the rows decides the last bit of pandas' means.
    order = targets.groupby(["model", "strategy"], sort=False).ngroup().argsort(kind="stable")
    filled = targets.fillna(means).iloc[order.to_numpy()]
    groups = filled.groupby(["model", "case", "target"], sort=False)
    about = _present(_ABOUT_A_TARGET[2:], targets)
    parts = groups[about].first(), groups["seeds"].max(), groups[figures].mean()
    return pd.concat(parts, axis="columns").reset_index().assign(strategy=OVERALL)[targets.columns]


def _present(columns: list[str], rows: pd.DataFrame) -> list[str]:
    return [column for column in columns if column in rows]
