"""The jobs of several runs as one table, in which each scan and label counts once."""

from collections.abc import Mapping

import pandas as pd

from clickvar.analysis.cases import CASE_KEYS
from clickvar.analysis.merging import Entry

ORIGIN = ["source", "case_in_run"]
"""The place of a job's run in its entry, and the id that its case has there."""


def every_job(entries: Mapping[str, Entry], case_names: Mapping[str, str]) -> pd.DataFrame:
    """The runs' results under the names of the report, with the columns of `ORIGIN`."""
    parts = []
    for name, entry in entries.items():
        for place, run in enumerate(entry.runs):
            rows = run.results()
            rows = rows[rows["model"] == entry.name_in_runs]
            retries = rows.reindex(columns=["retries"])["retries"].astype("Int64")
            parts.append(rows.assign(model=name, source=place, retries=retries))
    jobs = pd.concat(parts, join="inner", ignore_index=True)
    return jobs.assign(case=jobs["case"].map(case_names), case_in_run=jobs["case"])


def counted_jobs(jobs: pd.DataFrame) -> pd.DataFrame:
    """Of `every_job`, one set of seeds for each model, strategy and case.

    All seeds come from one run and one id, since `agreement` is measured among them.
    """
    first = _preferred_first(jobs).groupby(CASE_KEYS)[ORIGIN].transform("first").sort_index()
    return jobs[(jobs[ORIGIN] == first).all(axis="columns")].reset_index(drop=True)


def retried_jobs(jobs: pd.DataFrame) -> pd.DataFrame:
    """For each model: its `jobs`, those whose retries were `recorded`, and those `retried`.

    A retried job is one that succeeded, but not at once. It takes `every_job`, so that a run
    with no record of retries cannot hide those of a run that repeats its jobs.
    """
    jobs = jobs.assign(retried=(jobs["retries"] > 0).astype("Int64") * (jobs["status"] == "ok"))
    once = _preferred_first(jobs).groupby([*CASE_KEYS, "seed"])["retried"].first()  # skips NA
    models = once.groupby("model")
    return pd.DataFrame(
        {"jobs": models.size(), "recorded": models.count(), "retried": models.sum()}
    )


def _preferred_first(jobs: pd.DataFrame) -> pd.DataFrame:
    is_copy = jobs["case"] != jobs["case_in_run"]
    return jobs.assign(is_copy=is_copy).sort_values(["is_copy", *ORIGIN])
