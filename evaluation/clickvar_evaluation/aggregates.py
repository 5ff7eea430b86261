"""The `aggregates` of `metrics.json`, from which the platform's leaderboard takes its columns."""

import math
from collections import defaultdict
from statistics import fmean, stdev
from typing import Any

from clickvar_evaluation.measures import METRICS

FAILED_BELOW_DICE = 0.1

Result = dict[str, Any]


def aggregate(results: list[Result]) -> dict[str, Any]:
    """Means over all jobs and, where the jobs have strategies, how they vary over seeds."""
    figures: dict[str, Any] = {"jobs": len(results)}
    if not results:
        return figures
    figures |= _means(results)
    if "strategy" in results[0]:
        strategies = _grouped(results, "strategy")
        # The platform reads a dot as a step into an object.
        figures["strategies"] = {
            name.replace(".", "_"): _means(jobs) | _spread(list(_grouped(jobs, "image").values()))
            for name, jobs in strategies.items()
        }
        figures |= _spread(
            [case for jobs in strategies.values() for case in _grouped(jobs, "image").values()]
        )
    return figures


def _grouped(results: list[Result], key: str) -> dict[str, list[Result]]:
    groups = defaultdict(list)
    for result in results:
        groups[result[key]].append(result)
    return groups


def _means(results: list[Result]) -> dict[str, float]:
    metrics = [metric for metric in METRICS if metric in results[0]]
    means = {metric: fmean(result[metric] for result in results) for metric in metrics}
    return means | {"failure_rate": fmean(result["dice"] < FAILED_BELOW_DICE for result in results)}


def _spread(cases: list[list[Result]]) -> dict[str, float]:
    dice = [sorted(result["dice"] for result in seeds) for seeds in cases]
    worst = fmean(fmean(seeds[: math.ceil(len(seeds) / 10)]) for seeds in dice)
    spreads = [stdev(seeds) for seeds in dice if len(seeds) > 1]
    return {"worst_decile_dice": worst} | ({"within_case_sd": fmean(spreads)} if spreads else {})
