"""Where to click: the fewest clicks that do about as well as the best strategy."""

from typing import Any

import pandas as pd

from clickvar.analysis.cases import FAILING_DICE, per_case
from clickvar.analysis.contrasts import FEWEST_CASES, TOO_FEW, paired
from clickvar.analysis.significance import DECIMALS
from clickvar.prompts.strategies import parse

DEFAULT_WITHIN = 0.01
NOTHING_WORKS = "no strategy works"
NO_CHOICE = "no strategies to choose between"
_COLUMNS = ["model", "recommendation", "strategy", "clicks", "dice", "best_strategy", "best_dice"]
_GAP = {"difference": "behind_best", "low": "behind_best_low", "high": "behind_best_high"}


def recommendations(results: pd.DataFrame, within: float = DEFAULT_WITHIN) -> pd.DataFrame:
    """One row a model. `recommendation` is a strategy, or the reason why there is none.

    `strategy` is what the rule picks even then. Of equally short strategies it is the better.
    """
    models = per_case(results).groupby("model", sort=False)
    rows = [{"model": model, **_recommend(cases, within)} for model, cases in models]
    return pd.DataFrame(rows, columns=[*_COLUMNS, *_GAP.values(), "cases"])


def _recommend(cases: pd.DataFrame, within: float) -> dict[str, Any]:
    scores = cases.pivot(index="case", columns="strategy", values="dice")
    names = cases["strategy"].unique().tolist()
    advisable = [name for name in names if is_advisable(name)]
    scores = _on_equal_cases(scores[advisable or names[:1]])
    means = scores.mean()
    best = str(means.idxmax())
    near = means[means >= means[best] - within - 10.0**-DECIMALS]
    pick = min(near.index, key=lambda name: (parse(name).effort or 0, -near[name]))
    reasons = {
        NOTHING_WORKS: means[best] < FAILING_DICE,
        TOO_FEW: len(scores) < FEWEST_CASES,
        NO_CHOICE: scores.shape[1] < 2,
    }
    gap = paired(scores[best] - scores[pick])
    return {
        "recommendation": next((reason for reason, given in reasons.items() if given), pick),
        "strategy": pick,
        "clicks": parse(pick).effort,
        "dice": means[pick],
        "best_strategy": best,
        "best_dice": means[best],
        **{column: gap[key] for key, column in _GAP.items()},
        "cases": len(scores),
    }


def _on_equal_cases(scores: pd.DataFrame) -> pd.DataFrame:
    """The cases that have every strategy or, if none has, those of the strategy with the most."""
    if len(complete := scores.dropna()):
        return complete
    return scores[scores[scores.count().idxmax()].notna()].dropna(axis="columns")


def is_advisable(name: str) -> bool:
    """Nobody can be told to repeat a recording, or to hold a click fixed across seeds."""
    strategy = parse(name)
    return not (strategy.is_recorded or strategy.hold)
