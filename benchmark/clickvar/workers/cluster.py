"""The workers of a Dask cluster. They only predict; scoring and the store stay with the caller."""

import threading
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import Any, TypeVar
from uuid import uuid4

from distributed import Client

from clickvar.common.console import say
from clickvar.config.protocol import JobLimits
from clickvar.runtimes.base import RuntimeName
from clickvar.runtimes.hardware import WorkerHardware
from clickvar.runtimes.scratch import Workspace
from clickvar.runtimes.sources import installation_digest
from clickvar.workers.cluster_worker import Call, answer, dismiss, enrol, inspect
from clickvar_contract import ClickvarError

T = TypeVar("T")

_REFRESH_SECONDS = 1
_GPU_RESOURCE = "GPU"


class ClusterPool:
    """Workers may join and leave at any time. Dask runs a lost batch again elsewhere."""

    def __init__(
        self,
        address: str,
        workspace: Workspace,
        limits: JobLimits,
        runtime: RuntimeName,
        device: str,
    ) -> None:
        try:
            self._client = Client(address, set_as_default=False)
        except (OSError, ValueError, TypeError, RuntimeError) as error:
            raise ClickvarError(f"cannot reach the Dask scheduler {address}: {error}") from error
        self._workspace, self._limits = workspace, limits
        self._runtime = runtime
        self._wants_gpu = {"cpu": False, "cuda": True}.get(device)
        self._sources = installation_digest()
        self._token = uuid4().hex
        self._workers: dict[str, WorkerHardware] = {}
        self._resources: dict[str, int] = {}
        self._fault: Exception | None = None
        self._closing = threading.Event()
        self._refresher = threading.Thread(target=self._keep_fresh, daemon=True)
        try:
            self._dismiss()  # what a killed coordinator left
        except BaseException:
            self._client.close()
            raise
        self._refresher.start()

    def hardware(self) -> dict[str, WorkerHardware]:
        waited = 0
        while not (workers := self._workers) and not self._fault:
            time.sleep(0.1)
            if (waited := waited + 1) == 50:
                say(f"Waiting for a Dask worker{' with a GPU' if self._wants_gpu else ''}")
        if self._fault:
            raise ClickvarError(f"Dask: {self._fault}; run again to resume") from self._fault
        return workers

    def submit(self, name: str, method: Callable[..., T], *arguments: Any) -> Future[T]:
        task = self._client.submit(
            answer,
            Call(self._token, method, arguments),
            key=f"clickvar-{uuid4().hex}",
            workers=[name],
            allow_other_workers=True,
            resources=self._resources,
        )
        future: Future[T] = Future()

        def settle(done: Any) -> None:
            try:
                future.set_result(done.result())
            except ClickvarError as error:
                future.set_exception(error)
            except BaseException as error:
                future.set_exception(ClickvarError(f"Dask: {error!r}; run again to resume"))

        task.add_done_callback(settle)
        return future

    def close(self) -> None:
        self._closing.set()
        self._refresher.join()
        with self._client, suppress(OSError, ClickvarError):
            if not self._fault:
                self._dismiss()

    def _dismiss(self) -> None:
        self._client.run(dismiss, self._workspace, self._runtime, on_error="ignore")

    def _keep_fresh(self) -> None:
        try:
            self._refresh()
            while not self._closing.wait(_REFRESH_SECONDS):
                self._refresh()
        except Exception as error:
            self._fault = error

    def _refresh(self) -> None:
        assert self._client.scheduler
        live = self._client.sync(self._client.scheduler.identity, n_workers=-1)["workers"]
        workers = {name: hardware for name, hardware in self._workers.items() if name in live}
        hosts = self._on(live.keys() - workers.keys(), inspect, self._workspace, self._wants_gpu)
        if hosts and self._wants_gpu is None:
            self._wants_gpu = any(host.gpus for host in hosts.values())
        for name, host in hosts.items():
            if host.sources != self._sources:
                raise ClickvarError(f"the worker {name} has another version of clickvar")
            if self._wants_gpu and not host.gpus:
                continue
            taken = Counter(hardware.gpu for hardware in workers.values())
            gpu = min(host.gpus, key=taken.__getitem__) if self._wants_gpu else None
            memory_bytes = live[name]["memory_limit"] or host.memory_bytes
            hardware = WorkerHardware(
                live[name]["nthreads"], memory_bytes, gpu, host.cpu_has_bfloat16
            )
            if self._on({name}, enrol, self._token, self._workspace, self._limits, hardware):
                workers[name] = hardware
        if workers and all(_GPU_RESOURCE in live[name]["resources"] for name in workers):
            self._resources = {_GPU_RESOURCE: 1} if self._wants_gpu else {}
        self._workers = workers

    def _on(self, names: set[str], function: Callable[..., Any], *arguments: Any) -> dict[str, Any]:
        """Run on these workers. One that has died meanwhile is left out."""
        if not names:
            return {}
        answers = self._client.run(function, *arguments, workers=list(names), on_error="return")
        for name, one in answers.items():
            if isinstance(one, Exception) and not isinstance(one, OSError):
                raise ClickvarError(f"the worker {name} cannot join: {one}")
        return {name: one for name, one in answers.items() if not isinstance(one, Exception)}
