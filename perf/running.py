"""What the measurements of whole commands share."""

import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import psutil

from clickvar.runtimes.images import built_in_image

MODELS = Path(__file__).parent.parent / "tests/stand_ins"
LOAD = "import clickvar, sys; clickvar.load(sys.argv[1]).leaderboard"


@dataclass(frozen=True)
class Cost:
    seconds: float
    peak_bytes: int


def timed(*arguments: object, program: tuple[str, ...] = ("-m", "clickvar")) -> Cost:
    """The wall time of a command, and the peak memory of its own process."""
    start, peak = time.perf_counter(), 0
    command = [sys.executable, *program, *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as child:
        watched = psutil.Process(child.pid)
        while True:
            peak = max(peak, watched.memory_info().rss)
            try:
                _, messages = child.communicate(timeout=0.1)
                break
            except subprocess.TimeoutExpired:
                pass
    if child.returncode:
        raise RuntimeError(messages.decode())
    return Cost(time.perf_counter() - start, peak)


def trivial_image() -> str:
    """A model that draws a small cube around each click."""
    built_in_image("sdk")
    built_in_image("evaluation")
    recipe = "FROM clickvar/sdk\nCOPY scripted.py model.py"
    command = ["docker", "build", "-q", "-t", "clickvar-test/scripted", "-f", "-", MODELS]
    subprocess.run(command, input=recipe, text=True, check=True, capture_output=True)
    return "clickvar-test/scripted"
