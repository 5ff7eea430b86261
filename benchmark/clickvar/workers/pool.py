"""The workers of one host, each on a thread of its own."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from typing import Any, Protocol, TypeVar

from clickvar.config.protocol import JobLimits
from clickvar.runtimes.hardware import WorkerHardware
from clickvar.runtimes.scratch import Workspace
from clickvar.workers.worker import Worker

T = TypeVar("T")


class Pool(Protocol):
    def hardware(self) -> dict[str, WorkerHardware]:
        """Each worker that can take work now, by name. Never empty."""

    def submit(self, name: str, method: Callable[..., T], *arguments: Any) -> Future[T]:
        """Call a method of `Worker` on that worker."""

    def close(self) -> None: ...


class HostPool:
    def __init__(
        self, workspace: Workspace, limits: JobLimits, workers: list[WorkerHardware]
    ) -> None:
        self._hardware = {str(number): one for number, one in enumerate(workers)}
        self._workers = {
            name: Worker(workspace, limits, one) for name, one in self._hardware.items()
        }
        self._threads = {name: ThreadPoolExecutor(1) for name in self._hardware}

    def hardware(self) -> dict[str, WorkerHardware]:
        return self._hardware

    def submit(self, name: str, method: Callable[..., T], *arguments: Any) -> Future[T]:
        return self._threads[name].submit(method, self._workers[name], *arguments)

    def close(self) -> None:
        with ExitStack() as stack:
            for name, worker in self._workers.items():
                worker.stop.set()
                stack.callback(self._threads[name].shutdown)
                stack.callback(self.submit(name, Worker.close).result)
