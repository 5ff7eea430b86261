"""Ten times the paper's jobs, beside the paper's number."""

import tempfile
from pathlib import Path

from tests.tiny_scans import write_dataset

from perf.row import Row
from perf.running import timed, trivial_image


def measure(data: Path) -> list[Row]:
    image, found = trivial_image(), []
    with tempfile.TemporaryDirectory() as temporary:
        scans = write_dataset(Path(temporary, "data"), 260)
        for cases in 26, 260:
            out, jobs = Path(temporary, str(cases)), cases * 1600
            options = f"--data={scans}", f"--cases={cases}", f"--model={image}", f"--out={out}"
            cost = timed("run", "--preset=paper", "--runtime=docker", *options)
            disk = sum(path.stat().st_size for path in out.rglob("*"))
            found.append((cost.seconds / jobs * 1e3, cost.peak_bytes / 1e6, disk / jobs / 1e3))
    small, large = found
    rows = [
        ("time a job", "{:.2f} ms", "within 20%", 1.2 * small[0]),
        ("the orchestrator's peak memory", "{:.0f} MB", "1 GB", 1000),
        ("disk a job", "{:.1f} kB", "30 kB", 30),
    ]
    return [
        Row(
            f"416,000 jobs: {what}",
            form.format(ten),
            f"41,600 jobs: {form.format(one)}",
            target,
            ten <= limit,
        )
        for (what, form, target, limit), one, ten in zip(rows, small, large, strict=True)
    ]
