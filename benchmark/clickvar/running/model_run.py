"""Brings one model's results up to date with the plan."""

from concurrent.futures import Executor
from dataclasses import dataclass

from clickvar.console import progress, say
from clickvar.digests import digest
from clickvar.manifest import Audit
from clickvar.models.resolve import ResolvedModel
from clickvar.running.audit import audit, late_jobs
from clickvar.running.cases import CheckedCase
from clickvar.running.casework import CaseWork
from clickvar.running.dispatcher import Dispatcher
from clickvar.running.evaluator import Evaluator
from clickvar.running.plan import Plan
from clickvar.running.pool import Pool
from clickvar.running.trial import try_out
from clickvar.running.worker import Control, Terms, Worker
from clickvar.store import Prediction, Store
from clickvar_contract import Clicks


@dataclass(frozen=True)
class ModelRun:
    model: ResolvedModel
    plan: Plan
    terms: Terms
    store: Store
    pool: Pool

    def takes_background(self) -> bool:
        if self.model.takes_background is not None:
            return self.model.takes_background
        key = f"takes-background/{self.model.identity}"
        if self.store.fact(key) is None:
            self.terms.stage_weights(self.model)
            answer = self.pool.submit(self._a_worker(), Worker.takes_background, self.model)
            self.store.set_fact(key, answer.result())
        return bool(self.store.fact(key))

    def complete(self, device: str, evaluator: Evaluator, scoring_thread: Executor) -> None:
        model, plan, store = self.model, self.plan, self.store
        if not self.devices():  # a new model is sure to have work, so both start at once
            scoring_thread.submit(evaluator.start)
        takes_background, stored = self.takes_background(), store.cell_keys()
        cells = {case: plan.cells(case, model.identity, takes_background) for case in plan.cases}
        missing = {
            case: new
            for case, wanted in cells.items()
            if (new := [cell for cell in wanted if cell.key not in stored])
        }
        if not missing:
            return
        store.set_fact(f"devices/{model.identity}", sorted({device, *self.devices()}))
        self.terms.stage_weights(model)
        scoring_thread.submit(evaluator.start)  # if it fails here, it does again when it is needed
        total = sum(cell.seeds for wanted in cells.values() for cell in wanted)
        done = total - sum(cell.seeds for new in missing.values() for cell in new)
        with progress() as bar:
            task = bar.add_task(model.name, total=total, completed=done)
            if not self._control():
                try_out(model, takes_background, plan, store, self._predict)
            cases = (
                CaseWork(plan, model, takes_background, *one, store) for one in missing.items()
            )
            dispatcher = Dispatcher(
                model, self._control(), cases, self.pool, evaluator, scoring_thread, store
            )
            dispatcher.run(lambda answered: bar.update(task, completed=done + answered))

    def audit(self, sample: int) -> Audit:
        if self.model.cold:
            return Audit(verdict="cold")
        identity, store = self.model.identity, self.store
        # What a model was caught at, it cannot shake off by another sample or with --audit 0.
        if caught := store.fact(f"stateful/{identity}"):
            return Audit.model_validate(caught)
        late = late_jobs(identity, self.plan.cases, store)
        key = f"audit/{digest(identity, sample, sorted(id for _, id in late))}"
        if store.fact(key) is None:
            if sample and late:
                say(f"{self.model.name}: repeating some late jobs after a fresh start")
                self.terms.stage_weights(self.model)
            jobs = ((case, store.prediction(id)) for case, id in late)
            found = audit(jobs, min(sample, (len(late) + 1) // 2), self._predict)
            store.set_fact(
                f"stateful/{identity}" if found.verdict == "stateful" else key, found.model_dump()
            )
            return found
        return Audit.model_validate(store.fact(key))

    def devices(self) -> list[str]:
        """Each on which it has been worked on, since a run may resume on another host."""
        return self.store.fact(f"devices/{self.model.identity}") or []

    def _control(self) -> Control | None:
        for case in self.plan.cases:
            if ids := self.store.successes(self.model.identity, case.scan.id):
                return case.staged(), self.store.prediction(ids[0]).clicks
        return None

    def _predict(self, case: CheckedCase, clicks: Clicks, cold: bool = False) -> Prediction:
        arguments = self.model, case.staged(), [clicks], cold
        return self.pool.submit(self._a_worker(), Worker.predict, *arguments).result()[0]

    def _a_worker(self) -> str:
        return next(iter(self.pool.shares()))
