"""Jobs that succeeded only after failed attempts. The gate shows them, and they do not fail it."""

from dataclasses import dataclass

import pandas as pd

from clickvar.gate.baseline import JOB_COLUMNS, Baseline


@dataclass(frozen=True)
class RetriedJob:
    model: str
    strategy: str
    case: str
    seed: int
    retries: int
    target: str | None = None


def retried_jobs(results: pd.DataFrame, run: Baseline) -> list[RetriedJob]:
    """Most retries first. A run of format 1 did not count them, and gives none."""
    jobs = results.reindex(columns=[*JOB_COLUMNS, "status", "retries"])
    jobs = jobs[(jobs["status"] == "ok") & (jobs["retries"].fillna(0) > 0)]
    jobs = jobs.sort_values("retries", ascending=False, kind="stable")
    return [
        RetriedJob(model, strategy, case, int(seed), int(retries), run.needed(target))
        for model, strategy, case, target, seed, _, retries in jobs.itertuples(index=False)
    ]
