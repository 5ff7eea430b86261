"""The outputs of a run with several targets, structures and channels."""

import json

import pandas as pd
import pytest

from clickvar.analysis.study import Study
from clickvar.report import page, viewer
from clickvar.report.outputs import write_outputs
from clickvar.report.tables import all_tables
from report.parts import part


@pytest.fixture(scope="module")
def site(pieces_run, tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    (folder / "terminal.md").write_text(write_outputs([pieces_run], folder, slices=False))
    return folder


def test_every_output_names_and_counts_what_was_scored_but_no_listed_patient(site):
    files = {path: path.read_text("utf-8", "replace") for path in site.rglob("*.*")}
    assert {"by-size.tex", "structures.md", "score-by-size_m.svg"} <= {path.name for path in files}
    for path, text in files.items():
        assert "MRN" not in text
        assert "organ" in text or path.suffix in (".png", ".pdf", ".bib")
        if path.suffix in (".md", ".tex", ".svg", ".html"):
            assert "3 cases, 2 patients" in text.replace("cases of", "cases,"), path
    board = json.loads(files[site / "leaderboard.json"])
    assert board["structures"] == ["organ", "lesion"]
    assert [board["overall"][0][what] for what in ("targets", "cases", "patients")] == [9, 3, 2]


def test_a_structures_row_is_the_mean_over_patients(site, pieces_run):
    rows = pieces_run.results().query("model == 'n' and target != 'organ'")
    a, b, c = rows.groupby("case")["dice"].mean()
    for name in ("structures", "by-structure"):
        table = pd.read_csv(site / f"tables/{name}.csv", index_col=["model", "structure"])
        assert table["dice"]["n", "lesion"] == pytest.approx(((a + b) / 2 + c) / 2)


def test_failures_and_retries_name_their_target(pieces_run):
    run = part(pieces_run, "abc", retries=lambda rows: 1 * (rows["target"] == "lesion#2"))
    tables = all_tables(Study([run]))
    first = tables["failures"]["m"].cells.iloc[0].tolist()
    assert first[2:] == ["a, organ, whole-1, seed 0", "18", "9", "3", "2"]
    assert tables["retries"]["n"].cells.iloc[0].tolist() == ["a, lesion#2", "whole-1, seed 0", "6"]
    assert Study([run]).retry_notes["n"].startswith("For n, 18 of 54 jobs")


def test_the_viewer_takes_each_cases_worst_targets_in_turn(pieces_run, monkeypatch):
    monkeypatch.setattr(viewer, "MOST_PICTURES", 6)
    monkeypatch.setattr(page, "MOST_LISTED", 1)
    study = Study([pieces_run])
    means = pieces_run.results().groupby(["case", "target"])["dice"].mean()
    worst = {", ".join(key) for key in means.groupby("case").idxmin()}
    drawn = viewer.viewer_targets(study)
    assert {target["name"] for target in drawn} == worst
    assert [channel["name"] for channel in drawn[0]["channels"]] == ["CT", "PET"]
    listed = {name for name, *_ in page._spread(study, "m", worst)["strategies"]["whole-1"]}
    assert worst <= listed and len(listed) <= 4
