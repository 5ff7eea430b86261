import json

import pandas as pd
import pytest

from clickvar.analysis.study import Study
from clickvar.report.leaderboard import terminal_text, write_leaderboard
from report.simulated import Answers, simulate


def test_the_files_hold_the_ranking_at_full_precision(study, paper_run, tmp_path):
    write_leaderboard(study, tmp_path)
    expected = paper_run.results().groupby("model")["dice"].mean()
    board = json.loads((tmp_path / "leaderboard.json").read_text())
    for rows in (pd.read_csv(tmp_path / "leaderboard.csv"), pd.DataFrame(board["overall"])):
        assert rows[["rank", "model"]].to_numpy().tolist() == [[1, "strong"], [2, "weak"]]
        assert rows["dice"].tolist() == pytest.approx(expected.tolist(), abs=1e-14)
    assert len(board["strategies"]) == 32
    assert f"| 1 | strong | {expected['strong']:.3f} (" in (tmp_path / "leaderboard.md").read_text()


def test_the_text_fits_100_columns_and_has_a_line_for_each_model(tmp_path):
    models = {"m" * 24: Answers(), "cheat": Answers(0.9, verdict="stateful", note="long " * 40)}
    lines = terminal_text(Study([simulate(tmp_path / "run", models)])).splitlines()
    assert max(map(len, lines)) <= 100
    assert "(synthetic)" in lines[0]
    assert [line.split()[:2] for line in lines[3:5]] == [["1", "m" * 24], ["unranked", "cheat"]]
    assert len({len(line) for line in lines[2:5]}) == 1


def test_a_name_cannot_drive_the_terminal(tmp_path):
    run = simulate(tmp_path / "run", {"[red]a\x1b[2J\nb": Answers()})
    text = terminal_text(Study([run]))
    assert "\x1b" not in text
    assert "[red]a [2J b" in text
