"""Paired comparisons: between strategies, between models, and with the control.

Differences are taken on the targets that have both sides, and then averaged for each patient.
"""

from collections.abc import Iterator
from itertools import combinations, product
from typing import Any

import numpy as np
import pandas as pd

from clickvar.analysis.cases import COUNTS, OVERALL
from clickvar.analysis.intervals import difference_interval
from clickvar.analysis.patients import PLACE, counts_of, patient_values
from clickvar.analysis.significance import ALPHA, DECIMALS, holm, wilcoxon

BASELINE = "whole-1"
FEWEST_PATIENTS = 6  # with five, the signed-rank test cannot reach p < 0.05
TOO_FEW = "too few cases to tell"
METRICS = ("dice", "nsd")

MORE_CLICKS = "whole-5 − whole-1"
CENTER = "center-1 − whole-1"
REGION_GAP = "|center-1 − boundary-1| − |center-20 − boundary-20|"
PAST_FIVE = "whole-20 − whole-5"
FINDINGS = {
    MORE_CLICKS: "Five clicks beat one",
    CENTER: "One click does better in the center",
    REGION_GAP: "The region matters less with more clicks",
    PAST_FIVE: "Returns diminish past five clicks",
}
BEATS, LOSES, NOT_SHOWN = "beats the control", "worse than the control", "not shown"
_PAIRED = [*COUNTS, "difference", "low", "high", "p", "p_holm"]


def paired(differences: "pd.Series[float]") -> dict[str, Any]:
    """The mean difference with its interval and p-value. The index is `PLACE`."""
    both = differences.dropna()
    values = patient_values(both)
    low, high = difference_interval(values)
    mean = values.mean() if len(values) else np.nan
    test = {"p": wilcoxon(values), "p_holm": np.nan}
    return counts_of(both) | {"difference": mean, "low": low, "high": high} | test


def strategy_comparisons(targets: pd.DataFrame) -> pd.DataFrame:
    """For each model and metric, the paper's findings, then other strategies against `whole-1`.

    `family` is "planned" (Holm's correction within the model and metric), "interval" (no test)
    or "exploratory" (no correction). A contrast whose strategies were not run is left out.
    """
    rows = []
    for model, own in targets.groupby("model", sort=False):
        for metric in METRICS:
            scores = own.pivot(index=PLACE, columns="strategy", values=metric)
            scores = scores[own["strategy"].unique()]
            found = [*_planned(scores), *_past_five(scores), *_exploratory(scores)]
            rows += [{"model": model, "metric": metric, **row} for row in found]
    columns = ["model", "metric", "family", "contrast", *_PAIRED, "finding", "verdict"]
    return pd.DataFrame(rows, columns=columns)


def model_comparisons(targets: pd.DataFrame) -> pd.DataFrame:
    """`model` less `other` for each pair, from `with_overall` of the shared jobs.

    The pairs of "overall" are one family for each metric; single strategies are exploratory.
    """
    rows = []
    for strategy, part in targets.groupby("strategy", sort=False):
        by_metric = {
            name: part.pivot(index=PLACE, columns="model", values=name) for name in METRICS
        }
        best_first = mean_scores(by_metric["dice"]).sort_values(ascending=False).index
        for metric, scores in by_metric.items():
            family = [
                {"model": model, "other": other, **paired(scores[model] - scores[other])}
                for model, other in combinations(best_first, 2)
            ]
            if strategy == OVERALL:
                _correct(family)
            kind = "planned" if strategy == OVERALL else "exploratory"
            rows += [{"strategy": strategy, "metric": metric, "family": kind} | r for r in family]
    return pd.DataFrame(rows, columns=["strategy", "metric", "family", "model", "other", *_PAIRED])


def control_comparisons(targets: pd.DataFrame, controls: list[str]) -> pd.DataFrame:
    """Each other model's Dice less the control's, in each strategy that both have, uncorrected."""
    rows = []
    for strategy, part in targets[targets["strategy"] != OVERALL].groupby("strategy", sort=False):
        if not (present := part["model"][part["model"].isin(controls)].tolist()):
            continue
        scores = part.pivot(index=PLACE, columns="model", values="dice")
        means, control = mean_scores(scores), present[0]
        for model in scores.columns.difference(controls):
            row = _gain(scores[model] - scores[control])
            is_clear = row["p"] < ALPHA and row["agrees"] and row["low"] * row["high"] > 0
            verdict = NOT_SHOWN if not is_clear else BEATS if row["difference"] > 0 else LOSES
            row["verdict"] = verdict if row["patients"] >= FEWEST_PATIENTS else TOO_FEW
            names = {"model": model, "strategy": strategy, "control": control}
            rows.append(names | {"dice": means[model], "control_dice": means[control]} | row)
    columns = ["model", "strategy", "control", "dice", "control_dice", *_PAIRED[:-1], "verdict"]
    return pd.DataFrame(rows, columns=columns)


def mean_scores(scores: pd.DataFrame) -> "pd.Series[float]":
    """Each column's mean over patients. The index is `PLACE`."""
    return pd.Series(patient_values(scores).mean(axis=0), scores.columns)


def _correct(family: list[dict[str, Any]]) -> None:
    for row, adjusted in zip(family, holm([row["p"] for row in family]), strict=True):
        row["p_holm"] = adjusted


def _less(scores: pd.DataFrame, first: str, second: str) -> "pd.Series[float]":
    """Empty unless both strategies were run."""
    both = scores.reindex(columns=[first, second])
    return (both[first] - both[second]).dropna()


def _planned(scores: pd.DataFrame) -> Iterator[dict[str, Any]]:
    early, late = _less(scores, "center-1", "boundary-1"), _less(scores, "center-20", "boundary-20")
    tested = {
        MORE_CLICKS: _gain(_less(scores, "whole-5", BASELINE)),
        CENTER: _gain(_less(scores, "center-1", BASELINE)),
        REGION_GAP: _shrinkage(early, late),
    }
    family = {name: row for name, row in tested.items() if row["patients"]}
    _correct(list(family.values()))
    for name, row in family.items():
        clear, lead = row["p_holm"] < ALPHA and row["agrees"], row["difference"]
        yield row | _finding(name, "planned", row, clear and lead > 0, clear and lead < 0)


def _gain(differences: "pd.Series[float]") -> dict[str, Any]:
    """The test speaks for most patients and the mean for all, so a verdict needs them to agree."""
    row, values = paired(differences), pd.Series(patient_values(differences)).round(DECIMALS)
    return row | {"agrees": row["difference"] * values[values != 0].median() > 0}


def _shrinkage(early: "pd.Series[float]", late: "pd.Series[float]") -> dict[str, Any]:
    """The size of the mean of `early` less that of `late`, whatever their signs.

    |a| > |b| exactly when a − b and a + b have the same sign. So both are tested and the larger
    p-value counts, which is an intersection-union test. Each patient's own absolute gap would not
    do, since that also shrinks when there is merely less noise.
    """
    less, plus = _gain((early - late).dropna()), _gain((early + late).dropna())

    def shrinkage(difference: float, total: float) -> float:
        return (abs(total + difference) - abs(total - difference)) / 2

    corners = product((less["low"], less["high"]), (plus["low"], plus["high"]))
    ends = [shrinkage(*corner) for corner in corners]
    return less | {
        "difference": shrinkage(less["difference"], plus["difference"]),
        "low": min(ends),
        "high": max(ends),
        "p": max(less["p"], plus["p"]),
        "agrees": less["agrees"] and plus["agrees"],
    }


def _past_five(scores: pd.DataFrame) -> Iterator[dict[str, Any]]:
    scores = scores.reindex(columns=[BASELINE, "whole-5", "whole-20"]).dropna()
    if len(scores):
        row = paired(scores["whole-20"] - scores["whole-5"]) | {"p": np.nan}
        earlier = patient_values(scores["whole-5"] - scores[BASELINE]).mean()
        holds = earlier > 0 and row["high"] < earlier
        reversed_ = row["low"] > 0 and row["low"] > earlier
        yield row | _finding(PAST_FIVE, "interval", row, holds, reversed_)


def _finding(
    contrast: str, family: str, row: dict[str, Any], holds: bool, reversed_: bool
) -> dict[str, str]:
    verdict = "holds" if holds else "reversed" if reversed_ else NOT_SHOWN
    return {
        "family": family,
        "contrast": contrast,
        "finding": FINDINGS[contrast],
        "verdict": verdict if row["patients"] >= FEWEST_PATIENTS else TOO_FEW,
    }


def _exploratory(scores: pd.DataFrame) -> Iterator[dict[str, Any]]:
    if BASELINE in scores:
        for strategy in scores.columns.difference([BASELINE, "whole-5", "center-1"], sort=False):
            contrast = {"family": "exploratory", "contrast": f"{strategy} − {BASELINE}"}
            yield contrast | paired(scores[strategy] - scores[BASELINE])
