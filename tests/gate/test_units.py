"""The gate on cases with several targets, and patients with several cases."""

import pandas as pd
import pytest

from clickvar.gate import check, update_baseline
from clickvar.storage.manifest import ChannelRecord
from clickvar_contract import ClickvarError


def split(jobs, count):
    pieces = [jobs.assign(target=f"lesion#{number + 1}") for number in range(count)]
    return pd.concat(pieces, ignore_index=True)


def in_pairs(manifest):
    for id, case in manifest.data.cases.items():
        case.patient = f"MRN-{id[:7]}"


@pytest.fixture
def compared(write_run, tmp_path):
    def compare(before, after, edit=None):
        update_baseline(write_run("before", before, edit), tmp_path / "b.json")
        return check(write_run("after", after, edit), tmp_path / "b.json")

    return compare


def test_more_lesions_or_cases_of_a_patient_are_no_more_evidence(jobs, compared, tmp_path):
    worse = jobs.assign(dice=jobs["dice"] - 0.05 * (jobs["case"] < "case_04"))

    def twice(rows):
        return pd.concat([rows, rows.assign(case=rows["case"] + "x")])

    def tests(result):
        return [each.p for each in result.findings if each.rule == "margin"]

    once = compared(jobs, worse)
    assert {each.outcome for each in once.findings} == {"pass", "inconclusive"}
    assert compared(twice(jobs), twice(worse)).status == "regression"
    assert tests(compared(split(jobs, 2), split(worse, 2))) == tests(once)
    paired = compared(twice(jobs), twice(worse), in_pairs)
    assert tests(paired) == tests(once)
    assert "24 targets, 24 cases, 12 patients" in paired.scope
    assert "MRN" not in (tmp_path / "b.json").read_text()


def test_one_lesion_of_five_that_collapses_fails_and_is_named(jobs, compared):
    before = split(jobs, 5)
    after = before.copy()
    lost = after.eval("case == 'case_03' and target == 'lesion#4' and strategy == 'whole-1'")
    after.loc[lost, "dice"] = 0.0
    after.loc[lost & (after["seed"] == 1), "status"] = "timeout"
    after.loc[0, "retries"] = 1
    result = compared(before, after)
    assert [each.rule for each in result.failures] == ["case", "status"]
    for words in (
        "Targets: case_03 lesion#4 0.",
        "case_03 lesion#4 whole-1 seed 1 (timeout)",
        "case_00 lesion#1 whole-1 seed 0 (1 failed attempt)",
        "on lesion in Tiny (synthetic): 60 targets, 12 cases, 12 patients",
    ):
        assert words in result.text()


def test_targets_are_paired_by_digest(jobs, compared):
    before = split(jobs, 2)
    before.loc[before["target"] == "lesion#2", "dice"] = 0.2
    renamed = before.replace({"target": {"lesion#1": "lesion#2", "lesion#2": "lesion#1"}})
    assert all(each.run == each.baseline for each in compared(before, renamed).findings)


def test_it_takes_eight_patients_whichever_side_groups_them(jobs, baseline, write_run):
    def grouped(manifest):
        for id in list(manifest.data.cases)[:6]:
            manifest.data.cases[id].patient = "one"

    with pytest.raises(ClickvarError, match=r"too small to tell.*7 patients"):
        check(write_run("grouped", jobs, grouped), baseline)
    fields = baseline.read_text()
    for number in range(6):
        fields = fields.replace(f'"patient": "case_0{number}"', '"patient": "case_00"')
    baseline.write_text(fields)
    with pytest.raises(ClickvarError, match=r"too small to tell.*7 patients"):
        check(write_run("apart", jobs), baseline)


def test_a_channel_must_not_change_but_a_models_choice_may(jobs, write_run, tmp_path):
    def with_pet(digest, given):
        def edit(manifest):
            manifest.data.cases["case_01"].channels["PET"] = ChannelRecord(digest=digest, path="")
            manifest.models["net"].channels = given

        return edit

    update_baseline(write_run("first", jobs, with_pet("p", ["CT"])), path := tmp_path / "b.json")
    result = check(write_run("second", jobs, with_pet("p", ["CT", "PET"])), path)
    assert result.notes == ["net has the channels CT, PET; the baseline has CT."]
    with pytest.raises(ClickvarError, match="the channel PET differs for case_01"):
        check(write_run("third", jobs, with_pet("q", ["CT"])), path)
