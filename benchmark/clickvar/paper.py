"""The paper's experiment: ProMISe on the test split of MSD Colon."""

import subprocess
import sys
from pathlib import Path
from typing import Any

from clickvar.common.console import say
from clickvar.config.loading import Config, make_config
from clickvar.data.fetch import bytes_to_fetch, fetch, source
from clickvar.models.resolve import check_specs
from clickvar.pipeline import run_benchmark
from clickvar.planning.estimate import Size, describe, size_of
from clickvar_contract import ClickvarError

DATA_SET = "msd-colon"
DOWNLOADS = Path("data")
_TRAINING = "200 epochs; on MSD Colon, about 2 hours on an H100, and weeks on a CPU"
ROWS = {
    "promise (released inference, float32)": {"inference": "released", "precision": "float32"},
    "promise (corrected inference)": {},
}


def paper_config(data: Path | None, weights: Path | None, out: Path, **options: Any) -> Config:
    models = [
        {
            "name": name if weights else f"{name}, trained here",
            "model": "promise",
            "weights": weights or out / "training/best.safetensors",
            "options": settings,
        }
        for name, settings in ROWS.items()
    ]
    data = data or DOWNLOADS / source(DATA_SET).folder
    config = make_config(preset="paper", data=data, models=models, out=out, **options)
    if weights:
        check_specs(config.lineup.models)
    return config


def plan_paper(data: Path | None, weights: Path | None, config: Config) -> str:
    lines = []
    if download := 0 if data else bytes_to_fetch(DATA_SET, DOWNLOADS):
        lines.append(
            f"Download: MSD Colon, about {download / 1e9:.0f} GB, and as much to unpack it"
        )
        size = Size("MSD Colon", len(source(DATA_SET).splits()["test"][: config.protocol.cases]))
    else:
        size = size_of(config.protocol)
    if not weights:
        lines.append(f"Training first, as no weights were given: {_TRAINING}")
    return "\n".join(
        [*lines, describe(config.protocol, config.lineup.models, config.resources, size)]
    )


def run_paper(data: Path | None, weights: Path | None, config: Config) -> str:
    say(plan_paper(data, weights, config))
    if not data:
        fetch(DATA_SET, DOWNLOADS)
    if not weights:
        train = [sys.executable, "-m", "clickvar", "train", f"--data={config.protocol.data}"]
        train += [f"--out={config.out / 'training'}", f"--device={config.resources.device}"]
        if subprocess.run(train, stdout=sys.stderr).returncode:
            raise ClickvarError("the training did not finish; run the same command to resume it")
    return run_benchmark(config)
