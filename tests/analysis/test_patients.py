"""Patients are the units, whatever the number of their cases and targets."""

import numpy as np
import pandas as pd
import pytest

from clickvar.analysis.cases import COUNTS
from clickvar.analysis.patients import patients_of
from clickvar.analysis.study import Study
from clickvar.prompts.strategies import parse
from clickvar.storage.manifest import CaseRecord, TargetRecord
from clickvar_contract import ClickvarError
from report.parts import Part, part

STRATEGIES = ["whole-1", "center-1", "boundary-1", "whole-5", "whole-20"]
FRAMES = ["summary", "ranking", "comparisons", "model_comparisons", "recommendations"]


def record(scan, label="l", **others):
    return CaseRecord(scan=scan, label=label, image_path="", label_path="", **others)


@pytest.fixture
def made(small_run):
    """A run of these rows. Their `scan` defaults to the case, and `mm3` to 500."""

    def make(rows, config=None, **by_case):
        rows = rows.reset_index(drop=True)
        rows = rows.assign(status="ok", nsd=rows["dice"], scan=rows.get("scan", rows["case"]))
        rows = rows.assign(mm3=rows.get("mm3", 500.0), seconds=0.1, prediction=1)
        rows["clicks"] = rows["strategy"].map(lambda name: parse(name).effort or 1)
        manifest = small_run.manifest.model_copy(deep=True, update={"config": config or {}})
        manifest.models = dict.fromkeys(rows["model"], manifest.models["m"])
        manifest.data.cases = {
            id: record(
                own["scan"].iloc[0],
                f"label of {id}",
                targets={
                    name: TargetRecord(digest=f"{id}{n}", structure=name.split("#")[0], mm3=mm3)
                    for n, (name, mm3) in enumerate(
                        own.groupby("target", sort=False)["mm3"].first().items()
                    )
                },
                **{key: values.get(id) for key, values in by_case.items()},
            )
            for id, own in rows.groupby("case")
        }
        return Part(small_run.folder, manifest, small_run, rows, {})

    return make


def random_rows(patients):
    levels = [["m", "n"], [f"c{n}" for n in range(patients)], ["x#1", "x#2"], STRATEGIES, range(4)]
    names = ["model", "case", "target", "strategy", "seed"]
    rows = pd.MultiIndex.from_product(levels, names=names).to_frame(index=False)
    return rows.assign(dice=np.random.default_rng(0).random(len(rows)))


def rows_of(scores):
    """From {(case, target, strategy): each seed's Dice}."""
    rows = [("m", *key, *job) for key, seeds in scores.items() for job in enumerate(seeds)]
    return pd.DataFrame(rows, columns=["model", "case", "target", "strategy", "seed", "dice"])


def test_cases_are_linked_through_any_mark_and_any_other_case():
    cases = [
        ("e", record("5")),
        ("d", record("4", fingerprint="f")),
        ("c", record("2", fingerprint="f")),
        ("a", record("1", patient="5")),
        ("b", record("2", patient="5")),
    ]
    expected = dict.fromkeys("abcd", "a") | {"e": "e"}
    assert patients_of(cases) == patients_of(cases[::-1]) == expected


def test_hand_worked(made):
    scores = {
        ("a", "x#1", "whole-1"): [0.2, 0.4],
        ("a", "x#2", "whole-1"): [0.8, 0.6],
        ("b", "x", "whole-1"): [1.0, 0.8],
        ("c", "y", "whole-1"): [0.1, 0.1],
    }
    rows = rows_of(scores).assign(mm3=np.repeat([1000.0, 999.0, 5000.0, 1e5], 2))
    study = Study([made(rows, patient={"a": "p", "b": "p"})])
    assert study.targets["dice"].tolist() == pytest.approx([0.3, 0.7, 0.9, 0.1])
    assert study.cases["dice"].tolist() == pytest.approx([0.5, 0.9, 0.1])
    assert study.patients["dice"].tolist() == pytest.approx([0.7, 0.1])
    row = study.summary.iloc[0]
    assert row[COUNTS].tolist() == [4, 3, 2]
    assert row["dice"] == pytest.approx(0.4)
    assert row["within_case_sd"] == pytest.approx(0.02**0.5 / 2)  # though a's mean never moves
    assert row["worst_decile_dice"] == pytest.approx((0.6 + 0.1) / 2)
    assert row["dice_sd"] == pytest.approx(np.std([0.425, 0.375], ddof=1))
    assert study.structures[["structure", *COUNTS]].to_numpy().tolist() == [
        ["x", 3, 2, 1],
        ["y", 1, 1, 1],
    ]
    assert study.structures["dice"].tolist() == pytest.approx([0.7, 0.1])
    assert study.sizes.set_index("size")["dice"].to_dict() == pytest.approx(
        {"0.1 to 1 mL": 0.7, "1 to 10 mL": 0.6, "100 mL or more": 0.1}
    )
    assert study.extent().startswith("x, y in blobs (synthetic): 4 targets, 3 cases, 2 patients,")


@pytest.mark.parametrize("patients", [5, 8])
@pytest.mark.parametrize("how", ["lesions", "scan", "fingerprint", "patient", "runs"])
def test_doubling_adds_no_units(made, how, patients):
    rows = random_rows(patients)
    again = rows.assign(case=rows["case"] + "x")
    marks = {id: id[:2] for id in [*rows["case"], *again["case"]]}
    if how == "lesions":
        runs = [made(pd.concat([rows, rows.assign(target=rows["target"] + "0")]))]
    elif how == "scan":
        runs = [made(pd.concat([rows, again]).assign(scan=lambda all: all["case"].map(marks)))]
    elif how == "runs":
        runs = [made(rows, patient=marks), made(again, patient=marks)]
    else:
        runs = [made(pd.concat([rows, again]), **{how: marks})]
    once, twice = Study([made(rows)]), Study(runs)
    for name in [*FRAMES, "structures", "sizes"]:
        one, other = getattr(once, name), getattr(twice, name)
        assert set(other["patients"]) == {patients}
        assert (other["targets"] == 2 * one["targets"]).all()
        pd.testing.assert_frame_equal(*(f.drop(columns=["targets", "cases"]) for f in (one, other)))


def test_strategies_are_compared_on_the_targets_that_have_both(made):
    scores = {
        ("a", "x#1", "whole-1"): [0.8],
        ("a", "x#2", "whole-1"): [0.2],
        ("a", "x#1", "recorded"): [0.9],
    }
    study = Study([made(rows_of(scores))])
    row = study.comparisons.iloc[0]
    assert (row["difference"], row["targets"]) == (pytest.approx(0.1), 1)
    assert study.overall_strategies == ["whole-1"]
    assert study.leaderboard["dice"].item() == 0.5


def test_targets_are_paired_by_digest_and_take_the_real_name(made):
    rows = random_rows(3)
    named = made(rows.query("model == 'n'"))
    numbers = {"x#1": "7#2", "x#2": "7#1"}
    numbered = made(rows.query("model == 'm'").replace({"target": numbers}))
    study = Study([numbered, named])
    pd.testing.assert_frame_equal(study.targets, Study([made(rows)]).targets)
    assert study.locate("m", "c0", "whole-1", 0, "x#1")[1].target == "7#2"


def test_a_run_of_format_1_takes_the_name_and_volume_of_a_later_one(small_run):
    later = part(small_run, "ab")
    later.rows["target"] = "tumour"
    for case in later.manifest.data.cases.values():
        case.targets = {"tumour": TargetRecord(digest=case.label, structure="tumour", mm3=70)}
    study = Study([small_run, later])
    assert len(study.results) == len(small_run.results())
    assert set(zip(study.targets["target"], study.targets["target_mm3"], strict=True)) == {
        ("tumour", 70)
    }
    assert study.locate("m", "a", "whole-1", 0, "tumour")[1].target == "label"


def test_parts_must_have_the_same_structures_split_alike(made):
    rows = random_rows(4)
    first, second = rows.query("case < 'c2'"), rows.query("case >= 'c2'")
    with pytest.raises(ClickvarError, match="structures differ: only one has y"):
        Study([made(first), made(second.replace({"target": {"x#2": "y"}}))])
    with pytest.raises(ClickvarError, match="split structures differently"):
        Study([made(first, {"pieces": "separate"}), made(second, {"pieces": "together"})])


def test_notes_on_channels_and_cases_left_out(pieces_run, changed):
    run = changed(pieces_run, {"data.left_out": ["z"], "models.m.channels": ["PET", "CT"]})
    assert Study([run]).footnotes(["m", "n"])[1:] == [
        "The channel PET was resampled on to the label's grid in 3 cases.",
        "1 case (z) had no chosen structure, and did not count.",
        "m received the channels PET and CT.",
    ]
