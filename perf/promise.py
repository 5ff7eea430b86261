"""ProMISe from scan and clicks to mask, beside the floor that its matrix products set.

On a GPU it is also compared with the reference outputs, since CI has none to do that on.
"""

import resource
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
from typing import Any, TypeVar

import numpy as np

from clickvar.runtimes.hardware import visible_gpus
from clickvar_contract import Clicks, Grid, Model, Setup, Volume
from perf.row import Row

SEEDED_CHECKPOINT = Path(__file__).parent.parent / "tests/algorithm/promise/seeded_checkpoint.py"
TARGETS_OVER_FLOOR = {"bfloat16": 1.3}
H100_NEW_MS, H100_SEEN_MS = 25, 3
NO_GPU = "unmeasured: no GPU with bfloat16"
# Rows, inputs and outputs. A CPU is fastest on what fits its cache, and a GPU on large products.
CPU_PRODUCTS = (2048, 768, 1024), (2048, 768, 3072), (2048, 3072, 768)
GPU_PRODUCTS = (8192, 768, 3072), (32768, 3072, 768), (8192, 8192, 8192)

Shape = Sequence[int]
T = TypeVar("T")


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
        return [*rows, *gpu_rows(folder, data), *compact_rows()]


def cpu_rows(weights: Path, precision: str) -> list[Row]:
    what, target = f"ProMISe, new window, CPU, {precision}", TARGETS_OVER_FLOOR.get(precision)
    timing = _apart(_time_model, weights, "cpu", precision, 5)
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


def has_gpu() -> bool:
    return any(gpu.has_bfloat16 for gpu in visible_gpus()[:1])


def gpu_rows(weights: Path, data: Path) -> list[Row]:
    references = [
        _apart(reference_row, weights, data, "cuda", precision)
        if has_gpu()
        else Row(f"ProMISe, reference outputs, GPU, {precision}", NO_GPU, "", "they match", None)
        for precision in ("float32", "bfloat16")
    ]
    timing = _apart(_time_model, weights, "cuda", "bfloat16", 20) if has_gpu() else None
    return [*references, *gpu_timing_rows(timing)]


def reference_row(weights: Path, data: Path, device: str, precision: str) -> Row:
    from tests.algorithm.promise import golden

    from clickvar_algorithm.promise.model import Promise

    predictor = Promise(Setup(weights, {"precision": precision}, device)).predictor
    stages = golden.stage_errors(predictor)
    differing, on_ct = golden.ct_errors(predictor, data)
    error = np.max([*stages.values(), *on_ct.values()])  # unlike `max`, it keeps a NaN
    most_error, most_differing = (
        golden.RELATIVE_ERROR[precision],
        golden.DIFFERING_VOXELS[precision],
    )
    shares = ", ".join(f"{share:.4%} `{mode}`" for mode, share in differing.items())
    return Row(
        f"ProMISe, reference outputs, {'GPU' if device == 'cuda' else 'CPU'}, {precision}",
        f"relative error {stages['logits']:.1e} in the logits and {error:.1e} at worst; "
        f"mask voxels that differ: {shares}",
        "the authors' implementation",
        f"under {most_error:.0e} and {most_differing:.2%}",
        bool(error < most_error and max(differing.values()) < most_differing),
    )


def gpu_timing_rows(timing: Timing | None) -> list[Row]:
    def row(what: str, seconds: float | None, beside: str, most_ms: int) -> Row:
        what, target = f"ProMISe, {what}, GPU, bfloat16", f"{most_ms} ms on an H100"
        if seconds is None:
            return Row(what, NO_GPU, "", target, None)
        return Row(what, f"{1e3 * seconds:.1f} ms", beside, target, 1e3 * seconds <= most_ms)

    floor = f"floor {1e3 * timing.floor_s:.1f} ms: {timing.floor_terms}" if timing else ""
    new = row("new window", timing and timing.new_s, floor, H100_NEW_MS)
    seen, beside = "new clicks in a window already seen", f"new window {new.measured}"
    return [new, row(seen, timing and timing.seen_s, beside, H100_SEEN_MS)]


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


def _apart(work: Callable[..., T], *arguments: object) -> T:
    """In a process of its own, so that the peak memory is this model's."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()


def _time_model(weights: Path, device: str, precision: str, windows: int) -> Timing | None:
    import torch

    from clickvar_algorithm.promise.hardware import fastest_precision
    from clickvar_algorithm.promise.model import Promise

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
