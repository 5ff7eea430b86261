"""Each kind of prompt and of data, as a whole run from the command line and from Python.

The small inputs are real scans. The large ones are the same scans on a finer grid.
"""

import json
import shutil
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

import clickvar
from clickvar.runtimes.images import built_in_image
from clickvar_contract import Volume
from clickvar_contract.images import read_scan, write_image
from perf.row import Row
from perf.running import timed

_MODEL = "prompt-only"  # it takes every kind of prompt, and next to no time
_BENCHMARK = "import clickvar, sys; clickvar.benchmark(sys.argv[1], out=sys.argv[2])"
_CLICKS = ["whole-1", "whole-5"]

# The files of each data set by their place in it, and how much finer the large one is.
_DATA = {
    "sarcoma": (
        {
            f"{part}/a.nii.gz": f"sarcoma-ct/{part}/STS_004.nii.gz"
            for part in ("imagesTr", "labelsTr")
        },
        (4, 3, 3),
    ),
    "organs": (
        {
            "imagesTr/a.nii.gz": "many-organs/example_ct_sm.nii.gz",
            "labelsTr/a.nii.gz": "many-organs/example_seg.nii.gz",
        },
        (8, 4, 4),
    ),
    "lesions": (
        {
            f"imagesTr/a_{n:04}.nii.gz": f"ms-lesions/imagesTr/patient19_{n:04}.nii.gz"
            for n in range(4)
        }
        | {"labelsTr/a.nii.gz": "ms-lesions/labelsTr/patient19.nii.gz"},
        (3, 3, 3),
    ),
}
_FEATURES: dict[str, tuple[str, dict[str, Any]]] = {
    "Clicks": ("sarcoma", {"strategies": _CLICKS}),
    "Clicks, with HD95": ("sarcoma", {"strategies": _CLICKS, "hd95": True}),
    "Deepest and outside clicks": ("sarcoma", {"strategies": ["deepest-1", "whole-1+outside-4"]}),
    "Boxes, scribbles and lassos": (
        "sarcoma",
        {"strategies": ["box", "slice-box", "scribble", "lasso"]},
    ),
    "Corrective clicks": ("sarcoma", {"strategies": ["whole-1+corrective-4"]}),
    "Deepest corrective clicks": ("sarcoma", {"strategies": ["whole-1+corrective-deepest-4"]}),
    "Corrective scribbles": ("sarcoma", {"strategies": ["whole-1+corrective-scribble-4"]}),
    "41 structures": ("organs", {"strategies": _CLICKS, "label": "all"}),
    "98 lesions in 4 channels": ("lesions", {"strategies": _CLICKS, "channel": ["0", "3"]}),
}


def _write(folder: Path, files: dict[str, Path], factors: tuple[int, ...]) -> str:
    """Returns the size, as (x, y, z)."""
    for name, source in files.items():
        image = read_scan(source)
        voxels = image.array
        for axis, factor in enumerate(factors):
            voxels = voxels.repeat(factor, axis)
        spacing_mm = tuple(np.divide(image.grid.spacing_mm, factors))
        grid = replace(image.grid, shape=voxels.shape, spacing_mm=spacing_mm)
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        write_image(folder / name, Volume(voxels, grid))
    return " × ".join(map(str, voxels.shape[::-1]))


def _both_ways(data: Path, keys: dict[str, Any]) -> str:
    config, out = data.with_suffix(".yaml"), data.with_suffix(".run")
    usual = {"data": str(data), "models": _MODEL, "seeds": 10, "runtime": "docker", "audit": 0}
    config.write_text(json.dumps(usual | keys))
    command = timed("run", config, f"--out={out / 'command'}")
    python = timed(config, out / "python", program=("-c", _BENCHMARK))
    masks = len(clickvar.load(out / "command").rounds)
    shutil.rmtree(out)
    return f"{masks:,} masks: {command.seconds:.1f} s, and {python.seconds:.1f} s from Python"


def measure(data: Path) -> list[Row]:
    built_in_image(_MODEL)
    built_in_image("evaluation")
    with tempfile.TemporaryDirectory() as temporary:
        sets: dict[str, dict[str, Path]] = {}
        for name, (sources, finer) in _DATA.items():
            files = {place: data / "data" / source for place, source in sources.items()}
            for size, factors in ("large", finer), ("small", (1, 1, 1)):
                folder = Path(temporary, f"{name}-{size}")
                sets.setdefault(name, {})[_write(folder, files, factors)] = folder
        rows = []
        for what, (name, keys) in _FEATURES.items():
            large, small = (f"{size}, {_both_ways(one, keys)}" for size, one in sets[name].items())
            rows.append(Row(f"{what}: a run of `{_MODEL}`", large, small, "", None))
    return rows
