"""The Python API."""

from pathlib import Path
from typing import Any

from clickvar.analysis.study import Study
from clickvar.storage.run import Job, Run
from clickvar_contract import ClickvarError

__all__ = ["ClickvarError", "Job", "Run", "Study", "benchmark", "load"]


def benchmark(config: Path | str | None = None, **options: Any) -> Study:
    """Do what `clickvar run` does. The options are the keys of a config file."""
    from clickvar.config.loading import make_config
    from clickvar.pipeline import run_benchmark

    settings = make_config(Path(config) if config else None, **options)
    run_benchmark(settings)
    return load(settings.out)


def load(
    folder: Path | str,
    *others: Path | str,
    within: float | None = None,
    interval: str | None = None,
) -> Study:
    """The frames of one finished run, or of several whose data and prompts agree.

    `within` and `interval` ("wilson", "t" or "bootstrap") are the runs' own unless given.
    """
    return Study([Run.open(one) for one in (folder, *others)], within, interval)
