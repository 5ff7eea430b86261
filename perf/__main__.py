"""`make perf`: each speed figure beside its peer or floor, as a Markdown table.

python -m perf [NAME ...]
"""

import importlib
import os
import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from clickvar.runtimes import hardware

NAMES = (
    "prompts",
    "metrics",
    "rounds",
    "reading",
    "harness",
    "busy",
    "targets",
    "cvpr",
    "workers",
    "commands",
    "features",
    "report",
    "threads",
    "promise",
    "scale",
)
ONLY_WHEN_NAMED = ("trained",)  # it takes hours


def main(names: list[str]) -> None:
    data = Path(os.environ.get("CLICKVAR_TEST_DATA", "../shared")).resolve()
    if unknown := set(names) - {*NAMES, *ONLY_WHEN_NAMED}:
        sys.exit(f"unknown: {', '.join(unknown)}; choose from {', '.join(NAMES + ONLY_WHEN_NAMED)}")
    if not (data / "data").is_dir():
        sys.exit(f"no real scans in {data}; set CLICKVAR_TEST_DATA")
    print(
        ", ".join(
            f"{k}: {v}" for k, v in hardware.describe(hardware.divide_host(None, "auto")).items()
        )
    )
    print("\n| What | Measured | Beside it | Target | Met |\n|---|---|---|---|---|", flush=True)
    for name in names or NAMES:
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            for row in process.submit(
                importlib.import_module(f"perf.{name}").measure, data
            ).result():
                met = {True: "yes", False: "**no**", None: ""}[row.met]
                print(
                    f"| {row.what} | {row.measured} | {row.beside} | {row.target} | {met} |",
                    flush=True,
                )


if __name__ == "__main__":
    main(sys.argv[1:])
