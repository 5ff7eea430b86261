import json

import pandas as pd
import pytest

from clickvar.analysis.study import Study
from clickvar.report import viewer
from clickvar.report.leaderboard import leaderboard_table
from clickvar.report.outputs import write_outputs
from clickvar_contract import ClickvarError
from report.parts import part
from report.simulated import Answers, simulate

CASES = "abcdefgh"
LIST = {"config": {"data": "cases.csv"}}


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    models = {"m": Answers(0.3, crash_every=3), "n": Answers(0.6)}
    return simulate(tmp_path_factory.mktemp("pooling") / "whole", models, list(CASES))


def assert_same_figures(one, other):
    for name in ("cases", "summary", "ranking", "comparisons", "model_comparisons"):
        frames = [getattr(study, name) for study in (one, other)]
        keys = [key for key in ("model", "strategy", "case", "metric") if key in frames[0]]
        pd.testing.assert_frame_equal(*(f.sort_values(keys, ignore_index=True) for f in frames))
    assert one.extent() == other.extent()


@pytest.mark.parametrize("interval", ["wilson", "bootstrap"])
def test_models_run_in_parts_get_the_figures_of_one_run(whole, interval):
    cuts = [("m", "fgh"), ("n", "ab"), ("m", "abcde"), ("n", "cdefgh")]
    merged = Study([part(whole, ids, f"model == '{m}'") for m, ids in cuts], interval=interval)
    assert_same_figures(merged, Study([whole], interval=interval))
    assert merged.extent() == (
        "the label in blobs (synthetic): 8 targets, 8 cases, 8 patients, 2 strategies, 3 seeds"
    )
    assert merged.notes_on("m") == ["For m, 8 cases were pooled from 2 runs."]


def test_the_viewer_shows_the_cases_of_every_part(whole):
    merged = Study([part(whole, "abc"), part(whole, "defgh")])
    assert viewer.viewer_targets(merged) == viewer.viewer_targets(Study([whole]))


def test_captions_tell_of_unequal_parts(whole, tmp_path):
    parts = [part(whole, "abc"), part(whole, "defgh", "seed < 2 and strategy == 'whole-1'")]
    study = Study(parts)
    assert "8 patients, whole-1, 2 to 3 seeds" in leaderboard_table(study).caption
    assert "3 patients, whole-5, 3 seeds" in leaderboard_table(study, "whole-5").caption
    assert study.subject("m").endswith("3 to 8 cases, 3 to 8 patients, 2 to 3 seeds")
    assert "average the 1 of 2 strategies that all models ran" in write_outputs(parts, tmp_path)


def test_different_models_that_share_no_case_are_refused(whole):
    with pytest.raises(ClickvarError, match="cannot rank m and n: no case was run by each"):
        Study([part(whole, "abc", "model == 'm'"), part(whole, "def", "model == 'n'")])


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({"split": "train", "scans": "/one/{}.nii"}, {"split": "test", "scans": "/two/{}.nii"}),
        (LIST | {"scans": "/ct/{}.nii"}, LIST | {"name": "rest", "scans": "/ct/{}.nii"}),
        (LIST | {"scans": "/ct/{}/ct.nii"}, LIST | {"name": "rest", "scans": "/ct/{}/ct.nii"}),
    ],
    ids=["splits", "lists of one folder", "lists with a folder a case"],
)
def test_parts_of_one_data_set_are_recognised(whole, first, second):
    study = Study([part(whole, "ab", **first), part(whole, "cd", **second)])
    assert study.leaderboard["cases"].tolist() == [4, 4]


@pytest.mark.parametrize(
    ("first", "second", "reason"),
    [
        ({}, {"name": "livers"}, "are not known to be parts"),
        ({}, {"synthetic": False}, "are not known to be parts"),
        (LIST | {"scans": "/ct/{}.nii"}, LIST | {"scans": "/mr/{}.nii"}, "are not known to be"),
        ({"label_choice": "1"}, {"label_choice": "2"}, "their labels are 1 and 2"),
    ],
)
def test_unrelated_data_are_refused(whole, first, second, reason):
    with pytest.raises(ClickvarError, match=f"share no case, and {reason}"):
        Study([part(whole, "ab", **first), part(whole, "cd", **second)])


def test_a_third_run_links_two_parts(whole):
    runs = [part(whole, "ab", name="x"), part(whole, "cd", name="y"), part(whole, "bc", name="z")]
    assert Study(runs).leaderboard["cases"].tolist() == [4, 4]


def test_eight_copies_in_one_run_are_one_case(whole):
    study = Study([part(whole, dict.fromkeys(CASES, "a"))])
    assert set(study.comparisons["verdict"]) == {"too few cases to tell"}
    assert_same_figures(study, Study([part(whole, "a")]))
    note = "Cases with the same scan and label count once: b is a, c is a, d is a and 4 more."
    assert note in study.notes
    assert set(study.labelled(study.leaderboard)["note"]) == {note}


def test_a_copy_in_another_run_counts_once(whole):
    study = Study([part(whole, {"x": "a", "d": "d"}), part(whole, "abc")])
    assert study.leaderboard["cases"].tolist() == [4, 4]
    assert_same_figures(study, Study([part(whole, "abcd")]))


def test_models_are_paired_on_a_case_that_they_know_by_two_ids(whole):
    renamed = part(whole, {"x": "a", "b": "b"}, "model == 'n'")
    study, plain = Study([part(whole, "ab", "model == 'm'"), renamed]), Study([part(whole, "ab")])
    assert study.leaderboard["cases"].tolist() == [2, 2]
    assert_same_figures(study, plain)
    assert study.locate("n", "a", "whole-1", 0)[1].case == "x"
    assert viewer.viewer_targets(study) == viewer.viewer_targets(plain)


def second_seed(rows):
    """Of the first two seeds, `m` crashes on the first."""
    return 2 * ((rows["seed"] < 2) & (rows["model"] == "m"))


def test_retries_show_in_every_output(whole, tmp_path):
    text = write_outputs([part(whole, "ab", retries=second_seed)], tmp_path, slices=False)
    note = "For m, 4 of 12 jobs (33.3%) succeeded only after a failed attempt."
    assert note in text
    assert note in (tmp_path / "leaderboard.md").read_text(encoding="utf-8")
    assert note in json.loads((tmp_path / "leaderboard.json").read_text())["notes"]
    notes = pd.read_csv(tmp_path / "leaderboard.csv", index_col="model")["note"]
    assert notes.dropna().to_dict() == {"m": note}
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert f'<p class="flag">{note}</p>' in page[page.index('id="failures"') :]


@pytest.mark.parametrize(
    ("old", "rest"), [("ab", ""), ("abc", " Retries were not recorded for 6 other jobs.")]
)
def test_retries_survive_a_run_that_has_no_record_of_them(whole, old, rest):
    runs = [part(whole, old), part(whole, "ab", retries=second_seed)]
    note = "For m, 4 of 12 jobs (33.3%) succeeded only after a failed attempt." + rest
    assert Study(runs).notes_on("m") == Study(runs[::-1]).notes_on("m") == [note]
