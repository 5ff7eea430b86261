import shutil
from pathlib import Path

import pytest

from clickvar.cli.commands.report import report
from clickvar_contract import ClickvarError

BOARD = Path(__file__).parents[1] / "samples/board-1"
ENTRY = f"board/entries/{next((BOARD / 'entries').iterdir()).name}"


@pytest.fixture(autouse=True)
def folders(small_run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(BOARD, "board")
    for name in ("a", "b", "board/runs/c"):
        shutil.copytree(small_run.folder, name)
    Path("link").symlink_to("b")


@pytest.mark.parametrize(
    ("runs", "out", "reason"),
    [
        (["a"], "b", "a run's folder"),
        (["a"], "link", "a run's folder"),
        (["a", "b"], "b", "a run's folder"),
        (["a"], "b/tables", "the tables of the run"),
        (["a"], "b/run.json", "a file"),
        (["a"], "board", "is a board"),
        (["a"], "board/site", "belongs to the board"),
        (["a"], "board/site/more", "belongs to the board"),
        (["a"], "board/entries", "belongs to the board"),
        (["a"], "board/runs/c", "belongs to the board"),
        ([ENTRY], ENTRY, "belongs to the board"),
    ],
)
def test_the_outputs_of_others_are_never_replaced(runs, out, reason):
    before = set(Path().rglob("*"))
    with pytest.raises(ClickvarError, match=f"cannot write the report into {out}: .*{reason}"):
        report(runs=[Path(run) for run in runs], out=Path(out), slices=False)
    assert set(Path().rglob("*")) == before


@pytest.mark.parametrize(("run", "out"), [("b", "link"), ("a", "b/of-a"), ("board/runs/c", None)])
def test_a_runs_own_folder_and_new_ones_are_allowed(run, out):
    report(runs=[Path(run)], out=out and Path(out), slices=False)
    assert Path(out or run, "leaderboard.csv").read_text(encoding="utf-8").count("\n") == 2
