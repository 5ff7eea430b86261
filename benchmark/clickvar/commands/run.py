"""`clickvar run`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from clickvar.options import (
    Cases,
    Cold,
    Data,
    Device,
    DryRun,
    Interval,
    Label,
    Memory,
    Options,
    Preset,
    Runtime,
    Seeds,
    Split,
    StartTimeout,
    Strategies,
    Timeout,
    Tolerance,
    Weights,
    Workers,
    parse_options,
)

app = typer.Typer()


@app.command()
def run(
    config: Annotated[
        Path | None, typer.Argument(help="YAML whose keys are these options.")
    ] = None,
    data: Data = None,
    models: Annotated[
        list[str] | None,
        Option("--model", help="Built-in name, image tag, image archive or .py file. Repeats."),
    ] = None,
    strategies: Strategies = None,
    seeds: Seeds = None,
    out: Annotated[Path | None, Option(help="The run's folder. Default: runs/benchmark.")] = None,
    preset: Preset = None,
    split: Split = None,
    cases: Cases = None,
    label: Label = None,
    weights: Weights = None,
    options: Options = None,
    kernel: Annotated[str | None, Option(metavar="in-plane|3d", help="Of the regions.")] = None,
    clicks: Annotated[Path | None, Option(help="Folder for the strategy `recorded`.")] = None,
    tolerance_mm: Tolerance = None,
    hd95: Annotated[bool | None, Option(help="Also measure HD95.")] = None,
    within: Annotated[
        float | None, Option(help="Dice that a recommendation may give up. Default: 0.01.")
    ] = None,
    interval: Interval = None,
    runtime: Runtime = None,
    device: Device = None,
    workers: Workers = None,
    scheduler: Annotated[str | None, Option(help="Address of a Dask scheduler.")] = None,
    timeout: Timeout = None,
    start_timeout: StartTimeout = None,
    memory: Memory = None,
    disk: Annotated[str | None, Option(help="What a container may write. Default: 10GiB.")] = None,
    audit: Annotated[int | None, Option(help="Jobs to repeat cold. Default: 5.")] = None,
    cold: Cold = None,
    allow_trained: Annotated[
        bool | None, Option(help="Score cases that the weights were trained on.")
    ] = None,
    dry_run: DryRun = False,
) -> None:
    """Run the benchmark and print the leaderboard. Running it again resumes or extends it."""
    given = locals() | {"options": parse_options(options)}
    del given["config"], given["dry_run"]

    from clickvar.config import make_config

    settings = make_config(config, **given)
    if dry_run:
        from clickvar.running.estimate import estimate

        print(estimate(settings))
    else:
        from clickvar.running.orchestrator import run_benchmark

        print(run_benchmark(settings))
