import re

import pytest

from clickvar.analysis.study import Study
from clickvar.report.destination import check_destination
from clickvar.report.methods import _prompts, write_methods
from clickvar_contract import ClickvarError
from report.parts import part
from report.simulated import Answers, simulate


def written(study, folder):
    write_methods(study, folder)
    md, tex, bib = ((folder / f"methods.{end}").read_text("utf-8") for end in ("md", "tex", "bib"))
    keys = set(re.findall(r"^@\w+\{(\w+)", bib, re.MULTILINE))
    assert keys == set(re.findall(r"\[@(\w+)", md)) == set(re.findall(r"\\cite\{(\w+)", tex))
    return md


def test_it_states_the_run(study, tmp_path):
    text = written(study, tmp_path)
    for fact in "6 patients", "32 strategies", "3 seeds", "at 5 mm", "192 of 1,152", "@holm1979":
        assert fact in text
    assert "Hausdorff" not in text


def test_it_cites_the_interval_that_was_used(small_run, tmp_path):
    text = written(Study([small_run], interval="bootstrap"), tmp_path)
    assert "@efron1987" in text
    assert "Wilson" not in text


def test_it_leaves_out_what_was_not_done(tmp_path):
    run = simulate(tmp_path / "run", {"m": Answers()}, ["a"], ["whole-1"], 1)
    assert not re.search(
        "Wilcoxon|Holm|interval|SD of|ranked|erosion", written(Study([run]), tmp_path)
    )


def test_it_does_not_claim_that_unequal_runs_had_the_same_seeds(paper_run, tmp_path):
    runs = [part(paper_run, "ab", f"model == {q}") for q in ("'weak'", "'strong' and seed < 2")]
    assert "2 to 3 seeds for each target and strategy, and models were compared on the same" in (
        written(Study(runs), tmp_path)
    )


def test_the_challenges_boxes_are_not_said_to_be_drawn_from_the_label(tmp_path):
    run = part(simulate(tmp_path / "run", {"m": Answers()}, ["a"], ["whole-1"], 1), "a")
    run.rows["strategy"] = "cvpr-2025"
    assert "drawn from the label" not in "".join(_prompts(Study([run])))


def test_notes_on_models_are_prose(small_run, changed, tmp_path):
    run = changed(small_run, {"isolated": False, "models.m.note": "a toy"})
    text = written(Study([run]), tmp_path)
    assert "We evaluated m (a toy) with" in text
    assert "m ran outside a container" in text
    assert "m:" not in text


def test_a_users_own_methods_are_not_replaced(study, tmp_path):
    write_methods(study, tmp_path)
    check_destination(tmp_path, [study.runs[0].folder])
    (tmp_path / "methods.tex").write_text("Mine")
    with pytest.raises(ClickvarError, match=r"methods\.tex that clickvar did not write"):
        check_destination(tmp_path, [study.runs[0].folder])
