"""The first jobs of a new model, which stop a broken one before it wastes hours."""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from clickvar.planning.cases import CheckedCase
from clickvar.planning.plan import Plan
from clickvar.prompts.dialogue import opening
from clickvar.running.jobs import job_name
from clickvar.running.predictor import Predictor
from clickvar.storage.rows import Prediction, prompt_key
from clickvar.workers.worker import BrokenModel, ControlJob
from clickvar_contract import Prompt

TRIAL_JOBS = 6


class _Opening(NamedTuple):
    case: CheckedCase
    job: str
    prompt: Prompt


def try_out(predictor: Predictor, plan: Plan) -> Prediction | None:
    """Run jobs, each on another case, until one succeeds.

    If none does, a larger run stops here. A run with no more jobs than that gets its rows, and the
    last failure is returned. Either way, the same command tries again.
    """
    openings = _distinct_openings(plan, predictor.capabilities.takes_background)
    failed: list[tuple[_Opening, Prediction]] = []
    for one in islice(openings, TRIAL_JOBS):
        answer = predictor.predict(one.case, one.prompt)
        if answer.mask:
            predictor.add(one.case, [(one.job, answer)])
            with predictor.bench.scans.holding(one.case, predictor.channels(one.case)) as scan:
                _try_again(predictor, failed, ControlJob(scan, one.prompt))
            return None
        failed.append((one, answer))
    if next(openings, None):
        raise BrokenModel(
            f"{predictor.model.name} failed each of its first {len(failed)} jobs, so the run "
            f"stops. {last_failure(answer)}"
        )
    predictor.retire()
    for one, answer in failed:
        predictor.add(one.case, [(one.job, answer)])
    return answer


def last_failure(answer: Prediction) -> str:
    return f"The last: {answer.status}: {answer.cause}\nIts log ends:\n{answer.log.rstrip()}"


def _try_again(
    predictor: Predictor, failed: list[tuple[_Opening, Prediction]], control: ControlJob
) -> None:
    """Only now can a failure be told from an outage."""
    for one, before in failed:
        answer = predictor.predict(one.case, one.prompt, control=control)
        retries = (before.retries or 0) + 1 + (answer.retries or 0)
        answer = replace(answer, retries=retries, log=answer.log or before.log)
        predictor.add(one.case, [(one.job, answer)])


def _distinct_openings(plan: Plan, background: bool) -> Iterator[_Opening]:
    """The cases take turns."""

    def of_case(case: CheckedCase) -> Iterator[_Opening]:
        scene = lru_cache(1)(lambda place: plan.scene(case, case.targets[place]))
        for seed in range(plan.protocol.seeds):
            for place, target in enumerate(case.targets):
                for cell in plan.cells(case, target):
                    if seed < cell.seeds:
                        prompt = opening(scene(place), cell.strategy, seed, background)
                        yield _Opening(case, job_name(cell, seed), prompt)

    seen, queues = set(), [of_case(case) for case in plan.cases]
    while queues:
        if one := next(queue := queues.pop(0), None):
            queues.append(queue)
            if (key := (one.case.folder_name, prompt_key(one.prompt))) not in seen:
                seen.add(key)
                yield one
