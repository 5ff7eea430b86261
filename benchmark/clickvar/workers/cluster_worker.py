"""What runs inside a Dask worker's process."""

import asyncio
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import distributed
import psutil

from clickvar.config.protocol import JobLimits
from clickvar.runtimes import engine
from clickvar.runtimes.base import RuntimeName
from clickvar.runtimes.hardware import Gpu, WorkerHardware, cpu_has_bfloat16, visible_gpus
from clickvar.runtimes.scratch import Workspace
from clickvar.runtimes.sources import installation_digest
from clickvar.workers.worker import Worker
from clickvar_contract import ClickvarError

_BATCH_SECONDS = 5  # long beside the trip through the scheduler, for which a worker stands idle


@dataclass(frozen=True)
class Host:
    sources: str
    gpus: list[Gpu]
    memory_bytes: int
    cpu_has_bfloat16: bool


@dataclass(frozen=True)
class Call:
    """One opaque argument, so that Dask does not search the prompts for tasks."""

    token: str
    method: Callable[..., Any]
    arguments: tuple[Any, ...]


@dataclass(frozen=True)
class _Seat:
    workspace: Workspace
    worker: Worker
    lock: threading.Lock = field(default_factory=threading.Lock)


# By the coordinator's token and the worker's address; several workers may share a process.
_seats: dict[tuple[str, str], _Seat] = {}


def inspect(workspace: Workspace, wants_gpu: bool | None) -> Host:
    if not workspace.scratch.is_dir():
        raise ClickvarError(
            f"it cannot see {workspace.scratch.parent}, which must be on shared storage"
        )
    gpus = [] if wants_gpu is False else visible_gpus()
    memory_bytes = psutil.virtual_memory().total
    return Host(installation_digest(), gpus, memory_bytes, cpu_has_bfloat16())


def enrol(
    token: str,
    workspace: Workspace,
    limits: JobLimits,
    hardware: WorkerHardware,
    dask_worker: distributed.Worker,
) -> None:
    _seats[token, dask_worker.address] = _Seat(
        workspace, Worker(workspace, limits, hardware, _BATCH_SECONDS)
    )


def answer(call: Call) -> Any:
    seat = _seats.get((call.token, distributed.get_worker().address))
    if seat is None:  # a lost batch came to a worker that has only just joined, or has no GPU
        time.sleep(0.5)
        raise distributed.Reschedule
    with seat.lock:
        return call.method(seat.worker, *call.arguments)


async def dismiss(workspace: Workspace, runtime: RuntimeName) -> None:
    """End whatever this process, or a dead one on its host, keeps warm for the run's folder."""
    await asyncio.to_thread(_dismiss, workspace, runtime)


def _dismiss(workspace: Workspace, runtime: RuntimeName) -> None:
    for key, seat in list(_seats.items()):
        if seat.workspace.scratch == workspace.scratch and _seats.pop(key, None) is seat:
            seat.worker.stop.set()
            with seat.lock:
                seat.worker.close()
    if runtime == "docker":
        engine.remove_leftovers(workspace.run_id)
