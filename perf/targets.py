"""A 512 × 512 × 700 scan with 100 lesions, beside the same scan with one, in equally many jobs."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from clickvar_contract import Grid, Volume, mha
from clickvar_contract.images import read_scan
from perf.row import Row
from perf.running import Cost, timed, trivial_image
from perf.scans import write_case

GRID = Grid((700, 512, 512), (1.0, 0.8, 0.8))
MANY = 100


def lesions(count: int, radius: int, gap: int) -> Volume:
    """Balls at random places in the body, on a lattice with this gap so that none touch."""
    ball = (np.square(np.mgrid[(slice(-radius, radius + 1),) * 3]).sum(axis=0)) <= radius**2
    lattice = np.mgrid[20:660:gap, 120:380:gap, 70:430:gap].reshape(3, -1).T
    random, label = np.random.default_rng(0), np.zeros(GRID.shape, bool)
    for corner in random.permutation(lattice)[:count]:
        corner += random.integers(gap - len(ball), size=3)
        label[tuple(slice(at, at + len(ball)) for at in corner)] = ball
    return Volume(label, GRID)


def write(data: Path, folder: Path, label: Volume) -> None:
    write_case(data, folder / "data", "case", label)
    scan = read_scan(folder / "data/imagesTr/case.nii.gz")
    (folder / "weights").mkdir()
    as_stored = Volume(label.array.view(np.uint8), scan.grid)
    mha.write(folder / f"weights/{scan.digest()}.mha", as_stored)


def rows(what: str, jobs: int, one: Cost, many: Cost) -> list[Row]:
    ratio = many.seconds / one.seconds
    return [
        Row(
            f"A job on 512 × 512 × 700 with {MANY} targets: {jobs:,} jobs of {what}, in Docker",
            f"{many.seconds / jobs * 1e3:.1f} ms, {ratio:.2f}x",
            f"One target: {one.seconds / jobs * 1e3:.1f} ms",
            "1.5x",
            ratio <= 1.5,
        ),
        Row(
            "The orchestrator's peak memory in that run",
            f"{many.peak_bytes / 1e6:.0f} MB",
            f"One target: {one.peak_bytes / 1e6:.0f} MB",
            "within 10%",
            many.peak_bytes <= 1.1 * one.peak_bytes,
        ),
    ]


def refusal(data: Path, folder: Path, image: str) -> Row:
    write_case(data, folder, "case", lesions(10_000, 3, 12))
    command = [sys.executable, "-m", "clickvar", "run", f"--data={folder}", f"--out={folder}/run"]
    start = time.perf_counter()
    done = subprocess.run(
        [*command, f"--model={image}"], capture_output=True, text=True, check=False
    )
    seconds = time.perf_counter() - start
    is_met = seconds <= 10 and "--min-piece-mm3" in done.stderr
    return Row("Refusing that scan with 10,000 targets", f"{seconds:.1f} s", "", "10 s", is_met)


def measure(data: Path) -> list[Row]:
    image = trivial_image()
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        for count in 1, MANY:
            write(data, folder / str(count), lesions(count, 8, 40))

        def costs(does: str, strategy: str, seeds: int) -> list[Cost]:
            return [
                timed(
                    *("run", "--runtime=docker", f"--model={image}", f"--option=does={does}"),
                    *(f"--weights={home}/weights", f"--data={home}/data", f"--out={home}/{does}"),
                    *(f"--strategy={strategy}", f"--seeds={seeds * MANY // count}"),
                )
                for count, home in ((1, folder / "1"), (MANY, folder / str(MANY)))
            ]

        return [
            *rows("a model that returns the clicked place", 9600, *costs("cubes", "paper", 3)),
            *rows("a model that returns every lesion", 200, *costs("label", "whole-5", 2)),
            refusal(data, folder / "too-many", image),
        ]
