"""The `aggregates` of `metrics.json`, from which the platform's leaderboard takes its columns."""

import math
from collections import defaultdict
from statistics import fmean, stdev
from typing import Any

from clickvar_evaluation.measures import METRICS

FAILED_BELOW_DICE = 0.1

Result = dict[str, Any]
Figures = dict[str, float]


def aggregate(results: list[Result]) -> dict[str, Any]:
    """Means over all jobs or, where the jobs have strategies, over patients as in a report."""
    figures: dict[str, Any] = {"jobs": len(results)}
    if not results:
        return figures
    if "strategy" not in results[0]:
        return figures | _means(results)
    # The platform reads a dot as a step into an object.
    strategies = {
        name.replace(".", "_"): _over(jobs, ["patient", "case", "target"])
        for name, jobs in _grouped(results, "strategy").items()
    }
    return figures | _averaged(list(strategies.values())) | {"strategies": strategies}


def _over(jobs: list[Result], levels: list[str]) -> Figures:
    """A level that the jobs do not name is their image."""
    if levels:
        return _averaged([_over(part, levels[1:]) for part in _grouped(jobs, levels[0]).values()])
    dice = sorted(job["dice"] for job in jobs)
    figures = _means(jobs) | {"worst_decile_dice": fmean(dice[: math.ceil(len(dice) / 10)])}
    return figures | ({"within_case_sd": stdev(dice)} if len(dice) > 1 else {})


def _grouped(results: list[Result], key: str) -> dict[str, list[Result]]:
    groups = defaultdict(list)
    for result in results:
        groups[result.get(key) or result["image"]].append(result)
    return groups


def _means(results: list[Result]) -> Figures:
    metrics = [metric for metric in METRICS if metric in results[0]]
    means = {metric: fmean(result[metric] for result in results) for metric in metrics}
    return means | {"failure_rate": fmean(result["dice"] < FAILED_BELOW_DICE for result in results)}


def _averaged(parts: list[Figures]) -> Figures:
    names = dict.fromkeys(name for part in parts for name in part)
    return {name: fmean(part[name] for part in parts if name in part) for name in names}
