from pathlib import Path

import pytest

from clickvar.gate import update_baseline
from clickvar.gate.baseline import Baseline
from clickvar_contract import ClickvarError

SAMPLES = Path(__file__).parents[1] / "samples"


def test_a_change_to_one_case_is_one_line_of_a_small_file(jobs, baseline, write_run):
    before = baseline.read_text()
    assert len(before) < 30_000
    assert "/in" not in before
    changed = jobs.assign(dice=jobs["dice"].where(jobs.index >= 20, 1e-5))
    update_baseline(write_run("second", changed), baseline)
    lines = zip(before.splitlines(), baseline.read_text().splitlines(), strict=True)
    assert sum(old != new for old, new in lines) == 1
    assert Baseline.read(baseline).jobs()["dice"].sum() == pytest.approx(changed["dice"].sum())


def test_failed_jobs_are_one_line_of_their_case(jobs, baseline, write_run):
    before = baseline.read_text().splitlines()
    jobs.loc[[3, 12], "status"] = ["timeout", "crashed"]
    update_baseline(write_run("second", jobs), baseline)
    lines = zip(before, baseline.read_text().splitlines(), strict=True)
    changed = [new.strip() for old, new in lines if old != new]
    assert changed == ['"failed": {"3": "timeout", "12": "crashed"},']
    failed = Baseline.read(baseline).jobs().query("status != 'ok'")
    assert failed[["strategy", "case", "seed", "status"]].to_numpy().tolist() == [
        ["whole-1", "case_00", 3, "timeout"],
        ["whole-1", "case_00", 12, "crashed"],
    ]


def test_opens_format_1():
    sample = Baseline.read(SAMPLES / "baseline-1.json")
    assert (sample.format_version, len(sample.jobs())) == (1, 960)
    assert sample.models["promise-compact"].precision == "float32"
    assert sample.jobs()["status"].isna().all()


def test_opens_format_2():
    sample = Baseline.read(SAMPLES / "baseline-2.json")
    assert sample.format_version == 2
    assert sample.jobs()["status"].value_counts().to_dict() == {"ok": 960}
    assert sample.jobs()["dice"].mean() == pytest.approx(0.369, abs=5e-4)


def test_opens_a_file_that_windows_saved(baseline):
    expected = Baseline.read(baseline)
    baseline.write_text(baseline.read_text(), encoding="utf-8-sig", newline="\r\n")
    assert Baseline.read(baseline) == expected


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"format_version": 2', '"format_version": 3', "format 3.*upgrade"),
        ('"failed": {},', "", "expected `failed`.*whole-1, case case_00"),
        ('"failed": {}', '"failed": {"20": "crashed"}', "seeds from 0 to 19"),
        ('"format_version": 2,', "", "not a baseline"),
        ('"seeds": 20', '"seeds": 21', "jobs are missing"),
        ('"dice": [0', '"dice": [7', "less than or equal to 1"),
        (' "seeds"', '<<<<<<< HEAD\n "seeds"', "not valid JSON"),
    ],
)
def test_refuses_a_newer_or_damaged_file(baseline, old, new, cause):
    baseline.write_text(baseline.read_text().replace(old, new, 1))
    with pytest.raises(ClickvarError, match=cause):
        Baseline.read(baseline)


def test_a_run_that_is_too_small_leaves_the_baseline_alone(jobs, baseline, write_run):
    before = baseline.read_bytes()
    with pytest.raises(ClickvarError, match="too small"):
        update_baseline(write_run("small", jobs.query("seed < 3")), baseline)
    assert baseline.read_bytes() == before
