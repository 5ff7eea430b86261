"""What release 0.1.2 made works today."""

import json
import subprocess
import sys

from clickvar import Run, load


def test_its_run_reports(released, clickvar):
    assert "model.py" in clickvar("report", released / "run").stdout
    assert "data:image/jpeg" in (released / "run/report.html").read_text()
    assert load(released / "run").within == 0.05


def test_its_model_scores_the_same_in_its_folder_and_passes_its_baseline(released, clickvar):
    run, before = released / "run", Run.open(released / "run").results()
    subprocess.run([sys.executable, "-m", "unittest"], cwd=released, check=True)
    command = "run", "--data", run / "tiny", "--model", released / "model.py", "--out", run
    command += "--strategy", "whole-1", "--runtime", "local", "--audit", 0
    gate = "check", run, "--baseline", released / "baseline.json"
    clickvar(*command)
    scores = ["case", "seed", "dice", "nsd", "agreement"]
    assert Run.open(run).results()[scores].equals(before[scores])
    assert Run.open(max((run / "earlier").iterdir())).results().equals(before)
    clickvar(*gate)
    clickvar(*command, "--option", "reach_mm=4")
    clickvar(*gate, status=1)


def test_its_board_takes_a_new_entry_and_keeps_its_old_one(released, clickvar):
    board = released / "board"
    (old,) = (Run.open(folder).results() for folder in board.glob("entries/*"))
    clickvar("submit", "region-growing", "--board", "board", "--runtime", "local", cwd=released)
    rows = json.loads((board / "site/leaderboard.json").read_text())["overall"]
    dice = {row["model"]: round(row["dice"], 9) for row in rows}
    assert dice.keys() == {"released", "region-growing"}
    assert dice["released"] == round(old.dice.mean(), 9)


def test_its_weights_run_and_know_their_scans(released, clickvar, tmp_path):
    command = "run", "--data", released / "run/tiny", "--model", "promise", "--runtime", "local"
    command += "--weights", released / "weights.safetensors", "--strategy", "whole-1"
    command += "--seeds", 1, "--audit", 0, "--out", tmp_path / "trained"
    assert "was trained on" in clickvar(*command, status=2).stderr
    clickvar(*command, "--allow-trained")
    assert set(Run.open(tmp_path / "trained").results().status) == {"ok"}
