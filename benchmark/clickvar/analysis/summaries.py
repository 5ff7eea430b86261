"""The protocol's figures for each model and strategy."""

from collections.abc import Sequence

import pandas as pd

from clickvar.analysis.cases import averaged, patient_means
from clickvar.analysis.intervals import DEFAULT_METHOD, Method, score_interval

_KEYS = ["model", "strategy"]


def over_patients(
    patients: pd.DataFrame, interval: Method = DEFAULT_METHOD, apart: Sequence[str] = ()
) -> pd.DataFrame:
    """The mean of each figure of `patient_means`, with intervals for Dice and NSD."""
    keys = [*_KEYS, *apart]
    table = averaged(patients, keys, "patients")
    groups = patients.groupby(patients.groupby(keys, sort=False).ngroup()).indices.values()
    for metric in ("dice", "nsd"):
        scores = patients[metric].to_numpy()
        low, high = zip(*(score_interval(scores[rows], interval) for rows in groups), strict=True)
        after = table.columns.tolist().index(metric) + 1
        table.insert(after, f"{metric}_high", list(high))
        table.insert(after, f"{metric}_low", list(low))
    return table


def summary(
    results: pd.DataFrame, targets: pd.DataFrame, interval: Method = DEFAULT_METHOD
) -> pd.DataFrame:
    """One row for each model and strategy. `dice_sd` and `nsd_sd` are the paper's SDs.

    `targets` is `per_target` of `results`.
    """
    seed = [*_KEYS, "seed"]
    cases = results.groupby([*seed, "patient", "case"], sort=False)
    patients = cases[["dice", "nsd"]].mean().groupby([*seed, "patient"], sort=False).mean()
    means, jobs = patients.groupby(seed).mean(), cases.size().groupby(seed).sum()
    # Some targets may have more recordings than others. The mean of a seed that lacks a target
    # would differ for that reason alone.
    whole = jobs == jobs.groupby(_KEYS).transform("max")
    spread = means[whole].sort_index().groupby(_KEYS).std().add_suffix("_sd")
    return over_patients(patient_means(targets), interval).join(spread, on=_KEYS)
