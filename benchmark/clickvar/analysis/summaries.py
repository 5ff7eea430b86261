"""The protocol's figures for each model and strategy."""

import pandas as pd

from clickvar.analysis.cases import per_case
from clickvar.analysis.intervals import DEFAULT_METHOD, Method, score_interval

_KEYS = ["model", "strategy"]


def over_cases(cases: pd.DataFrame, interval: Method = DEFAULT_METHOD) -> pd.DataFrame:
    """The mean of each `per_case` figure, with intervals for Dice and NSD."""
    groups = cases.drop(columns="case").groupby(_KEYS, sort=False)
    table = groups.mean()
    table["seeds"] = groups["seeds"].max().astype(int)
    table.insert(0, "cases", groups.size())
    for metric in ("dice", "nsd"):
        ends = (score_interval(scores, interval) for _, scores in groups[metric])
        low, high = zip(*ends, strict=True)
        after = table.columns.tolist().index(metric) + 1
        table.insert(after, f"{metric}_high", list(high))
        table.insert(after, f"{metric}_low", list(low))
    return table.reset_index()


def summary(results: pd.DataFrame, interval: Method = DEFAULT_METHOD) -> pd.DataFrame:
    """One row for each model and strategy. `dice_sd` and `nsd_sd` are the paper's SDs."""
    seeds = results.groupby([*_KEYS, "seed"])
    means, cases = seeds[["dice", "nsd"]].mean(), seeds.size()
    # Some cases may have more recordings than others. The mean of a seed that lacks a case
    # would differ for that reason alone.
    whole = cases == cases.groupby(_KEYS).transform("max")
    spread = means[whole].groupby(_KEYS).std().add_suffix("_sd")
    return over_cases(per_case(results), interval).join(spread, on=_KEYS)
