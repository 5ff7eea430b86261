"""The first jobs of a new model, which stop a broken one before it wastes hours."""

from collections.abc import Callable, Iterator
from functools import cache
from itertools import islice

from clickvar.console import say
from clickvar.models.resolve import ResolvedModel
from clickvar.running.cases import CheckedCase
from clickvar.running.plan import Plan
from clickvar.running.worker import BrokenModel
from clickvar.store import Prediction, Store, prompt_key
from clickvar_contract import Clicks

TRIAL_JOBS = 6


def try_out(
    model: ResolvedModel,
    takes_background: bool,
    plan: Plan,
    store: Store,
    predict: Callable[[CheckedCase, Clicks], Prediction],
) -> None:
    """Run jobs, each on another case, until one succeeds.

    If none does, nothing is stored, so that the same command tries again. A run with no more jobs
    than that is scored as it is.
    """
    prompts = _distinct_prompts(plan, takes_background)
    tried: list[tuple[CheckedCase, Prediction]] = []
    for case, clicks in islice(prompts, TRIAL_JOBS):
        known = store.prediction_ids(model.identity, case.scan.id, plan.limits).get(
            prompt_key(clicks)
        )
        tried.append((case, store.prediction(known) if known else predict(case, clicks)))
        if tried[-1][1].mask:
            break
    last = tried[-1][1]
    if not last.mask:
        details = f"The last: {last.status}: {last.cause}\nIts log ends:\n{last.log.rstrip()}"
        if next(prompts, None):
            raise BrokenModel(
                f"{model.name} failed each of its first {len(tried)} jobs, so the run stops. "
                + details
            )
        say(f"{model.name} failed every job. {details}")
    for case, prediction in tried:
        store.add_predictions(model.identity, case.scan.id, plan.limits, [prediction])


def _distinct_prompts(plan: Plan, takes_background: bool) -> Iterator[tuple[CheckedCase, Clicks]]:
    prompter = cache(plan.prompter)
    seen = set()
    for seed in range(plan.seeds):
        for strategy in plan.strategies:
            for case in plan.cases:
                if strategy.parts or seed < len(plan.recordings[case.id]):
                    clicks = next(prompter(case).dialogue(strategy, seed, takes_background))
                    if (key := (case.scan.id, prompt_key(clicks))) not in seen:
                        seen.add(key)
                        yield case, clicks
