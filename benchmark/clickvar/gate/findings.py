"""The gate's four rules: margin and test, one target's collapse, newly failed jobs, and limits."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from clickvar.analysis.cases import OVERALL
from clickvar.common.suggestions import did_you_mean
from clickvar.gate.collapses import collapse_p
from clickvar.gate.pairing import BrokenJob, Paired
from clickvar.gate.sign_flips import ROUNDING, regression_p, smallest_p
from clickvar.gate.thresholds import CASE_DICE, FIGURES, WORSE, Thresholds
from clickvar_contract import ClickvarError

Outcome = Literal["pass", "inconclusive", "fail"]
_DICE = list(FIGURES).index("dice")


@dataclass(frozen=True)
class Move:
    case: str
    baseline: float
    run: float
    target: str | None = None


@dataclass(frozen=True)
class Finding:
    """One check. "inconclusive" is worse by more than the margin, but perhaps by chance.

    `bound` is the rule's margin or limit. `cases` are the targets beyond it, worst first.
    The rule "status" counts the jobs that were ok and now fail, and lists them in `jobs`.
    """

    rule: Literal["margin", "case", "status", "limit"]
    model: str
    strategy: str
    metric: str
    outcome: Outcome
    baseline: float
    run: float
    bound: float
    p: float | None
    cases: list[Move]
    jobs: list[BrokenJob] = field(default_factory=list)


def judge(paired: Paired, thresholds: Thresholds) -> list[Finding]:
    patients = len({place.patient for place in paired.targets})
    for noun, count in {"patients": patients, "seeds": paired.falls.shape[-1]}.items():
        if thresholds.alpha < (least := smallest_p(count)):
            raise ClickvarError(
                f"too small to tell: alpha is {thresholds.alpha:g}, and {count} {noun} "
                f"give no p below {least:.2g}"
            )
    return [
        *_margins(paired, thresholds),
        *_collapses(paired, thresholds),
        *_statuses(paired),
        *_limits(paired, thresholds),
    ]


def _margins(paired: Paired, thresholds: Thresholds) -> Iterator[Finding]:
    patients = paired.by_patient(paired.before), paired.by_patient(paired.after)
    before, after = (side.mean(axis=0) for side in patients)
    margins, p = thresholds.margins_at(before), regression_p(*patients, thresholds)
    is_beyond = (after - before) * WORSE > margins + ROUNDING
    worsening = (paired.after - paired.before) * WORSE
    excess = worsening - thresholds.margins_at(paired.before) - ROUNDING
    for group, figure in np.ndindex(before.shape):
        at = group, figure
        outcome: Outcome = "fail" if p[at] <= thresholds.alpha else "inconclusive"
        yield Finding(
            "margin",
            *paired.groups[group],
            metric=list(FIGURES)[figure],
            outcome=outcome if is_beyond[at] else "pass",
            baseline=before[at],
            run=after[at],
            bound=float(margins[at]),
            p=float(p[at]) if is_beyond[at] else None,
            cases=_moves(paired, at, np.where(excess > 0, worsening, 0)[:, *at].tolist()),
        )


def _collapses(paired: Paired, thresholds: Thresholds) -> Iterator[Finding]:
    """The figures are those of the target that fell most, among those that fail if any does."""
    margin = thresholds.margin(CASE_DICE)
    all_p = collapse_p(paired.falls, margin)
    for group, (model, strategy) in enumerate(paired.groups):
        falls, p = paired.falls[:, group].mean(axis=-1), all_p[:, group]
        is_beyond, fails = ~np.isnan(p), p <= thresholds.alpha
        worst = int(np.where(fails | ~fails.any(), falls, -np.inf).argmax())
        yield Finding(
            "case",
            model,
            strategy,
            metric="dice",
            outcome="fail" if fails.any() else "inconclusive" if is_beyond.any() else "pass",
            baseline=paired.before[worst, group, _DICE],
            run=paired.after[worst, group, _DICE],
            bound=margin,
            p=float(p[worst]) if is_beyond[worst] else None,
            cases=_moves(paired, (group, _DICE), (falls * is_beyond).tolist()),
        )


def _statuses(paired: Paired) -> Iterator[Finding]:
    if paired.broken is None:
        return
    for model in dict(paired.groups):
        jobs = [job for job in paired.broken if job.model == model]
        counts = Counter((job.case, job.target) for job in jobs)
        yield Finding(
            "status",
            model,
            OVERALL,
            metric="newly_failed_jobs",
            outcome="fail" if jobs else "pass",
            baseline=0,
            run=len(jobs),
            bound=0,
            p=None,
            cases=[Move(case, 0, count, target) for (case, target), count in counts.most_common()],
            jobs=jobs,
        )


def _limits(paired: Paired, thresholds: Thresholds) -> Iterator[Finding]:
    for key, limit in thresholds.limits.items():
        strategy, _, metric = key.rpartition(":")
        strategy, figure = strategy or OVERALL, list(FIGURES).index(metric)
        groups = [group for group, (_, name) in enumerate(paired.groups) if name == strategy]
        if not groups:
            hint = did_you_mean(strategy, (name for _, name in paired.groups))
            raise ClickvarError(f"the limit {key} names no strategy of the baseline{hint}")
        for group in groups:
            before, after = paired.before[:, group, figure], paired.after[:, group, figure]
            excess = (after - limit) * WORSE[figure] - ROUNDING
            yield Finding(
                "limit",
                *paired.groups[group],
                metric=metric,
                outcome="fail" if paired.by_patient(excess).mean() > 0 else "pass",
                baseline=paired.by_patient(before).mean(),
                run=paired.by_patient(after).mean(),
                bound=limit,
                p=None,
                cases=_moves(paired, (group, figure), excess.tolist()),
            )


def _moves(paired: Paired, at: tuple[int, int], harm: list[float]) -> list[Move]:
    """The targets whose `harm` is positive, worst first."""
    harmed = sorted((i for i in range(len(harm)) if harm[i] > 0), key=lambda i: -harm[i])
    places, before, after = paired.targets, paired.before[:, *at], paired.after[:, *at]
    return [Move(places[i].case, before[i], after[i], places[i].target) for i in harmed]
