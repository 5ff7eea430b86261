"""Hands masks to the warm evaluation container, from which every score comes."""

import base64
import json
import threading
from concurrent.futures import Future, ThreadPoolExecutor

import psutil

from clickvar.common.digests import digest
from clickvar.data.targets import Target
from clickvar.runtimes.base import Interrupted, Limits, Mounts, Program
from clickvar.runtimes.sandbox import Sandbox, start_sandbox
from clickvar.runtimes.scratch import Workspace
from clickvar.runtimes.staging import make_folder, open_to_containers, put_text
from clickvar.storage.rows import Scores
from clickvar_contract import ClickvarError
from clickvar_contract.masks import Failure
from clickvar_contract.platform import SCAN
from clickvar_evaluation.reference import REFERENCE_SUFFIX
from clickvar_evaluation.settings import Settings

_SECONDS_A_CALL = 3600
_TRIES = 3


class Evaluator:
    """It works on a thread of its own. `key` names how it scores."""

    def __init__(self, program: Program, workspace: Workspace, settings: Settings) -> None:
        self.program = program
        self.key = digest(program.code, settings.tolerance_mm, settings.metrics)
        self._metrics = settings.metrics
        self._stop = threading.Event()
        self._thread = ThreadPoolExecutor(1)
        folder = workspace.scratch / "evaluation"
        self._input = make_folder(folder / "input")
        self._truth = make_folder(folder / "ground_truth")
        settings.write(self._truth)
        open_to_containers(*self._truth.iterdir())
        shown = {"/input": self._input, "/opt/ml/input/data/ground_truth": self._truth}
        self._mounts = Mounts(workspace.run_id, folder / "root", shown)
        self._limits = Limits(_SECONDS_A_CALL, psutil.virtual_memory().total, 1 << 30, threads=1)
        self._sandbox: Sandbox | None = None

    def start_soon(self) -> None:
        """If it fails here, it does again when it is needed."""
        self._thread.submit(self._started)

    def submit(self, target: Target, masks: dict[int, bytes | None]) -> Future[dict[int, Scores]]:
        """Score packed masks by their ids; None stands for a failed job."""
        return self._thread.submit(self._score, target, masks)

    def close(self) -> None:
        self._stop.set()
        self._thread.shutdown(cancel_futures=True)
        self._close_sandbox()

    def _started(self) -> Sandbox:
        if not self._sandbox:
            self._sandbox, _ = start_sandbox(
                "the evaluation", self.program, self._mounts, self._limits, self._stop
            )
        return self._sandbox

    def _score(self, target: Target, masks: dict[int, bytes | None]) -> dict[int, Scores]:
        label = self._truth / f"{target.digest}{REFERENCE_SUFFIX}"
        if not label.exists():
            put_text(label, target.reference.to_json())
        jobs = [
            {
                "pk": str(id),
                "status": "Succeeded" if packed else "Failed",
                "inputs": [SCAN.entry(target.digest)],
                "packed_mask": base64.b64encode(packed or b"").decode(),
            }
            for id, packed in masks.items()
        ]
        put_text(self._input / "predictions.json", json.dumps(jobs))
        return self._evaluate()

    def _close_sandbox(self) -> None:
        sandbox, self._sandbox = self._sandbox, None
        if sandbox:
            sandbox.close()

    def _evaluate(self) -> dict[int, Scores]:
        for tries_left in reversed(range(_TRIES)):
            try:
                reply = self._started().run({"file": "metrics.json"})
                break
            except (Failure, Interrupted) as error:
                self._close_sandbox()
                if not tries_left:
                    raise ClickvarError(f"the evaluation failed: {error}") from error
        results = json.loads(base64.b64decode(reply["file"]))["results"]
        return {int(one["pk"]): {name: one[name] for name in self._metrics} for one in results}
