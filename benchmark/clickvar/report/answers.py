"""The page's first screen: how to prompt, how good a model then is, and how much it varies."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from clickvar.analysis.cases import FAILING_DICE
from clickvar.analysis.contrasts import BASELINE, FEWEST_PATIENTS, TOO_FEW
from clickvar.analysis.intervals import METHOD_NAMES
from clickvar.analysis.recommendation import (
    NO_CHOICE,
    NOTHING_AFFORDABLE_WORKS,
    NOTHING_WORKS,
    TOO_COSTLY,
    is_advisable,
)
from clickvar.analysis.study import Study
from clickvar.common import wording
from clickvar.common.counting import counted
from clickvar.prompts.strategies import parse


@dataclass(frozen=True)
class Statement:
    headline: str
    detail: str


@dataclass(frozen=True)
class Answer:
    strategy: str
    where: Statement
    quality: Statement
    spread: Statement


def question(study: Study) -> str:
    return "Where to click" if study.is_clicks else "How to prompt"


def advised(study: Study) -> list[str]:
    """Nobody needs advice on using the control, unless it stands alone."""
    return [model for model in study.models if model not in study.controls] or study.models


def in_words(name: str) -> str:
    strategy = parse(name)
    words = ", then ".join(step.in_words() for step in strategy.steps)
    if strategy.hold:
        words += f", with the {strategy.hold.removeprefix('hold-')} step the same at every seed"
    if strategy.jitter_mm is not None:
        words += f", with {strategy.jitter_mm:g} mm of hand jitter"
    return words + ", drawn exactly" * strategy.is_exact


def answer(study: Study, model: str) -> Answer:
    advice: Any = study.recommendations.set_index("model").loc[model]
    summary = study.summary[study.summary["model"] == model].set_index("strategy")
    row: Any = summary.loc[advice.strategy]
    quality = "Overlap with the label (Dice), where 1 is perfect"
    if row.patients > 1:
        quality += f"; 95% CI {row.dice_low:.2f} to {row.dice_high:.2f} by {study.interval_name}"
    quality += "."
    spread = f"SD of Dice when one {study.roster.noun} is prompted anew."
    targets = study.covered[model, advice.strategy]
    if advice.strategy != BASELINE and study.covered.get((model, BASELINE)) == targets:
        baseline: Any = summary.loc[BASELINE]
        quality += f" With one click anywhere: {baseline.dice:.2f}."
        if pd.notna(baseline.within_case_sd):
            spread += f" With one click anywhere: ± {baseline.within_case_sd:.3f}."
    against = study.control_comparisons.set_index(["model", "strategy"])
    if (model, advice.strategy) in against.index:
        pair: Any = against.loc[(model, advice.strategy), :]
        quality += f" The control, which never sees the image, gets {pair.control_dice:.2f}"
        if pair.targets < len(targets):
            shared = counted(pair.targets, f"shared {study.roster.noun}")
            quality += f" on {shared}, where this model gets {pair.dice:.2f}"
        quality += "."
    if row.failure_rate:
        quality += f" {wording.percent(row.failure_rate)} of tries fail."
    return Answer(
        advice.strategy,
        _where(study, model, advice),
        Statement(f"{row.dice:.2f}", quality),
        Statement("Not measured", "It takes at least two seeds.")
        if pd.isna(row.within_case_sd)
        else Statement(f"± {row.within_case_sd:.3f}", spread),
    )


def _where(study: Study, model: str, advice: Any) -> Statement:
    words = in_words(advice.strategy)
    reasons = {
        NOTHING_WORKS: f"Each has a mean Dice below {FAILING_DICE}.",
        TOO_FEW: f"Advice takes at least {FEWEST_PATIENTS} patients; this has {advice.patients}.",
        NO_CHOICE: "Run more of them for advice.",
        TOO_COSTLY: f"Each takes an effort above {study.effort}; raise --effort for advice.",
        NOTHING_AFFORDABLE_WORKS: _with_more(study, model, advice),
    }
    if reason := reasons.get(advice.recommendation):
        return Statement(advice.recommendation.capitalize(), f"{reason} Shown here: {words}.")
    least = "fewest clicks" if study.is_clicks else f"least effort ({advice.effort:g})"
    most = counted(study.effort, "click") if study.is_clicks else f"effort {study.effort}"
    detail = f"The {least} within {study.within:g} Dice of the best strategy of up to {most}."
    dice = study.comparisons[study.comparisons["metric"] == "dice"].set_index(["model", "contrast"])
    if (key := (model, f"{advice.strategy} − {BASELINE}")) in dice.index:
        gain: Any = dice.iloc[dice.index.tolist().index(key)]
        low, high = wording.signed(gain.low), wording.signed(gain.high)
        detail += f" Gain over one click anywhere: {wording.signed(gain.difference)}"
        detail += f" (95% CI {low} to {high} by {METHOD_NAMES['t']})"
        detail += "." if gain.low > 0 else ", which may be chance."
    return Statement(words[0].upper() + words[1:], f"{detail} {_with_more(study, model, advice)}")


def _with_more(study: Study, model: str, advice: Any) -> str:
    """One sentence on what more effort would buy."""
    if (parse(advice.best_strategy).effort or 0) > (advice.effort or 0):
        gain = wording.signed(advice.behind_best)
        low, high = map(wording.signed, (advice.behind_best_low, advice.behind_best_high))
        return (
            f"More effort would buy {gain} Dice (95% CI {low} to {high}), "
            f"with {in_words(advice.best_strategy)}."
        )
    tried = filter(is_advisable, study.summary.loc[study.summary["model"] == model, "strategy"])
    if any((parse(name).effort or 0) > (advice.effort or 0) for name in tried):
        return "More effort bought nothing in the strategies tried."
    return "No strategy with more effort was tried."
