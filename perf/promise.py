"""ProMISe from scan and clicks to mask, beside the floor that its matrix products set."""

import resource
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing import get_context
from pathlib import Path
from statistics import median

import numpy as np

from clickvar_contract import Clicks, Grid, Model, Setup, Volume
from perf.row import Row

SEEDED_CHECKPOINT = Path(__file__).parent.parent / "tests/promise/seeded_checkpoint.py"
WINDOW_FLOP = 9.4e12
TARGETS_OVER_FLOOR = {"bfloat16": 1.3, "float32": 1.0}


@dataclass(frozen=True)
class Timing:
    new_s: float
    seen_s: float
    floor_s: float
    peak_gb: float


def write_seeded_weights(folder: Path) -> Path:
    path = folder / "seeded.pth"
    subprocess.run([sys.executable, SEEDED_CHECKPOINT, path], check=True)
    return path


def measure(data: Path) -> list[Row]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_seeded_weights(folder)
        rows = [row for precision in TARGETS_OVER_FLOOR for row in cpu_rows(folder, precision)]
        return [*rows, *gpu_rows(folder), compact_row()]


def cpu_rows(weights: Path, precision: str) -> list[Row]:
    what, target = f"ProMISe, new window, CPU, {precision}", TARGETS_OVER_FLOOR[precision]
    timing = _apart(weights, "cpu", precision, windows=5)
    if timing is None:
        return [Row(what, "unmeasured: this CPU has no bfloat16", "", f"{target}× the floor", None)]
    ratio, share = timing.new_s / timing.floor_s, timing.new_s / timing.seen_s
    return [
        Row(
            what,
            f"{timing.new_s:.1f} s, {ratio:.2f}× the floor",
            f"floor {timing.floor_s:.1f} s",
            f"{target}× the floor",
            ratio <= target,
        ),
        Row(
            f"ProMISe, new clicks in a window already seen, CPU, {precision}",
            f"{timing.seen_s:.2f} s, 1/{share:.0f} of a new window",
            f"new window {timing.new_s:.1f} s",
            "1/25 of a new window",
            share > 25,
        ),
        Row(
            f"ProMISe, peak memory of the process, CPU, {precision}",
            f"{timing.peak_gb:.2f} GB",
            "",
            "2 GB",
            timing.peak_gb < 2,
        ),
    ]


def gpu_rows(weights: Path) -> list[Row]:
    what, target = "ProMISe, new window, GPU, bfloat16", "40 ms on an H100"
    timing = shutil.which("nvidia-smi") and _apart(weights, "cuda", "bfloat16", windows=20)
    if not timing:
        return [Row(what, "unmeasured: no GPU with bfloat16", "", target, None)]
    new, seen, floor = (f"{1e3 * s:.1f} ms" for s in (timing.new_s, timing.seen_s, timing.floor_s))
    return [
        Row(what, new, f"floor {floor}", target, timing.new_s <= 0.04),
        Row(
            "ProMISe, new clicks in a window already seen, GPU", seen, f"new window {new}", "", None
        ),
    ]


def compact_row() -> Row:
    from clickvar_algorithm.promise.model import PromiseCompact

    with tempfile.TemporaryDirectory() as empty:
        model = PromiseCompact(Setup(Path(empty), device="cpu"))
    new_s = median(new for new, _ in _job_seconds(model, windows=20))
    what = f"promise-compact, new window, CPU, {model.predictor.precision}"
    return Row(what, f"{1e3 * new_s:.0f} ms", "", "", None)


def _apart(weights: Path, device: str, precision: str, windows: int) -> Timing | None:
    """In a process of its own, so that the peak memory is this model's."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(_time_model, weights, device, precision, windows).result()


def _time_model(weights: Path, device: str, precision: str, windows: int) -> Timing | None:
    import torch

    from clickvar_algorithm.promise.hardware import fastest_precision
    from clickvar_algorithm.promise.model import Promise

    if device == "cuda" and not torch.cuda.is_available():
        return None
    if precision not in ("float32", fastest_precision(torch.device(device))):
        return None
    model = Promise(Setup(weights, {"precision": precision}, device))
    # The floor is taken after each window, since a shared host's speed drifts.
    times = [(*job, _floor_seconds(device, precision)) for job in _job_seconds(model, windows)]
    new_s, seen_s, floor_s = map(median, zip(*times, strict=True))
    peak_bytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    peak_bytes *= 1 if sys.platform == "darwin" else 1024
    return Timing(new_s, seen_s, floor_s, peak_bytes / 1e9)


def _floor_seconds(device: str, precision: str) -> float:
    """The product goes into a tensor that exists, so no time for allocation raises the floor."""
    import torch

    from clickvar_algorithm.promise.hardware import PRECISIONS

    tokens, weight = (
        torch.randn(rows, 768, device=device, dtype=PRECISIONS[precision]) for rows in (8192, 3072)
    )
    out = tokens.new_empty(8192, 3072)
    repeats = 50 if device == "cuda" else 1

    def products() -> None:
        for _ in range(repeats):
            torch.mm(tokens, weight.T, out=out)
        out[0, 0].item()

    rate = repeats * 2 * 8192 * 768 * 3072 / median(_seconds(products) for _ in range(15))
    return WINDOW_FLOP / rate


def _job_seconds(model: Model, windows: int) -> Iterator[tuple[float, float]]:
    """Seconds for five clicks in a new window, and for five others with the same centre."""
    random = np.random.default_rng(0)
    grid = Grid((150, 512, 512), (2.5, 0.78, 0.78))
    scan = model.prepare(Volume(random.integers(-100, 200, grid.shape, np.int16), grid))

    def job(number: int) -> float:
        offsets_mm = np.vstack([[[-20] * 3, [20] * 3], random.uniform(-20, 20, (3, 3))])
        clicks = Clicks.at(150.2 + 3 * number + offsets_mm)
        return _seconds(lambda: model.predict(scan, clicks))

    for number in range(windows):
        yield job(number), median(job(number) for _ in range(3))


def _seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start
