"""One model's way to the workers, and to its predictions in the store."""

from collections.abc import Callable, Iterable
from concurrent.futures import Future
from dataclasses import asdict, dataclass, field, replace
from typing import Any, TypeVar

from clickvar.common.console import say
from clickvar.common.digests import digest
from clickvar.models.footprint import Footprint
from clickvar.models.resolve import ResolvedModel
from clickvar.planning.cases import CheckedCase
from clickvar.planning.scans import StagedScans
from clickvar.runtimes.scratch import Workspace
from clickvar.storage.rows import Prediction, Series
from clickvar.storage.store import Store
from clickvar.workers.pool import Pool
from clickvar.workers.worker import ControlJob, Worker
from clickvar_contract import ClickvarError, Prompt
from clickvar_contract.capabilities import Capabilities

T = TypeVar("T")


@dataclass(frozen=True)
class Bench:
    """What all models of a run work with. `limits` is a digest of what a job may use.

    `model_files` are those of the run's `.py` models.
    """

    workspace: Workspace
    store: Store
    scans: StagedScans
    pool: Pool
    limits: str
    model_files: set[str]


@dataclass
class Predictor:
    """Call `begin` first."""

    model: ResolvedModel
    bench: Bench
    capabilities: Capabilities = field(init=False)
    series: Series = field(init=False)
    _at_start: Footprint = field(default_factory=Footprint)
    _scan_keys: dict[str, str] = field(default_factory=dict)

    def begin(self, fresh: bool) -> None:
        """Learn what the model takes, and choose the stored predictions that are still its own."""
        model, store = self.model, self.bench.store
        key = f"capabilities/{model.identity}"
        if model.file or store.fact(key) is None:
            claimed, self._at_start = self.submit(
                self._a_worker(), Worker.introduce, bool(model.file)
            ).result()
            if store.fact(key) != asdict(claimed):
                store.set_fact(key, asdict(claimed))
        self.capabilities = model.capabilities(Capabilities.from_claims(store.fact(key)))
        found = self._current_series()
        if found and not fresh:
            self.series = replace(found, file=self._file)
            if self.series != found:
                store.put_series(self.series)
            self.note_loaded([self._at_start])
        else:
            self.start_afresh(found.changes if found else 0)

    def start_afresh(self, changes: int) -> None:
        store, identity = self.bench.store, self.model.identity
        key = digest(identity, len(store.series(identity)))
        self.series = Series(key, identity, self._at_start, changes, file=self._file)
        store.put_series(self.series)

    def retire(self) -> None:
        """No later command reuses the predictions made so far."""
        self.series.is_retired = True
        self.bench.store.put_series(self.series)

    def note_random(self) -> None:
        self.series.is_random = True
        self.bench.store.put_series(self.series)

    def note_loaded(self, footprints: Iterable[Footprint]) -> None:
        """Before the predictions that were made with them are stored."""
        footprints, known = list(footprints), self.series.footprint
        known |= Footprint(written=set().union(*(one.written for one in footprints)))
        for one in footprints:
            if names := known.differences(one) & (known | one).read:
                raise self.changed_meanwhile(min(names))
            known |= one
        if known != self.series.footprint:
            self.series.footprint = known
            self.bench.store.put_series(self.series)

    def changed_meanwhile(self, name: str) -> ClickvarError:
        return ClickvarError(
            f"{name}, which {self.model.name} loads, changed during the run; run again"
        )

    @property
    def orders_prompts(self) -> bool:
        return self.capabilities.orders_prompts and not self.model.cold

    @property
    def code_identity(self) -> str:
        """Of the model's code, weights and options, and of the files that it loads."""
        if not self.model.file:
            return self.model.identity
        return digest(self.model.identity, self.series.footprint.digest())

    def identity(self, case: CheckedCase) -> str:
        """Covers all that is known to decide a mask, and no name. Any case tells the channels."""
        further = [self.series.changes, self.named_channels(case)]
        return digest(self.code_identity, *further) if any(further) else self.code_identity

    def channels(self, case: CheckedCase) -> dict[str, str]:
        """The case's name for each of those that the model gets."""
        return case.channels_for(self.capabilities.channels, self.model.contract.usual_channels)

    def named_channels(self, case: CheckedCase) -> list[str]:
        """Those that it gets, where there was a choice."""
        return list(self.channels(case).values()) if case.has_several_channels else []

    def scan_key(self, case: CheckedCase) -> str:
        """Names what the model sees of the case."""
        if case.id not in self._scan_keys:
            seen = [(name, case.channels[own].digest) for name, own in self.channels(case).items()]
            self._scan_keys[case.id] = seen[0][1] if len(seen) == 1 else digest(seen)
        return self._scan_keys[case.id]

    def submit(self, worker: str, method: Callable[..., T], *arguments: Any) -> Future[T]:
        self.model.stage_weights(self.bench.workspace)
        return self.bench.pool.submit(worker, method, self.model, *arguments)

    def predict(
        self,
        case: CheckedCase,
        prompt: Prompt,
        cold: bool = False,
        control: ControlJob | None = None,
    ) -> Prediction:
        """One prediction, which is not stored."""
        with self.bench.scans.holding(case, self.channels(case)) as scan:
            arguments = scan, [prompt], cold, control
            answers = self.submit(self._a_worker(), Worker.predict, *arguments).result()
        self.note_loaded(answers.loaded)
        return answers.predictions[0]

    def find(self, case: CheckedCase, prompt_key: str, job: str) -> int | None:
        """The stored answer. Only a random model's jobs each have their own."""
        series, own = self.series.key, job if self.series.is_random else None
        return self.bench.store.find_prediction(
            series, self.scan_key(case), self.bench.limits, prompt_key, own
        )

    def add(self, case: CheckedCase, by_job: list[tuple[str, Prediction]]) -> list[int]:
        return self.bench.store.add_predictions(
            self.series.key, self.scan_key(case), self.bench.limits, by_job
        )

    def masks_of(self, case: CheckedCase) -> list[int]:
        return self.bench.store.prediction_ids(self.series.key, self.scan_key(case))

    def failures_of(self, case: CheckedCase) -> list[int]:
        return self.bench.store.prediction_ids(
            self.series.key, self.scan_key(case), self.bench.limits
        )

    @property
    def _file(self) -> str:
        return str(self.model.file or "")

    def _current_series(self) -> Series | None:
        """The newest one that was made with the files that the model would load now.

        Not that of another model in the run: its file may be equal, and what it will load may not.
        """
        file, changed = self.model.file, []
        for series in self.bench.store.series(self.model.identity):
            if series.file in self.bench.model_files - {self._file}:
                continue
            if not (file and (change := series.footprint.change(self._at_start, file.parent))):
                return None if series.is_retired else series
            changed.append(change)
        if changed:
            say(f"{self.model.name} starts afresh, since {changed[0]} has changed")
        return None

    def _a_worker(self) -> str:
        return next(iter(self.bench.pool.hardware()))
