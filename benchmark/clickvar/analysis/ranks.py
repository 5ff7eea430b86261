"""Ranks of models, on the jobs that they all share."""

from collections.abc import Collection

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from clickvar.analysis.cases import OVERALL, per_case, with_overall
from clickvar.analysis.intervals import DEFAULT_METHOD, Method
from clickvar.analysis.significance import DECIMALS
from clickvar.analysis.summaries import over_cases
from clickvar_contract.errors import ClickvarError

RANKED_BY = ["dice", "nsd", "worst_decile_dice"]
RESAMPLES = 2000


def shared_jobs(results: pd.DataFrame) -> pd.DataFrame:
    """The rows whose case, strategy and seed every model has."""
    models = results.groupby(["case", "strategy", "seed"])["seed"].transform("size")
    shared = results[models == results["model"].nunique()]
    if shared.empty:
        raise ClickvarError("the models have no case, strategy and seed in common to be ranked on")
    return shared


def shared_cases(results: pd.DataFrame) -> pd.DataFrame:
    """The `per_case` rows of the shared jobs, after rows for the strategy "overall".

    That is each case's mean over the strategies that were run on every case. To fill in the
    others would make the cases look more alike than they are, and the intervals too narrow.
    """
    cases = per_case(shared_jobs(results))
    complete = cases[cases["strategy"].isin(complete_strategies(cases))]
    if complete.empty:
        raise ClickvarError("no strategy was run on every case, so there is no overall score")
    overall = with_overall(complete)
    return pd.concat([overall[overall["strategy"] == OVERALL], cases], ignore_index=True)


def complete_strategies(rows: pd.DataFrame) -> list[str]:
    """Those that have every case of `rows`."""
    cases = rows.groupby("strategy", sort=False)["case"].nunique()
    return list(cases.index[cases == rows["case"].nunique()])


def ranking(
    results: pd.DataFrame, unranked: Collection[str] = (), interval: Method = DEFAULT_METHOD
) -> pd.DataFrame:
    """One row for each model, for "overall" and then for each strategy, best first.

    Models in `unranked` come last, with their figures but no rank, and move no other model.
    """
    cases = shared_cases(results)
    parts = []
    for strategy, figures in over_cases(cases, interval).groupby("strategy", sort=False):
        ranked = cases[(cases["strategy"] == strategy) & ~cases["model"].isin(unranked)]
        part = figures.join(_rank_models(ranked), on="model")
        parts.append(part.sort_values(["rank", "dice", "model"], ascending=[True, False, True]))
    table = pd.concat(parts, ignore_index=True)
    first = ["strategy", "rank", "model", "rank_low", "rank_high", "mean_rank"]
    return table[[*first, *table.columns.difference(first, sort=False)]]


def _rank_models(cases: pd.DataFrame) -> pd.DataFrame:
    models, count = sorted(set(cases["model"])), cases["case"].nunique()
    table = pd.DataFrame(np.nan, models, ["rank", "rank_low", "rank_high", "mean_rank"])
    if models:
        ordered = cases.sort_values(["case", "model"])[RANKED_BY].to_numpy()
        figures = ordered.reshape(count, len(models), len(RANKED_BY))
        mean_ranks = _mean_ranks(figures.mean(axis=0))
        table["rank"], table["mean_rank"] = _places(mean_ranks), mean_ranks
    if count > 1:
        draws = np.random.default_rng(0).multinomial(count, [1 / count] * count, RESAMPLES)
        resampled = _places(_mean_ranks(np.tensordot(draws / count, figures, 1)))
        low, high = np.quantile(resampled, [0.025, 0.975], axis=0, method="inverted_cdf")
        table["rank_low"] = np.minimum(low, table["rank"])
        table["rank_high"] = np.maximum(high, table["rank"])
    return table.astype(dict.fromkeys(["rank", "rank_low", "rank_high"], "Int64"))


def _mean_ranks(figures: NDArray[np.float64]) -> NDArray[np.float64]:
    """From (..., model, figure) to (..., model)."""
    return np.asarray(_places(-np.swapaxes(figures, -1, -2)).mean(axis=-2))


def _places(values: NDArray[np.float64]) -> NDArray[np.int64]:
    """Ranks along the last axis, smallest first. Ties share the lowest: 1, 2, 2, 4."""
    ahead = values[..., None, :] < values[..., :, None] - 10.0**-DECIMALS
    return np.asarray(1 + ahead.sum(axis=-1))
