"""Follows one model's jobs on one target, from the first prompt to the finished rows."""

from collections import Counter
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from clickvar.planning.plan import Cell
from clickvar.prompts.dialogue import Dialogue, dialogue, fallback
from clickvar.prompts.effort import effort_of
from clickvar.prompts.scene import Scene
from clickvar.running.overlap import agreement
from clickvar.running.predictor import Predictor
from clickvar.storage.rows import (
    TIMEOUT,
    CellRows,
    JobRow,
    Prediction,
    RoundRow,
    Scores,
    prompt_key,
)
from clickvar_contract import Prompt
from clickvar_contract.packed import unpack

HANGS_TO_GIVE_UP = 3


def job_name(cell: Cell, seed: int) -> str:
    return f"{cell.case.id}/{cell.target.name}/{cell.strategy.name}/{seed}"


class _Round(NamedTuple):
    id: int
    effort: int
    outcome: Prediction


@dataclass(eq=False)
class _Job:
    cell: Cell
    name: str
    dialogue: Dialogue
    rounds: list[_Round] = field(default_factory=list)


@dataclass(eq=False)
class Request:
    """A prompt without an answer, and the jobs that wait for it."""

    key: tuple[str, str]
    prompt: Prompt
    jobs: list[_Job]
    is_probe: bool = False

    @property
    def has_sequel(self) -> bool:
        return any(len(job.rounds) + 1 < job.cell.strategy.rounds for job in self.jobs)


@dataclass
class CaseHealth:
    """What a case's jobs have shown so far, whichever target they are of."""

    has_answered: bool = False
    hung_probes: int = 0  # of the prompts that were sent first because an earlier one hung
    hangs: dict[int, str] = field(default_factory=dict)  # the strategy of each prediction

    def note(self, id: int, strategy: str, prediction: Prediction) -> None:
        if prediction.status == TIMEOUT:
            self.hangs[id] = strategy
        else:
            self.has_answered = True

    @property
    def only_hangs(self) -> bool:
        return bool(self.hangs) and not self.has_answered

    @property
    def is_hopeless(self) -> bool:
        return self.only_hangs and 1 + self.hung_probes >= HANGS_TO_GIVE_UP


class TargetJobs:
    """A prompt that is in the store is not predicted again.

    That is all there is to resuming, to sharing equal prompts and to resuming between rounds.
    """

    def __init__(
        self,
        predictor: Predictor,
        scene: Scene,
        cells: dict[str, Cell],
        scoring: str,
        health: CaseHealth,
    ) -> None:
        """`cells` are by the keys of their rows, and `scoring` is the key of their scores."""
        first = next(iter(cells.values()))
        self.case, self.target = first.case, first.target
        self.to_predict: list[Request] = []
        self.to_score: list[int] = []
        self.answered_jobs = 0
        self.has_rounds = any(cell.strategy.rounds > 1 for cell in cells.values())
        self._predictor, self._store = predictor, predictor.bench.store
        self._scene, self._scoring, self._health = scene, scoring, health
        self._scored = self._store.scored(scoring)
        self._unscored: set[int] = set()
        self._waiting: dict[tuple[str, str], Request] = {}
        self._finished: list[CellRows] = []
        background = predictor.capabilities.takes_background
        self._jobs = {
            key: [
                _Job(cell, job_name(cell, seed), dialogue(scene, cell.strategy, seed, background))
                for seed in range(cell.seeds)
            ]
            for key, cell in cells.items()
        }
        for jobs in self._jobs.values():
            for job in jobs:
                self._advance(job, next(job.dialogue))
        self.needs_order = predictor.orders_prompts and len(self.to_predict) > 2
        self.needs_order &= not health.only_hangs
        self._react_to_hangs()

    @property
    def is_complete(self) -> bool:
        return not (self._waiting or self._unscored)

    def add_predictions(self, answers: list[tuple[Request, Prediction]]) -> None:
        self._commit(answers)
        self._health.hung_probes += sum(
            one.is_probe and got.status == TIMEOUT for one, got in answers
        )
        self._react_to_hangs()

    def add_scores(self, scores: dict[int, Scores]) -> None:
        self._store.add_scores(self._scoring, scores)
        self._scored |= scores.keys()
        self._unscored -= scores.keys()

    def finish_a_cell(self) -> bool:
        """Whether it was the last. Then all are stored, in one transaction."""
        key = next(iter(self._jobs))
        self._finished.append(self._rows(key, self._jobs.pop(key)))
        if not self._jobs:
            self._store.add_cells(self._finished)
        return not self._jobs

    def _commit(self, answers: list[tuple[Request, Prediction]]) -> None:
        ids = self._predictor.add(self.case, [(one.jobs[0].name, got) for one, got in answers])
        for id, (request, prediction) in zip(ids, answers, strict=True):
            for job in self._waiting.pop(request.key).jobs:
                self._advance(job, self._after(job, request.prompt, id, prediction))

    def _react_to_hangs(self) -> None:
        """Until the case has an answer, the likeliest prompts go first: if they hang, all do."""
        health = self._health
        if health.is_hopeless:
            cause = f"not tried, since the first {HANGS_TO_GIVE_UP} jobs of its case all timed out"
            requests, self.to_predict = self.to_predict, []
            self._commit(
                [(one, Prediction(one.prompt, TIMEOUT, 0, None, cause)) for one in requests]
            )
        elif health.only_hangs and self.to_predict:
            hangs = Counter(health.hangs.values())
            likeliest = min(
                self.to_predict,
                key=lambda one: (hangs[one.jobs[0].cell.strategy.name], len(one.prompt)),
            )
            likeliest.is_probe = True
            self.to_predict.remove(likeliest)
            self.to_predict.insert(0, likeliest)

    def _advance(self, job: _Job, prompt: Prompt | None) -> None:
        """Carry a job on until it ends, or needs a mask that is not there yet."""
        while prompt is not None:
            key = prompt_key(prompt), job.name if self._predictor.series.is_random else ""
            id = None if key in self._waiting else self._predictor.find(self.case, key[0], job.name)
            if id is None:
                if key not in self._waiting:
                    self._waiting[key] = Request(key, prompt, [])
                    place = 0 if prompt.packed_previous else len(self.to_predict)
                    self.to_predict.insert(place, self._waiting[key])
                self._waiting[key].jobs.append(job)
                return
            prompt = self._after(job, prompt, id, self._store.prediction(id))
        self.answered_jobs += 1

    def _after(self, job: _Job, prompt: Prompt, id: int, prediction: Prediction) -> Prompt | None:
        """Note a round, and return the next one's prompt."""
        self._health.note(id, job.cell.strategy.name, prediction)
        job.rounds.append(_Round(id, effort_of(prompt), replace(prediction, mask=None, log="")))
        if id not in self._scored and id not in self._unscored:
            self._unscored.add(id)
            self.to_score.append(id)
        if not prediction.mask or len(job.rounds) == job.cell.strategy.rounds:
            return None
        try:
            prompt = job.dialogue.send(unpack(prediction.mask, self.case.grid))
        except StopIteration:
            return None
        if self._predictor.capabilities.takes_previous:
            return replace(prompt, packed_previous=(prediction.mask, self.case.grid))
        return prompt

    def _rows(self, key: str, jobs: list[_Job]) -> CellRows:
        agreements = agreement([self._store.mask(job.rounds[-1].id) for job in jobs])
        used_instead = fallback(self._scene, jobs[0].cell.strategy)
        rows = CellRows(key, self._scoring, [], [])
        for seed, job in enumerate(jobs):
            id, _, last = job.rounds[-1]
            retries = [one.outcome.retries for one in job.rounds]
            rows.jobs.append(
                JobRow(
                    seed,
                    last.status,
                    round(last.seconds, 5),
                    agreements[seed],
                    len(last.prompt),
                    len(last.prompt.background_mm),
                    used_instead,
                    last.cause,
                    None if None in retries else sum(filter(None, retries)),
                    id,
                )
            )
            rows.rounds.extend(
                RoundRow(seed, number, one.effort, one.id)
                for number, one in enumerate(job.rounds, 1)
            )
        return rows
