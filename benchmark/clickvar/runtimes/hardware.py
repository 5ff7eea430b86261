"""What this host has, found without importing torch."""

import os
import platform
import shutil
import subprocess
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import psutil

from clickvar_contract import ClickvarError


@dataclass(frozen=True)
class Gpu:
    id: str
    name: str
    has_bfloat16: bool


@dataclass(frozen=True)
class WorkerHardware:
    """One worker's part of a host."""

    threads: int
    memory_bytes: int
    gpu: Gpu | None
    cpu_has_bfloat16: bool

    @property
    def best_precision(self) -> str:
        fast = self.gpu.has_bfloat16 if self.gpu else self.cpu_has_bfloat16
        return "bfloat16" if fast else "float32"


def divide_host(workers: int | None, device: str) -> list[WorkerHardware]:
    """Equal shares; by default one for each GPU, or a single one on the CPU."""
    gpus = [] if device == "cpu" else visible_gpus()
    if device == "cuda" and not gpus:
        raise ClickvarError("--device cuda was asked for, but nvidia-smi shows no usable GPU")
    count = workers or len(gpus) or 1
    threads, memory = max(1, cpu_count() // count), psutil.virtual_memory().total // count
    return [
        WorkerHardware(threads, memory, gpus[i % len(gpus)] if gpus else None, cpu_has_bfloat16())
        for i in range(count)
    ]


def visible_gpus() -> list[Gpu]:
    wanted = os.environ.get("CUDA_VISIBLE_DEVICES")
    if wanted in ("", "-1") or not shutil.which("nvidia-smi"):
        return []
    query = ["nvidia-smi", "--query-gpu=index,uuid,compute_cap,name", "--format=csv,noheader"]
    answer = subprocess.run(query, capture_output=True, text=True)
    if answer.returncode:
        if not any(Path("/dev").glob("nvidia[0-9]*")):
            return []  # the tool is installed on a host without a GPU, as on many clusters
        cause = " ".join((answer.stdout + answer.stderr).split())
        raise ClickvarError(f"nvidia-smi failed ({cause}); fix the driver or pass --device cpu")
    rows = [line.split(", ", 3) for line in answer.stdout.splitlines()]
    gpus = {index: Gpu(uuid, name, float(level) >= 8) for index, uuid, level, name in rows}
    if wanted is None:
        return list(gpus.values())
    return [_select(entry.strip(), gpus) for entry in wanted.split(",") if entry.strip()]


def _select(entry: str, gpus: dict[str, Gpu]) -> Gpu:
    if entry.startswith("MIG-"):
        return Gpu(entry, "NVIDIA MIG instance", has_bfloat16=True)
    for index, gpu in gpus.items():
        if entry == index or gpu.id.startswith(entry):
            return gpu
    raise ClickvarError(f"CUDA_VISIBLE_DEVICES names {entry!r}; this host has {', '.join(gpus)}")


def cpu_count() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def describe(shares: list[WorkerHardware]) -> dict[str, str]:
    return {
        "cpu": _cpu_info().get("model name", platform.machine()),
        "cores": str(cpu_count()),
        "memory": f"{psutil.virtual_memory().total / 2**30:.0f} GiB",
        "gpus": ", ".join(sorted({share.gpu.name for share in shares if share.gpu})) or "none",
        "workers": str(len(shares)),
        "system": f"{platform.system()} {platform.machine()}",
    }


def cpu_has_bfloat16() -> bool:
    return bool({"avx512_bf16", "amx_bf16"} & set(_cpu_info().get("flags", "").split()))


@cache
def _cpu_info() -> dict[str, str]:
    path = Path("/proc/cpuinfo")
    lines = path.read_text().splitlines() if path.exists() else []
    return {key.strip(): value.strip() for key, _, value in (x.partition(":") for x in lines)}


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").absolute() / "clickvar"
