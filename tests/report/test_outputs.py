import csv
import json
import re

import pytest
from typer.testing import CliRunner

from clickvar.cli import app
from clickvar.report.outputs import write_outputs
from report.simulated import Answers, simulate


def written(folder, pattern):
    return [path for path in folder.rglob(pattern) if path.name != "results.csv"]


def test_names_stay_text_and_synthetic_data_is_labelled_in_every_file(odd_run):
    for path in written(odd_run.folder, "*.csv"):
        cells = [cell for row in csv.reader(path.open(encoding="utf-8")) for cell in row]
        assert "blobs (synthetic)" in cells
        assert not [cell for cell in cells if re.match(r"[=+@]|-\D", cell)]
    pages = written(odd_run.folder, "*.md") + written(odd_run.folder, "*.tex")
    assert len(pages) > 10
    for path in pages:
        text = path.read_text(encoding="utf-8")
        assert "(synthetic)" in text
        assert not re.search(r"<|\x1b|\\frac\{1\}\$", text)
    assert "'=SUM(A1)" in (odd_run.folder / "leaderboard.csv").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("answers", "cases", "strategies", "seeds"),
    [
        (Answers(), ["a"], ["whole-1", "center-5"], 1),
        (Answers(crash_every=1), ["001", "NA"], ["whole-1", "whole-5"], 2),
        (Answers(verdict="stateful"), ["a"], ["center-2+corrective-3@jitter-2mm"], 2),
    ],
    ids=["one case and seed", "all failed", "unranked, outside the paper"],
)
def test_runs_with_little_to_say(tmp_path, answers, cases, strategies, seeds):
    run = simulate(tmp_path / "run", {"m": answers}, cases, strategies, seeds)
    text = write_outputs([run], tmp_path / "out")
    page = (tmp_path / "out/report.html").read_text(encoding="utf-8")
    shown = text + page[page.index("<body>") : page.index("<script")]
    assert not re.search(r"\b(nan|None)\b|&lt;NA", re.sub(r'base64,[^"]*', "", shown))
    (row,) = json.loads((tmp_path / "out/leaderboard.json").read_text())["overall"]
    assert (row["within_case_sd"] is None) == (seeds == 1)
    assert (row["dice_low"] is None) == (len(cases) == 1)


def test_the_command_merges_runs_and_can_leave_out_the_images(small_run, tmp_path):
    other = simulate(tmp_path / "other", {"n": Answers(0.9)})
    arguments = [small_run.folder, other.folder, "--out", tmp_path / "out", "--no-slices"]
    result = CliRunner().invoke(app, ["report", *map(str, arguments)])
    assert [line.split()[:2] for line in result.stdout.splitlines()[3:5]] == [
        ["1", "n"],
        ["2", "m"],
    ]
    page = (tmp_path / "out/report.html").read_text(encoding="utf-8")
    assert "image/jpeg" not in page
    assert json.loads(re.search('id="data">(.*?)</script>', page)[1])["targets"] is None
