import json
from xml.etree import ElementTree

import pytest

from clickvar.gate import check, update_baseline


def test_each_form_names_the_metric_strategy_and_cases(jobs, checked):
    drop = (0.05 + 0.01 * (jobs["case"] == "case_05")) * (jobs["strategy"] == "whole-5")
    result = checked(jobs.assign(nsd=jobs["nsd"] - drop))
    suite = ElementTree.fromstring(result.junit()).find("testsuite")
    assert (suite.get("tests"), suite.get("failures")) == (str(len(suite)), "2")
    failure = suite.find("testcase[@name='whole-5 nsd margin']/failure")
    for text in (result.text(), result.markdown(), failure.text.replace("\n", " Cases: ", 1)):
        (line,) = (line for line in text.splitlines() if "net, whole-5: mean NSD" in line)
        assert "(−0.051); margin 0.01; adjusted p <0.001. Cases: case_05" in (
            line.replace("\\", "").replace("&lt;", "<")
        )
    fields = json.loads(result.json())
    worst = min(fields["findings"], key=lambda finding: finding["change"])
    assert (fields["status"], worst["strategy"], worst["metric"]) == (
        "regression",
        "whole-5",
        "nsd",
    )
    assert worst["change"] == pytest.approx(-0.05 - 0.01 / 12)
    assert [len(worst["cases"]), worst["cases"][0]["case"]] == [12, "case_05"]


def test_each_form_names_a_job_that_now_fails(jobs, checked):
    jobs.loc[25, ["status", "dice", "nsd"]] = "timeout", 0.0, 0.0
    result = checked(jobs)
    failure = ElementTree.fromstring(result.junit()).find(".//failure").text
    for text in (result.text(), result.markdown().replace("\\", ""), failure):
        assert "net: 1 job that ran in the baseline failed in this run." in text
        assert "case_00 center-1 seed 5 (timeout)" in text
    (finding,) = (each for each in json.loads(result.json())["findings"] if each["jobs"])
    assert (finding["rule"], finding["outcome"], finding["change"]) == ("status", "fail", 1)


def test_each_form_shows_retries_which_do_not_fail(jobs, write_run, tmp_path):
    jobs.loc[0, ["status", "dice", "nsd"]] = "crashed", 0.0, 0.0
    update_baseline(write_run("first", jobs), tmp_path / "b.json")
    retried = jobs.assign(retries=(jobs.index < 7).astype(int)).astype({"retries": "Int64"})
    retried.loc[25, "retries"] = 2
    result = check(write_run("second", retried), tmp_path / "b.json")
    assert result.status == "pass"
    for text in (result.text(), result.markdown().replace("\\", ""), result.junit()):
        assert "7 jobs succeeded only after a retry" in text
        assert "net: case_00 center-1 seed 5 (2 failed attempts)" in text
    assert "3 more; --json lists them." in result.text()
    suite = ElementTree.fromstring(result.junit()).find("testsuite")
    assert (int(suite.get("tests")), suite.get("failures")) == (len(suite.findall("testcase")), "0")
    first, *others = json.loads(result.json())["retried"]
    assert list(first.values()) == ["net", "center-1", "case_00", 5, 2, None]
    assert [job["seed"] for job in others] == [1, 2, 3, 4, 5, 6]


@pytest.mark.parametrize("retries", [0, None])
def test_no_retries_or_uncounted_ones_are_not_mentioned(jobs, checked, retries):
    result = checked(jobs.assign(retries=retries).astype({"retries": "Int64"}))
    assert json.loads(result.json())["retried"] == []
    assert "retry" not in result.text() + result.markdown() + result.junit()


def test_names_stay_text(jobs, write_run, tmp_path):
    jobs = jobs.assign(model="<script>|*", case="]]>\x1b[31m" + jobs["case"])
    update_baseline(write_run("first", jobs), tmp_path / "b.json")
    result = check(write_run("second", jobs.assign(dice=0.0)), tmp_path / "b.json")
    assert ElementTree.fromstring(result.junit())[0][0].get("classname") == "<script>|*"
    assert "<script>" not in result.markdown()
    assert r"&lt;script&gt;\|\*" in result.markdown()
    assert "\x1b" not in result.text()
