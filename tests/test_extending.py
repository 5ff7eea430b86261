"""A step, a metric, a file format and a contract each take one new module and one line."""

import os
import shutil
from pathlib import Path

import numpy as np
import pandas as pd

from tiny_scans import make_case

ROOT = Path(__file__).parent.parent

STEP = """
import numpy as np
from clickvar.prompts.steps.step import Step

class Middle(Step):
    words, is_counted = ("middle",), False

    def act(self, user, so_far, mask):
        target = user.scene.target
        middle = np.argwhere(target.array).mean(axis=0)
        return [user.click(target.grid.to_points_mm([middle]), len(so_far))]

    def in_words(self):
        return "a click in the middle"
"""
METRIC = """
from clickvar_evaluation.measures.metric import Metric

METRIC = Metric("Voxels", lambda pair: float(pair.mask.voxel_count), decimals=0)
"""
FORMAT = """
import numpy as np
from clickvar_contract import Grid
from clickvar_contract.images.stored import Stored

def open_image(path):
    array = np.load(path)
    return Stored(Grid(array.shape), [array])
"""
CONTRACT = """
from clickvar.models.contracts.grand_challenge import GrandChallenge
from clickvar_contract import Prompt

class Shifted(GrandChallenge):
    def put_prompt(self, folder, scan, prompt):
        super().put_prompt(folder, scan, Prompt.at(prompt.points_mm + (100, 0, 0)))
"""
ADDITIONS = {
    "clickvar/prompts/steps/middle.py": (STEP, '"recorded:Recorded",', '"middle:Middle",'),
    "clickvar_evaluation/measures/voxels.py": (METRIC, '"nsd": "nsd",', '"voxels": "voxels",'),
    "clickvar_contract/images/npy.py": (FORMAT, '".nii": "nifti",', '".npy": "npy",'),
    "clickvar/models/contracts/shifted.py": (
        CONTRACT,
        "CONTRACTS = {",
        '"far": "shifted:Shifted",',
    ),
}


def test_all_four_reach_the_leaderboard(clickvar, tmp_path):
    for package in ROOT.glob("*/clickvar*/py.typed"):
        shutil.copytree(package.parent, tmp_path / package.parent.name)
    for name, (code, after, line) in ADDITIONS.items():
        (tmp_path / name).write_text(code)
        registry = (tmp_path / name).with_name("__init__.py")
        registry.write_text(registry.read_text().replace(after, after + line, 1))
    for name, volume in zip(("scan", "label"), make_case(0), strict=True):
        np.save(tmp_path / name, volume.array)
    (tmp_path / "cases.csv").write_text("case,image,label\none,scan.npy,label.npy\n")
    model = ROOT / "tests/stand_ins/scripted.py"
    (tmp_path / "run.yaml").write_text(
        f"models: [{{name: a, model: {model}}}, {{name: b, model: {model}, mapping: far}}]"
    )
    command = "run", "run.yaml", "--data", "cases.csv", "--strategy", "middle+corrective-1"
    command += "--strategy", "middle", "--metric", "voxels", "--runtime", "local", "--audit", 0
    done = clickvar(*command, cwd=tmp_path, env={"PYTHONPATH": os.fspath(tmp_path)})

    assert "Voxels" in done.stdout
    rows = pd.read_csv(tmp_path / "runs/benchmark/results.csv").query("strategy == 'middle'")
    assert rows.groupby("model").voxels.mean().to_dict() == {"a": 7**3, "b": 7 * 7 * 4}
    assert (rows.dice > 0).tolist() == [True] * 10 + [False] * 10
