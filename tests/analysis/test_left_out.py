"""Models that take only some strategies, and the control."""

import json

import pandas as pd
import pytest

from clickvar.analysis.cases import per_target
from clickvar.analysis.contrasts import control_comparisons
from clickvar.analysis.notes import on_model
from clickvar.analysis.study import Study
from clickvar.report.leaderboard import leaderboard_table
from clickvar.report.outputs import write_outputs
from report.parts import part

CLICKS = "center-1+corrective-1"
CASES = [f"case_{number}" for number in range(6)]


def ranked(study):
    return study.ranking.groupby("strategy")["model"].agg(set).to_dict()


def only(run, model, *left_out):
    """The model's own run, as if it could not take these strategies either."""
    own = part(run, CASES, f"model == {model!r} and strategy not in {list(left_out)}")
    own.manifest.models[model].left_out |= dict.fromkeys(left_out, "takes no such thing")
    return own


def test_a_run_averages_what_all_models_take(rounds_run):
    study = Study([rounds_run])
    assert study.overall_strategies == [CLICKS]
    assert ranked(study)["overall"] == ranked(study)[CLICKS] == set(study.entries)
    assert ranked(study)["box"] == {"painter", "prompt-only"}
    dice = study.summary.query("strategy == @CLICKS").set_index("model")["dice"]
    assert study.leaderboard.set_index("model")["dice"].to_dict() == pytest.approx(dice.to_dict())
    assert "took no boxes, lassos, slice boxes or scribbles" in " ".join(study.notes_on("clicker"))


def test_a_partial_entry_leaves_a_boards_overall_ranking_as_it_is(rounds_run, tmp_path):
    full = [only(rounds_run, name) for name in ("painter", "prompt-only")]
    entries = [*full, only(rounds_run, "clicker")]
    before, after = (Study(runs, is_board=True) for runs in (full, entries))
    pd.testing.assert_frame_equal(before.leaderboard, after.leaderboard)
    assert len(after.overall_strategies) == 4
    assert "clicker" in ranked(after)[CLICKS]
    text = write_outputs(entries, tmp_path, slices=False, is_board=True)
    assert "clicker took only some strategies, with no overall rank." in text


@pytest.mark.parametrize("is_board", [False, True])
def test_models_with_nothing_in_common_keep_their_own_rankings(rounds_run, tmp_path, is_board):
    runs = [only(rounds_run, "clicker"), only(rounds_run, "painter", CLICKS)]
    assert "There is no overall ranking" in write_outputs(runs, tmp_path, is_board=is_board)
    board = json.loads((tmp_path / "leaderboard.json").read_text())
    assert board["overall"] == []
    assert [row["model"] for row in board["strategies"]["box"]] == ["painter"]
    assert board["left_out"]["clicker"]["box"] == "takes no boxes"


def test_a_model_that_takes_nothing_is_named(rounds_run, tmp_path):
    run = part(rounds_run, CASES, "strategy == 'box'")
    run.manifest.models = rounds_run.manifest.models
    assert "clicker could take none of the strategies." in write_outputs([run], tmp_path)
    assert Study([run]).overall_strategies == ["box"]


def test_parts_of_a_run_give_its_rounds(rounds_run):
    whole = Study([rounds_run])
    merged = Study([part(rounds_run, CASES[3:]), part(rounds_run, CASES[:4])])
    for name, keys in ("rounds", list(whole.rounds)[:6]), ("summary", ["model", "strategy"]):
        frames = (
            getattr(one, name).sort_values(keys, ignore_index=True) for one in (whole, merged)
        )
        pd.testing.assert_frame_equal(*frames)


def test_only_a_clear_gain_beats_the_control(jobs):
    base = [0.3, 0.4, 0.5, 0.6, 0.7, 0.8]
    gains = {"box": [0.1] * 6, "lasso": [-0.1] * 6, "scribble": [0.2, 0.2, 0.1, 0.1, -0.05, -0.1]}
    gains["whole-1"] = [0.1] * 5
    scores = {("c", name): base[: len(gain)] for name, gain in gains.items()}
    scores |= {
        ("m", name): list(map(sum, zip(base, gain, strict=False))) for name, gain in gains.items()
    }
    table = control_comparisons(per_target(jobs(scores | {("m", "whole-5"): base})), ["c"])
    assert table.set_index("strategy")["verdict"].to_dict() == {
        "box": "beats the control",
        "lasso": "worse than the control",
        "scribble": "not shown",
        "whole-1": "too few cases to tell",
    }
    assert table["difference"][0] == pytest.approx(table["dice"][0] - 0.55) == 0.1


def test_the_report_says_who_does_not_beat_the_control(rounds_run):
    study = Study([rounds_run])
    # The control's ellipsoid fits these labels, and a filled box does not.
    verdicts = study.control_comparisons.set_index(["model", "strategy"])["verdict"]
    assert verdicts["painter", "box"] == "worse than the control"
    for name in "report.html", "leaderboard.md", "leaderboard.csv":
        assert "did not clearly beat the control" in (rounds_run.folder / name).read_text()
    assert "did not clearly" not in " ".join(study.notes_on("prompt-only"))


def test_a_control_in_one_strategy_gives_no_verdict_on_the_others(rounds_run):
    control = part(rounds_run, CASES, "model == 'prompt-only' and strategy == 'box'")
    study = Study([only(rounds_run, "painter"), control])
    assert study.notes_on("painter")[-1].endswith("in 1 of 1 strategy compared: box.")


def test_corrections_of_misses_alone_are_told_wherever_the_model_is(rounds_run, changed):
    note = "painter took no background prompts, so only misses were corrected, never spills."
    run = changed(rounds_run, {"models.painter.takes_background": False})
    assert note in leaderboard_table(Study([run])).notes
    assert note not in Study([rounds_run]).notes_on("painter")
    assert note not in Study([part(run, CASES, "strategy == 'box'")]).notes_on("painter")
    entry = Study([run]).entries["painter"]
    assert "any that were recorded were left out" in " ".join(on_model(entry, ["recorded"]))


def test_only_tables_with_overall_figures_say_what_those_average(rounds_run):
    tables = {name: leaderboard_table(Study([rounds_run]), name) for name in ("overall", "box")}
    note = (
        "The overall figures average the 1 of 4 strategies that all models ran on every case: "
        f"{CLICKS}."
    )
    assert [name for name, table in tables.items() if note in table.notes] == ["overall"]
