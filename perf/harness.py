"""What the harness adds to each job: a whole `clickvar run`, divided by its jobs."""

import tempfile
from pathlib import Path

from perf.row import Row
from perf.running import LOAD, timed, trivial_image
from perf.scans import colon_label, write_case

CASES = 26
JOBS = CASES * 1600


def measure(data: Path) -> list[Row]:
    image = trivial_image()
    with tempfile.TemporaryDirectory() as temporary:
        folder, label = Path(temporary), colon_label(data, 150)
        for number in range(CASES):
            write_case(data, folder / "data", f"case_{number}" + "_" * number, label)
        command = "run", "--preset=paper", "--runtime=docker", f"--model={image}"
        command += f"--data={folder / 'data'}", f"--out={folder / 'run'}"
        first, again = timed(*command), timed(*command)
        run, baseline = folder / "run", f"--baseline={folder / 'baseline.json'}"
        later = {
            "`clickvar check --update`": timed("check", run, baseline, "--update"),
            "`clickvar check`": timed("check", run, baseline),
            "`clickvar.load(run).leaderboard`": timed(run, program=("-c", LOAD)),
        }
    each_ms = first.seconds / JOBS * 1e3
    return [
        Row(
            f"Harness cost a job: {JOBS:,} jobs of a trivial model in Docker on 512 × 512 × 150 "
            "scans, with reading, scoring, audit and report",
            f"{each_ms:.1f} ms ({first.seconds:.0f} s in all)",
            "",
            "10 ms",
            each_ms <= 10,
        ),
        Row("That run started again", f"{again.seconds:.1f} s", "", "5 s", again.seconds <= 5),
        *(
            Row(f"{what} on that run", f"{cost.seconds:.1f} s", "", "", None)
            for what, cost in later.items()
        ),
    ]
