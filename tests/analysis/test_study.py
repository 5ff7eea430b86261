import pytest

from clickvar.analysis.study import Study
from clickvar_contract import ClickvarError
from report.parts import part
from report.simulated import Answers, simulate


def test_a_run_given_twice_counts_once(small_run):
    assert len(Study([small_run, small_run]).results) == len(small_run.results())


def test_runs_of_unequal_extent(small_run, tmp_path):
    models = {"m": Answers(), "n": Answers(0.9)}
    longer = simulate(tmp_path / "longer", models, ["a"], ["whole-1"], seeds=4)
    study = Study([small_run, longer])
    assert study.cases.query("model == 'm'")["seeds"].tolist() == [4, 3, 3, 3]
    assert study.locate("m", "a", "whole-1", 0)[0] is longer
    assert study.locate("m", "a", "whole-5", 0)[0] is small_run
    assert study.leaderboard["cases"].tolist() == [1, 1]
    assert "that they all share: 14 of 17 jobs" in study.notes[1]


@pytest.mark.parametrize(
    ("change", "note"),
    [
        ({"isolated": False}, "not isolated"),
        ({"models.m.note": "Untrained weights"}, "Untrained weights."),
        ({"models.m.audit.verdict": "random"}, "random"),
        ({"models.m.audit.verdict": "stateful"}, "no rank"),
    ],
)
def test_notes_follow_a_model(small_run, changed, change, note):
    assert Study([small_run]).notes_on("m") == []
    study = Study([changed(small_run, change)])
    assert note in study.footnotes(["m"])[-1]
    assert note in study.labelled(study.leaderboard)["note"].item()
    assert study.leaderboard["rank"].isna().item() == (note == "no rank")


@pytest.mark.parametrize(
    "query",
    [
        "(model == 'm') == (strategy == 'whole-1')",
        "(case == 'a') == (strategy == 'whole-1')",
    ],
)
def test_runs_with_no_strategy_on_every_target_have_no_overall_score(pieces_run, query):
    with pytest.raises(ClickvarError, match="no strategy in common that was run on every target"):
        _ = Study([part(pieces_run, "abc", query)]).leaderboard


def test_bad_input_is_refused(small_run, changed):
    with pytest.raises(ClickvarError, match="unfinished"):
        _ = Study([changed(small_run, {"finished": False})]).leaderboard
    with pytest.raises(ClickvarError, match="margin from 0 to 1, got nan"):
        Study([small_run], float("nan"))
    with pytest.raises(ClickvarError, match="at least one run"):
        Study([])
