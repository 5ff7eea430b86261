"""ProMISe from scan and clicks to mask, beside the floor that its matrix products set."""

import resource
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from math import prod
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

from clickvar_contract import Clicks, Grid, Model, Setup, Volume
from perf.row import Row

SEEDED_CHECKPOINT = Path(__file__).parent.parent / "tests/algorithm/promise/seeded_checkpoint.py"
TARGETS_OVER_FLOOR = {"bfloat16": 1.3}
# Rows, inputs and outputs. A CPU is fastest on what fits its cache, and a GPU on large products.
CPU_PRODUCTS = (2048, 768, 1024), (2048, 768, 3072), (2048, 3072, 768)
GPU_PRODUCTS = (8192, 768, 3072), (32768, 3072, 768), (8192, 8192, 8192)

Shape = Sequence[int]


@dataclass(frozen=True)
class Timing:
    new_s: float
    seen_s: float
    operations: int
    rate: float  # operations a second
    peak_gb: float

    @property
    def floor_s(self) -> float:
        return self.operations / self.rate

    @property
    def floor_terms(self) -> str:
        return f"{self.operations / 1e12:.2f} TFLOP at {self.rate / 1e12:.3g} TFLOP/s"


def write_seeded_weights(folder: Path) -> Path:
    path = folder / "seeded.pth"
    subprocess.run([sys.executable, SEEDED_CHECKPOINT, path], check=True)
    return path


def measure(data: Path) -> list[Row]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_seeded_weights(folder)
        rows = [*cpu_rows(folder, "bfloat16"), *cpu_rows(folder, "float32")]
        return [*rows, *gpu_rows(folder), *compact_rows()]


def cpu_rows(weights: Path, precision: str) -> list[Row]:
    what, target = f"ProMISe, new window, CPU, {precision}", TARGETS_OVER_FLOOR.get(precision)
    timing = _apart(weights, "cpu", precision, windows=5)
    if timing is None:
        return [Row(what, "unmeasured: this CPU has no bfloat16", "", f"{target}× the floor", None)]
    ratio, share = timing.new_s / timing.floor_s, timing.new_s / timing.seen_s
    return [
        Row(
            what,
            f"{timing.new_s:.1f} s, {ratio:.2f}× the floor",
            f"floor {timing.floor_s:.1f} s: {timing.floor_terms}",
            f"{target}× the floor" if target else "",
            ratio <= target if target else None,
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
        Row(what, new, f"floor {floor}: {timing.floor_terms}", target, timing.new_s <= 0.04),
        Row(
            "ProMISe, new clicks in a window already seen, GPU", seen, f"new window {new}", "", None
        ),
    ]


def compact_rows() -> list[Row]:
    import torch

    from clickvar_algorithm.promise.hardware import fastest_precision
    from clickvar_algorithm.promise.model import PromiseCompact

    def new_ms(precision: str) -> float:
        with tempfile.TemporaryDirectory() as empty:
            model = PromiseCompact(Setup(Path(empty), {"precision": precision}, "cpu"))
        return 1e3 * median(new for new, _ in _job_seconds(model, windows=20))

    what, full = "promise-compact, new window, CPU", new_ms("float32")
    rows = [Row(f"{what}, float32", f"{full:.0f} ms", "", "", None)]
    if fastest_precision(torch.device("cpu")) == "bfloat16":
        half, beside = new_ms("bfloat16"), f"float32 {full:.0f} ms"
        rows.append(Row(f"{what}, bfloat16", f"{half:.0f} ms", beside, "no slower", half <= full))
    return rows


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
    # The rate is taken after each window, since a shared host's speed drifts.
    times = [(*job, _fastest_rate(device, precision)) for job in _job_seconds(model, windows)]
    new_s, seen_s, rate = map(median, zip(*times, strict=True))
    peak_bytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    peak_bytes *= 1 if sys.platform == "darwin" else 1024
    operations = count_operations(partial(model.predict, _scan(model), _clicks(0)))
    return Timing(new_s, seen_s, operations, rate, peak_bytes / 1e9)


def count_operations(work: Callable[[], object]) -> int:
    """The multiplications and additions of the products and convolutions that `work` runs."""
    import torch
    from torch.utils.flop_counter import FlopCounterMode, sdpa_flop_count

    def convolution(_: Shape, weight: Shape, *rest: object, out_shape: Shape) -> int:
        return 2 * prod(out_shape) * prod(weight[1:])

    def any_convolution(grid: Shape, weight: Shape, *rest: Any, out_shape: Shape) -> int:
        """torch's own count includes the outputs that a transposed one leaves out."""
        _, stride, _, _, transposed, _, groups = rest
        if transposed:
            weight = [weight[1], weight[0] // groups, prod(weight[2:]) // prod(stride)]
        return convolution(grid, weight, out_shape=out_shape)

    def added_convolution(_: Shape, *operands: Any, out_shape: Shape) -> int:
        return convolution(*operands, out_shape=out_shape)

    def added_product(_: Shape, left: Shape, right: Shape, **rest: object) -> int:
        return 2 * prod(left) * right[-1]

    def attention(query: Shape, key: Shape, value: Shape, *_: object, **rest: object) -> int:
        return int(sdpa_flop_count(query, key, value))

    aten, onednn = torch.ops.aten, torch.ops.mkldnn
    formulas = {
        aten.convolution: any_convolution,
        aten.mkldnn_convolution: convolution,
        onednn._convolution_pointwise: convolution,
        onednn._convolution_pointwise_: added_convolution,
        aten.baddbmm_: added_product,
        aten._scaled_dot_product_flash_attention_for_cpu: attention,
    }
    with FlopCounterMode(display=False, custom_mapping=formulas) as counter:
        work()
    return int(counter.get_total_flops())


def _fastest_rate(device: str, precision: str) -> float:
    """Operations a second, in the best single run of any way to multiply, at any of the sizes."""
    import torch

    from clickvar_algorithm.promise.hardware import PRECISIONS
    from clickvar_algorithm.promise.layers import suits_onednn
    from clickvar_algorithm.promise.linear import Packed

    def run(product: Callable[[], torch.Tensor], repeats: int) -> None:
        for _ in range(repeats - 1):
            product()
        product()[0, 0].item()  # waits for a GPU

    rates, repeats = [], 50 if device == "cuda" else 1
    for rows, inputs, outputs in GPU_PRODUCTS if device == "cuda" else CPU_PRODUCTS:
        tokens, weight, out = (
            torch.randn(shape, device=device, dtype=PRECISIONS[precision])
            for shape in ((rows, inputs), (outputs, inputs), (rows, outputs))
        )
        products: list[Callable[[], torch.Tensor]] = [partial(torch.mm, tokens, weight.T, out=out)]
        if suits_onednn(weight):
            onednn = torch.ops.mkldnn
            packed = onednn._reorder_linear_weight(weight, rows)
            products += [
                partial(onednn._linear_pointwise, tokens, packed, None, "none", [], ""),
                partial(Packed(weight, None), tokens),
            ]
        seconds = min(_seconds(partial(run, way, repeats)) for way in products for _ in range(8))
        rates.append(repeats * 2 * rows * inputs * outputs / seconds)
    return max(rates)


def _scan(model: Model) -> Any:
    grid = Grid((150, 512, 512), (2.5, 0.78, 0.78))
    voxels = np.random.default_rng(0).integers(-100, 200, grid.shape, np.int16)
    return model.prepare(Volume(voxels, grid))


def _clicks(window: int, seed: int = 0) -> Clicks:
    """Five, whose centre depends on `window` alone."""
    inner_mm = np.random.default_rng(seed).uniform(-20, 20, (3, 3))
    return Clicks.at(150.2 + 3 * window + np.vstack([[[-20] * 3, [20] * 3], inner_mm]))


def _job_seconds(model: Model, windows: int) -> Iterator[tuple[float, float]]:
    """Seconds for clicks in a new window, and for others with the same centre."""
    scan = _scan(model)
    for window in range(windows):
        jobs = (partial(model.predict, scan, _clicks(window, seed)) for seed in range(4))
        new_s, *seen_s = map(_seconds, jobs)
        yield new_s, median(seen_s)


def _seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start
