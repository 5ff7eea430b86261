"""Whether a run's jobs are the baseline's jobs, and the figures of both, case by case."""

from dataclasses import dataclass

import pandas as pd

from clickvar.analysis.cases import CASE_KEYS, OVERALL, per_case, with_overall
from clickvar.gate.baseline import JOB_COLUMNS, Baseline
from clickvar.gate.thresholds import FIGURES, Floats
from clickvar_contract import ClickvarError
from clickvar_contract.wording import listed

Group = tuple[str, str]
"""A model, and a strategy or "overall"."""


@dataclass(frozen=True)
class BrokenJob:
    """It was ok in the baseline, and has this `status` in the run."""

    model: str
    strategy: str
    case: str
    seed: int
    status: str


@dataclass(frozen=True)
class Paired:
    """`before` and `after` have the axes (case, group, figure).

    `falls` is the baseline's Dice less the run's, with the axes (case, group, seed). `broken` is
    None if the baseline has no status.
    """

    cases: list[str]
    groups: list[Group]
    before: Floats
    after: Floats
    falls: Floats
    broken: list[BrokenJob] | None


def pair(baseline: Baseline, run: Baseline) -> Paired:
    """On the baseline's jobs, all of which the run must have. Models take the run's names."""
    if reason := _disagreement(baseline, run):
        raise ClickvarError(f"the run cannot be compared with the baseline: {reason}")
    names = _names_in_run(baseline, run)
    before = baseline.jobs()
    before["model"] = before["model"].map(names)
    after = before[JOB_COLUMNS].merge(run.jobs())
    strategies = [OVERALL, *baseline.strategies]
    groups = [(model, strategy) for model in names.values() for strategy in strategies]
    cases = list(baseline.cases)
    return Paired(
        cases,
        groups,
        figures(before, cases, groups),
        figures(after, cases, groups),
        _dice(before, cases, groups) - _dice(after, cases, groups),
        _broken(before, after) if baseline.has_status else None,
    )


def figures(jobs: pd.DataFrame, cases: list[str], groups: list[Group]) -> Floats:
    # A failed job has a Dice of 0, which counts as a failure whatever its status.
    table = with_overall(per_case(jobs.assign(status="ok"))).set_index(CASE_KEYS)
    rows = pd.MultiIndex.from_tuples([(*group, case) for case in cases for group in groups])
    chosen = table.loc[rows, list(FIGURES)]
    return chosen.to_numpy(float).reshape(len(cases), len(groups), len(FIGURES))


def _dice(jobs: pd.DataFrame, cases: list[str], groups: list[Group]) -> Floats:
    """With the axes (case, group, seed). "overall" is a seed's mean over the strategies."""
    both = pd.concat([jobs, jobs.assign(strategy=OVERALL)])
    table = both.pivot_table("dice", index=CASE_KEYS, columns="seed", aggfunc="mean")
    rows = pd.MultiIndex.from_tuples([(*group, case) for case in cases for group in groups])
    return table.loc[rows].to_numpy(float).reshape(len(cases), len(groups), -1)


def _broken(before: pd.DataFrame, after: pd.DataFrame) -> list[BrokenJob]:
    was_ok = before.loc[before["status"] == "ok", JOB_COLUMNS]
    jobs = was_ok.merge(after[after["status"] != "ok"])[[*JOB_COLUMNS, "status"]]
    return [BrokenJob(*job) for job in jobs.itertuples(index=False)]


def differences(baseline: Baseline, run: Baseline) -> list[str]:
    """What a reader of the verdict should know, though it does not prevent the comparison."""
    notes, names = [], _names_in_run(baseline, run)
    if not baseline.has_status:
        notes.append(
            "The baseline has format 1, which keeps no job's status, so the check for jobs that "
            "now fail is skipped. `clickvar check --update` writes format 2."
        )
    for old, new in names.items():
        if old != new:
            notes.append(f"{new} is compared with the baseline's {old}.")
        for setting in ("precision", "device", "weights"):
            was, now = (getattr(m, setting) for m in (baseline.models[old], run.models[new]))
            if was != now:
                notes.append(f"{new} has {setting} {now}; the baseline has {was}.")
    extras = {
        "models": [name for name in run.models if name not in names.values()],
        "strategies": [name for name in run.strategies if name not in baseline.strategies],
        "cases": [name for name in run.cases if name not in baseline.cases],
        "seeds": list(map(str, range(baseline.seeds, run.seeds))),
    }
    return notes + [
        f"Not gated, because the baseline lacks them: the {kind} {listed(extra)}."
        for kind, extra in extras.items()
        if extra
    ]


def _names_in_run(baseline: Baseline, run: Baseline) -> dict[str, str]:
    """Lone models are paired whatever their names, since an image's tag changes with each build."""
    alone = len(baseline.models) == len(run.models) == 1
    return dict(zip(baseline.models, run.models if alone else baseline.models, strict=True))


def _disagreement(baseline: Baseline, run: Baseline) -> str | None:
    if not baseline.cases.keys() & run.cases.keys():
        return f"other data: {run.data} has none of the baseline's cases, from {baseline.data}"
    if difference := run.conditions.difference(baseline.conditions, "the baseline"):
        return difference
    missing = {
        "models": [
            name for name in _names_in_run(baseline, run).values() if name not in run.models
        ],
        "strategies": [name for name in baseline.strategies if name not in run.strategies],
        "cases": [name for name in baseline.cases if name not in run.cases],
        "seeds": list(map(str, range(run.seeds, baseline.seeds))),
    }
    for kind, names in missing.items():
        if names:
            return f"jobs are missing: it lacks the {kind} {listed(names)}"
    return None
