"""Keeps one model warm, and gets its answer to each prompt."""

import base64
import json
import threading
import time
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self
from uuid import uuid4

from clickvar.config import Config
from clickvar.hardware import Share
from clickvar.models.resolve import ResolvedModel
from clickvar.running.staging import StagedScan, empty_folder, make_folder, put_link, put_text
from clickvar.runtimes.base import Interrupted, Limits, Site
from clickvar.runtimes.sandbox import Sandbox, start_sandbox
from clickvar.store import Prediction
from clickvar_contract import Clicks, ClickvarError
from clickvar_contract.masks import Failure

_MAX_INTERRUPTIONS = 3
_CONTROL_TRIES = 3

Control = tuple[StagedScan, Clicks]
"""A job that the model is known to manage."""


class BrokenModel(ClickvarError):
    exit_status = 1


@dataclass(frozen=True)
class Terms:
    """What all workers of a run share. Without `memory_bytes` each has its share of its host."""

    run_id: str
    scratch: Path
    seconds: float
    start_seconds: float
    memory_bytes: int | None
    disk_bytes: int

    @classmethod
    def of(cls, config: Config, run_id: str, scratch: Path) -> Self:
        return cls(
            run_id, scratch, config.timeout, config.start_timeout, config.memory, config.disk
        )

    def weights_folder(self, model: ResolvedModel) -> Path:
        return self.scratch / "weights" / (model.weights.digest if model.weights else "none")

    def stage_weights(self, model: ResolvedModel) -> None:
        folder = self.weights_folder(model)
        if not folder.exists():
            make_folder(folder)
            if model.weights:
                model.weights.copy_to(folder)


class Worker:
    def __init__(self, terms: Terms, share: Share, batch_seconds: float = 0.5) -> None:
        self._batch_seconds = batch_seconds
        self.stop = threading.Event()
        self._terms = terms
        self._share = share
        self._folder = terms.scratch / uuid4().hex
        self._input = make_folder(self._folder / "input")
        self._staged: object = None
        self._sandbox: Sandbox | None = None
        self._identity = ""
        self._health = ""
        self._collect: dict[str, object] = {}

    def takes_background(self, model: ResolvedModel) -> bool:
        """What the model says of itself, which it can only once it has started."""
        self._started(model)
        with suppress(ValueError, AttributeError):  # the contract leaves the answer's body open
            return json.loads(self._health).get("takes_background") is True
        return False

    def predict(
        self,
        model: ResolvedModel,
        scan: StagedScan,
        prompts: list[Clicks],
        cold: bool = False,
        control: Control | None = None,
    ) -> list[Prediction]:
        """Answer at least the first prompt, and the next ones until it is time to commit."""
        if self._identity != model.identity:
            self.close()
        predictions: list[Prediction] = []
        deadline = time.monotonic() + self._batch_seconds
        for clicks in prompts:
            if cold:
                self.close()
            predictions.append(self._predict(model, scan, clicks))
            if control and not predictions[-1].mask:
                self._check_host(model, control)
            if model.cold and model.program.stays_up:
                self.close()
            if time.monotonic() > deadline:
                break
        return predictions

    def _check_host(self, model: ResolvedModel, control: Control) -> None:
        """A GPU that has died or is full fails every job, and that must not be scored."""
        for _ in range(_CONTROL_TRIES):
            if (answer := self._predict(model, *control)).mask:
                return
        raise ClickvarError(
            f"{model.name} now fails a job that it did before, so the host seems to be at fault; "
            f"run again to resume. {answer.status}: {answer.cause}"
        )

    def close(self) -> None:
        sandbox, self._sandbox = self._sandbox, None
        if sandbox:
            sandbox.close()

    def _stage(self, model: ResolvedModel, scan: StagedScan) -> None:
        mapping = model.spec.mapping
        if self._staged != (scan.id, mapping):
            self._staged = None
            empty_folder(self._input)
            put_link(self._input / mapping.scan / scan.path.name, scan.path)
            put_text(self._input / "inputs.json", json.dumps(mapping.inputs(scan.id)))
            make_folder((self._input / mapping.clicks).parent)
            self._staged = scan.id, mapping
            self._collect = {"mask": mapping.mask, "grid": asdict(scan.grid)}

    def _predict(self, model: ResolvedModel, scan: StagedScan, clicks: Clicks) -> Prediction:
        self._stage(model, scan)
        mapping = model.spec.mapping
        put_text(self._input / mapping.clicks, json.dumps(mapping.prompt(clicks, scan.grid)))
        failed_before, interruptions = False, 0
        while True:
            sandbox = self._sandbox or self._started(model)
            start = time.perf_counter()
            try:
                reply = sandbox.run(self._collect)
                return Prediction(clicks, "ok", reply["seconds"], base64.b64decode(reply["mask"]))
            except Failure as failure:
                seconds = time.perf_counter() - start
                self.close()
                if failed_before:
                    return Prediction(
                        clicks, failure.status, seconds, None, failure.cause, sandbox.log
                    )
                failed_before = True
            except Interrupted as error:
                self.close()
                interruptions += 1
                if interruptions == _MAX_INTERRUPTIONS:
                    raise ClickvarError(f"{model.name}: {error}; run again to resume") from error
            except BaseException:
                self.close()
                raise

    def _started(self, model: ResolvedModel) -> Sandbox:
        if self._sandbox and self._identity == model.identity:
            return self._sandbox
        self.close()
        model.check_unchanged()
        terms, share = self._terms, self._share
        mounts = {"/input": self._input, "/opt/ml/model": terms.weights_folder(model)}
        limits = Limits(
            terms.seconds,
            terms.memory_bytes or share.memory_bytes,
            terms.disk_bytes,
            share.threads,
            share.gpu if model.uses_gpu else None,
            terms.start_seconds,
        )
        site = Site(terms.run_id, self._folder / "root", mounts)
        self._sandbox, self._health = start_sandbox(
            model.name, model.program, site, limits, self.stop
        )
        self._identity = model.identity
        return self._sandbox
