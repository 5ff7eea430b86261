"""Jobs that succeeded only after failed attempts. The gate shows them, and they do not fail it."""

from dataclasses import dataclass

import pandas as pd

from clickvar.gate.baseline import JOB_COLUMNS


@dataclass(frozen=True)
class RetriedJob:
    model: str
    strategy: str
    case: str
    seed: int
    retries: int


def retried_jobs(results: pd.DataFrame) -> list[RetriedJob]:
    """Most retries first. A run of format 1 did not count them, and gives none."""
    jobs = results.reindex(columns=[*JOB_COLUMNS, "status", "retries"])
    jobs = jobs[(jobs["status"] == "ok") & (jobs["retries"].fillna(0) > 0)]
    jobs = jobs.sort_values("retries", ascending=False, kind="stable")
    return [
        RetriedJob(model, strategy, case, int(seed), int(retries))
        for model, strategy, case, seed, _, retries in jobs.itertuples(index=False)
    ]
