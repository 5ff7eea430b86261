import json
from pathlib import Path
from xml.etree import ElementTree

import pytest

from clickvar.gate import assert_no_regression
from tiny_scans import write_dataset


def test_the_assertion_for_pytest(jobs, baseline, write_run):
    lower = write_run("lower", jobs.assign(nsd=jobs["nsd"] - 0.05))
    assert_no_regression(lower, str(baseline), margins={"nsd": 0.06})
    with pytest.raises(AssertionError, match="net, overall: mean NSD"):
        assert_no_regression(lower, baseline)


def test_exit_statuses_and_files(jobs, write_run, command, tmp_path):
    baseline, out = tmp_path / "new/baseline.json", tmp_path / "out"

    def check(run, *options, status):
        files = ["--json", out / "a.json", "--junit", out / "a.xml", "--markdown", out / "a.md"]
        return command("check", run, "--baseline", baseline, *files, *options, status=status)

    assert check(write_run("first", jobs), "--update", status=0).out.startswith("PASS")
    lower = write_run("lower", jobs.assign(dice=jobs["dice"] - 0.015))
    assert check(lower, status=1).out.startswith("REGRESSION: 5 of 31")
    assert "REGRESSION" in (out / "a.md").read_text()
    refused = check(write_run("fewer", jobs.query("seed < 19")), status=2)
    assert refused.err.count("\n") == 1
    assert "seeds 19" in refused.err
    assert json.loads((out / "a.json").read_text())["status"] == "incomparable"
    assert "seeds 19" in ElementTree.parse(out / "a.xml").find(".//error").text


@pytest.fixture(scope="module")
def check_with_fault(clickvar, tmp_path_factory):
    """The failed findings of a real run of a model with that fault, against one without."""
    folder = tmp_path_factory.mktemp("faults")
    model = Path(__file__).parents[1] / "stand_ins/collapsing.py"
    run = ["run", "--model", model, "--data", write_dataset(folder / "data", count=8)]
    run += ["--strategy", "whole-1", "--strategy", "center-1", "--strategy", "boundary-1"]
    run += ["--strategy", "whole-5", "--seeds", 10, "--runtime", "local", "--audit", 0]
    options = ["--baseline", folder / "baseline.json", "--json", folder / "check.json"]
    clickvar(*run, "--out", folder / "sound")
    clickvar("check", folder / "sound", *options, "--update")

    def check(fault):
        clickvar(*run, "--option", f"fault={fault}", "--out", folder / fault)
        clickvar("check", folder / fault, *options, status=1)
        findings = json.loads((folder / "check.json").read_text())["findings"]
        return [each for each in findings if each["outcome"] == "fail"]

    return check


def test_a_model_that_finds_nothing_in_one_strategy_on_half_the_cases(check_with_fault):
    (finding,) = check_with_fault("empty")
    assert (finding["rule"], finding["strategy"]) == ("case", "whole-5")
    falls = {move["case"]: move["run"] for move in finding["cases"]}
    assert falls == dict.fromkeys(["case_0", "case_1", "case_2", "case_4"], 0)


def test_a_model_that_now_crashes_on_a_few_jobs(check_with_fault):
    (finding,) = check_with_fault("crash")
    assert finding["rule"] == "status"
    assert 0 < finding["run"] == len(finding["jobs"]) < 8
    assert {job["strategy"] for job in finding["jobs"]} == {"whole-5"}


@pytest.mark.docker
def test_a_container_made_sensitive_fails_against_its_steady_twin(clickvar, build_image, tmp_path):
    data = write_dataset(tmp_path / "data", count=8)
    for twin, sensitivity in {"steady": 0.01, "sensitive": 0.04}.items():
        image = build_image("twin.py", f"ENV SENSITIVITY={sensitivity}", tag=twin)
        plan = ["--strategy", "whole-1", "--seeds", 20, "--runtime", "docker", "--audit", 0]
        clickvar("run", "--data", data, "--model", image, *plan, "--out", tmp_path / twin)
    options = ["--baseline", tmp_path / "baseline.json", "--json", tmp_path / "check.json"]
    clickvar("check", tmp_path / "steady", *options, "--update")
    clickvar("check", tmp_path / "sensitive", *options, status=1)
    findings = json.loads((tmp_path / "check.json").read_text())["findings"]
    outcomes = {each["metric"]: each["outcome"] for each in findings if each["rule"] == "margin"}
    assert (outcomes["within_case_sd"], outcomes["dice"]) == ("fail", "pass")
