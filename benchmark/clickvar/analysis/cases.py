"""Each case's figures over its seeds, on which every other statistic is built."""

import pandas as pd

from clickvar_evaluation.measures import METRICS

FAILING_DICE = 0.1
OVERALL = "overall"
CASE_KEYS = ["model", "strategy", "case"]
_AVERAGED = [*METRICS, "agreement", "failure_rate"]
_COSTS = ["clicks", "background_clicks", "seconds"]


def per_case(results: pd.DataFrame) -> pd.DataFrame:
    """One row for each model, strategy and case, in the order of `results`.

    Columns: `seeds`; the means over seeds `dice`, `nsd` and `failure_rate` (and any further metric,
    `agreement`, the clicks and `seconds`, where the results have them); `within_case_sd` and
    `nsd_within_case_sd`, which are NaN with one seed; and `worst_decile_dice`.
    """
    jobs = results.reset_index(drop=True)
    jobs["failure_rate"] = (jobs["status"] != "ok") | (jobs["dice"] < FAILING_DICE)
    seeds = jobs.groupby(CASE_KEYS, sort=False)
    among_worst = seeds["dice"].rank(method="first") <= -(-seeds["dice"].transform("size") // 10)
    jobs["worst_decile_dice"] = jobs["dice"].where(among_worst)
    return (
        jobs.groupby(CASE_KEYS, sort=False)
        .agg(
            seeds=("seed", "size"),
            **{name: (name, "mean") for name in _AVERAGED + _COSTS if name in jobs},
            within_case_sd=("dice", "std"),
            nsd_within_case_sd=("nsd", "std"),
            worst_decile_dice=("worst_decile_dice", "mean"),
        )
        .reset_index()
    )


def with_overall(cases: pd.DataFrame) -> pd.DataFrame:
    """`per_case` rows, after rows for the strategy "overall": each case's mean over strategies.

    Recorded clicks may cover only some cases. The others then count as that strategy's mean, so
    that every strategy weighs the same.
    """
    figures = cases.columns.difference(CASE_KEYS, sort=False).tolist()
    every = cases[["model", "strategy"]].drop_duplicates()
    every = every.merge(cases[["model", "case"]].drop_duplicates()).merge(cases, how="left")
    means = every.groupby(["model", "strategy"])[figures].transform("mean")
    every[figures] = every[figures].fillna(means)
    overall = every.groupby(["model", "case"], sort=False)[figures].mean()
    overall["seeds"] = cases.groupby(["model", "case"])["seeds"].max()
    return pd.concat([overall.reset_index().assign(strategy=OVERALL), cases], ignore_index=True)
