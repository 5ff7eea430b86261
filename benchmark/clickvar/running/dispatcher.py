"""Keeps the workers and the evaluation busy. Only the thread that runs it touches the store."""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass
from functools import partial
from typing import Any

from clickvar.planning.cases import CheckedCase
from clickvar.running.jobs import Request, TargetJobs
from clickvar.running.predictor import Predictor
from clickvar.storage.rows import Scores
from clickvar.workers.evaluator import Evaluator
from clickvar.workers.worker import Answers, ControlJob, Worker

_MAX_BATCH = 400

Commit = Callable[[], None]


@dataclass(frozen=True, eq=False)
class CaseQueue:
    """The targets of a case that are still to be opened."""

    case: CheckedCase
    targets: Iterator[TargetJobs]


class Dispatcher:
    """Runs one model. A worker keeps its case, and helps with another only when none is left."""

    def __init__(
        self,
        predictor: Predictor,
        control: ControlJob | None,
        cases: list[CaseQueue],
        evaluator: Evaluator,
    ) -> None:
        self._predictor, self._bench = predictor, predictor.bench
        self._control, self._evaluator = control, evaluator
        self._untouched = deque(cases)
        self._begun: dict[str, CaseQueue] = {}
        self._open: list[TargetJobs] = []
        self._last_of: dict[str, TargetJobs] = {}
        self._busy: set[str] = set()
        self._is_scoring = False
        self._running: dict[Future[Any], Callable[[Any], Commit]] = {}
        self._closed_jobs = 0

    def run(self, show_answered: Callable[[int], None]) -> None:
        while self._open or self._begun or self._untouched:
            self._hand_out()
            patience = 0 if any(jobs.is_complete for jobs in self._open) else 5
            done, _ = wait(self._running, patience, FIRST_COMPLETED)
            commits = [self._running.pop(future)(future.result()) for future in done]
            self._keep_busy()
            for commit in commits:
                commit()
            self._hand_out()
            self._close_complete()
            self._open_ahead()
            show_answered(self._closed_jobs + sum(jobs.answered_jobs for jobs in self._open))

    def _close_complete(self) -> None:
        """Comparing a target's masks takes long, so it gives way to whoever needs more work."""
        for jobs in [jobs for jobs in self._open if jobs.is_complete]:
            while not jobs.finish_a_cell():
                if any(future.done() for future in self._running):
                    return
            self._open.remove(jobs)
            self._closed_jobs += jobs.answered_jobs

    def _keep_busy(self) -> None:
        """Before the commits, so that no worker waits for the disk.

        None leaves a target whose commits may bring a next round.
        """
        workers = self._bench.pool.hardware()
        for name, own in list(self._last_of.items()):
            if name in workers and name not in self._busy:
                stays = own.to_predict or own.has_rounds
                jobs = own if stays else self._jobs_for(name, len(workers))
                if jobs and jobs.to_predict:
                    self._send(name, jobs)

    def _open_ahead(self) -> None:
        """A lone worker's next prompts are made while it works on its last."""
        if len(self._bench.pool.hardware()) == 1 and self._busy:
            self._jobs_for(min(self._busy), 1)

    def _hand_out(self) -> None:
        workers = self._bench.pool.hardware()
        for name in [name for name in workers if name not in self._busy]:
            if jobs := self._jobs_for(name, len(workers)):
                self._send(name, jobs)
        jobs = next((jobs for jobs in self._open if jobs.to_score), None)
        if jobs and not self._is_scoring:
            masks = {id: self._bench.store.mask(id) for id in jobs.to_score[:_MAX_BATCH]}
            del jobs.to_score[:_MAX_BATCH]
            self._is_scoring = True
            self._running[self._evaluator.submit(jobs.target, masks)] = partial(self._scored, jobs)

    def _send(self, name: str, jobs: TargetJobs) -> None:
        # Once no case is left to begin, leave something for the workers that fall idle.
        sharers = 1 if self._untouched else len(self._bench.pool.hardware())
        count = min(-(-len(jobs.to_predict) // sharers), _MAX_BATCH)
        if self._predictor.capabilities.takes_previous:
            # Such a model may keep a session, so a job's next round is to come straight after.
            places = (n for n, one in enumerate(jobs.to_predict[:count], 1) if one.has_sequel)
            count = next(places, count)
        requests = jobs.to_predict[: None if jobs.needs_order else count]
        del jobs.to_predict[: len(requests)]
        self._last_of[name] = jobs
        self._busy.add(name)
        arguments = name, jobs, requests
        scan, prompts = (
            self._bench.scans.hold(jobs.case, self._predictor.channels(jobs.case)),
            [one.prompt for one in requests],
        )
        if jobs.needs_order:
            ordering = self._predictor.submit(name, Worker.order, scan, prompts)
            self._running[ordering] = partial(self._ordered, *arguments)
        else:
            future = self._predictor.submit(
                name, Worker.predict, scan, prompts, False, self._control
            )
            self._running[future] = partial(self._predicted, *arguments)
        waiting = [one.case for one in self._open if one.to_predict and one.case is not jobs.case]
        if len(self._bench.pool.hardware()) == 1 and waiting:
            self._bench.scans.prefetch(waiting[0])
        elif self._untouched:
            self._bench.scans.prefetch(self._untouched[0].case)

    def _jobs_for(self, name: str, workers: int) -> TargetJobs | None:
        """The worker's own case goes first, then one that nobody is on, then any."""
        own = self._last_of[name].case.id if name in self._last_of else None
        taken = {self._last_of[other].case.id for other in self._busy}
        for suits in (own.__eq__ if own else lambda _: False), lambda case: case not in taken:
            for jobs in self._open:
                if jobs.to_predict and suits(jobs.case.id):
                    return jobs
            for case in [case for case in self._begun if suits(case)]:
                if opened := self._open_next(case, workers):
                    return opened
        while self._untouched and len(self._open) <= 2 * workers:
            queue = self._untouched.popleft()
            self._begun[queue.case.id] = queue
            if opened := self._open_next(queue.case.id, workers):
                return opened
        for case in [] if self._untouched else list(self._begun):
            if opened := self._open_next(case, workers):
                return opened
        waiting = [jobs for jobs in self._open if jobs.to_predict]
        return max(waiting, key=lambda jobs: len(jobs.to_predict), default=None)

    def _open_next(self, case: str, workers: int) -> TargetJobs | None:
        """Open the case's targets until one needs the model. Few are open, to bound the memory."""
        while len(self._open) <= 2 * workers:
            opened = next(self._begun[case].targets, None)
            if opened is None:
                del self._begun[case]
                break
            self._open.append(opened)
            if opened.to_predict:
                return opened
        return None

    def _ordered(
        self, name: str, jobs: TargetJobs, requests: list[Request], order: list[int]
    ) -> Commit:
        self._free(name, jobs)
        jobs.to_predict[:0], jobs.needs_order = [requests[place] for place in order], False
        return lambda: None

    def _predicted(
        self, name: str, jobs: TargetJobs, requests: list[Request], answers: Answers
    ) -> Commit:
        self._free(name, jobs)
        self._predictor.note_loaded(answers.loaded)
        jobs.to_predict[:0] = requests[len(answers.predictions) :]
        commit = partial(
            jobs.add_predictions, list(zip(requests, answers.predictions, strict=False))
        )
        is_in_session = self._predictor.capabilities.takes_previous and requests[-1].has_sequel
        if answers.predictions[-1].mask and not is_in_session:
            return commit
        commit()  # it may change what is to be sent next
        return lambda: None

    def _scored(self, jobs: TargetJobs, scores: dict[int, Scores]) -> Commit:
        self._is_scoring = False
        return partial(jobs.add_scores, scores)

    def _free(self, name: str, jobs: TargetJobs) -> None:
        self._busy.remove(name)
        self._bench.scans.release(jobs.case)
