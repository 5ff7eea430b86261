import json
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clickvar.gate import check, update_baseline
from clickvar.gate.findings import judge
from clickvar.gate.pairing import BrokenJob, Paired, Place
from clickvar.gate.thresholds import DEFAULT_MARGINS, WORSE, Thresholds
from clickvar_contract import ClickvarError


def failed(result):
    return {(each.rule, each.strategy, each.metric) for each in result.failures}


def spread(jobs, factor, strategy):
    mean = jobs.groupby(["case", "strategy"])["dice"].transform("mean")
    wider = mean + factor * (jobs["dice"] - mean)
    return jobs.assign(dice=wider.where(jobs["strategy"] == strategy, jobs["dice"]))


def crash(jobs, which, status="crashed"):
    crashed = jobs.copy()
    crashed.loc[jobs.eval(which), ["status", "dice", "nsd"]] = status, 0.0, 0.0
    return crashed


def test_an_identical_run_passes_in_any_order_and_with_no_margins(jobs, checked):
    result = checked(jobs[::-1], margins=dict.fromkeys(DEFAULT_MARGINS, 0), alpha=1)
    assert [each.outcome for each in result.findings] == ["pass"] * 31


@pytest.mark.parametrize("metric", ["dice", "nsd"])
def test_a_mean_must_fall_by_more_than_its_margin(jobs, checked, metric):
    assert not failed(checked(jobs.assign(**{metric: jobs[metric] - 0.01})))
    lower = jobs.assign(**{metric: jobs[metric] - 0.0101})
    assert ("margin", "overall", metric) in failed(checked(lower))
    assert {name for _, _, name in failed(checked(lower))} == {metric}
    assert not failed(checked(lower, margins={metric: 0.011}))


def test_more_spread_in_one_strategy_fails_at_an_unchanged_mean(jobs, checked):
    assert not failed(checked(spread(jobs, 1.19, "center-1")))
    wider = spread(jobs, 1.25, "center-1")
    (finding,) = checked(wider).failures
    assert (finding.strategy, finding.metric) == ("center-1", "within_case_sd")
    assert finding.run == pytest.approx(1.25 * finding.baseline, abs=1e-5)
    rises = [move.run - move.baseline for move in finding.cases]
    assert rises and rises == sorted(rises, reverse=True)
    assert not failed(checked(wider, margins={"within_case_sd_share": 0.3}))
    assert not failed(checked(wider, margins={"within_case_sd": 0.01}))


def test_failed_jobs_raise_the_failure_rate(jobs, checked):
    crashed = crash(jobs, "seed == 3")
    found = {each.metric: each for each in checked(crashed).failures if each.strategy == "overall"}
    assert found["failure_rate"].run == pytest.approx(0.05)
    assert "worst_decile_dice" in found


@pytest.mark.parametrize("strategy", ["whole-1", "whole-5"])
def test_one_case_fails_alone_when_it_collapses_in_any_strategy(jobs, checked, strategy):
    def fallen(drop):
        cell = (jobs["case"] == "case_07") & (jobs["strategy"] == strategy)
        return checked(jobs.assign(dice=jobs["dice"] - drop * cell))

    assert {each.outcome for each in fallen(0.19).findings if each.rule == "case"} == {"pass"}
    (finding,) = fallen(0.2).failures
    assert (finding.rule, finding.strategy) == ("case", strategy)
    assert [move.case for move in finding.cases] == ["case_07"]
    assert finding.baseline - finding.run == pytest.approx(0.2, abs=1e-5)


def test_a_fall_that_a_few_seeds_explain_is_listed_and_passes(jobs, write_run, tmp_path):
    jobs, path = jobs.query("seed < 10").assign(dice=0.9), tmp_path / "ten.json"
    update_baseline(write_run("first", jobs), path)
    unlucky = jobs.eval("case == 'case_01' and seed < 4")
    run = jobs.assign(dice=0.9 * ~unlucky)
    found = [each for each in check(write_run("second", run), path).findings if each.rule == "case"]
    assert [each.outcome for each in found] == ["inconclusive"] * 5

    # Beside it, a smaller fall on every seed fails, and is the one that the finding describes.
    run.loc[run.eval("case == 'case_02' and strategy == 'whole-1'"), "dice"] = 0.65
    (finding,) = check(write_run("third", run), path).failures
    assert (finding.strategy, finding.run) == ("whole-1", pytest.approx(0.65))
    assert [move.case for move in finding.cases] == ["case_01", "case_02"]


@pytest.mark.parametrize("status", ["crashed", "timeout", "wrong-grid"])
def test_one_job_that_ran_in_the_baseline_must_not_fail(jobs, checked, status):
    (finding,) = checked(crash(jobs, "index == 25", status)).failures
    assert (finding.rule, finding.baseline, finding.run) == ("status", 0, 1)
    assert finding.jobs == [BrokenJob("net", "center-1", "case_00", 5, status)]


def test_a_job_may_go_on_failing_but_a_mended_one_excuses_no_other(jobs, write_run, tmp_path):
    path = tmp_path / "crashes.json"
    jobs.loc[2, ["dice", "nsd"]] = 0.0
    update_baseline(write_run("first", crash(jobs, "index < 2")), path)
    assert check(write_run("same", crash(jobs, "index == 0", "timeout")), path).status == "pass"
    (finding,) = check(write_run("other", crash(jobs, "index == 2")), path).failures
    assert [job.seed for job in finding.jobs] == [2]


def test_a_baseline_of_format_1_gates_all_but_the_status(jobs, baseline, checked):
    fields = json.loads(re.sub(r'"failed": \{\},', "", baseline.read_text()))
    for id, case in fields["cases"].items():
        fields["cases"][id] = {"scan": case["scan"], "label": case["label"]}
        for cases in fields["models"]["net"]["scores"].values():
            cases[id] = cases[id]["label"]
    baseline.write_text(json.dumps(fields | {"format_version": 1}))
    jobs = jobs.assign(target="tumour")
    result = checked(crash(jobs, "index == 25"))
    assert result.status == "pass"
    assert "status" not in {each.rule for each in result.findings}
    for text in (result.text(), result.markdown(), result.json(), result.junit()):
        assert "the check for jobs that now fail is skipped" in text
    assert failed(checked(crash(jobs, "index < 20"))) == {("case", "whole-1", "dice")}


def test_limits_hold_whatever_the_baseline(jobs, checked):
    limits = {"dice": 0.5, "nsd": 0.9, "whole-5:within_case_sd": 0.01, "failure_rate": 0}
    assert failed(checked(jobs, limits=limits)) == {
        ("limit", "overall", "nsd"),
        ("limit", "whole-5", "within_case_sd"),
    }
    with pytest.raises(ClickvarError, match="did you mean 'center-1'"):
        checked(jobs, limits={"centr-1:dice": 0.5})


def test_an_alpha_that_the_cases_cannot_reach_is_refused(jobs, checked):
    with pytest.raises(ClickvarError, match="too small to tell"):
        checked(jobs, alpha=1e-4)


def test_an_alpha_that_the_seeds_cannot_reach_is_refused(jobs, write_run, tmp_path):
    run, path = write_run("ten", jobs.query("seed < 10")), tmp_path / "ten.json"
    update_baseline(run, path)
    with pytest.raises(ClickvarError, match="10 seeds give no p below"):
        check(run, path, Thresholds(alpha=5e-4))


@given(cases=st.integers(8, 16), size=st.sampled_from([0.01, 0.1]), seed=st.integers(0, 2**31))
def test_a_run_with_no_worse_figure_never_fails(cases, size, seed):
    """Most cases may be worse, as long as the others make up for them."""
    random = np.random.RandomState(seed)
    before = random.uniform(0.3, 0.6, (cases, 2, 5))
    harm = random.uniform(-size / 4, size, before.shape)
    harm[0] -= np.maximum(harm.sum(axis=0), 0)
    groups = [("m", "overall"), ("m", "whole-1")]
    falls = harm[..., :1].repeat(10, axis=-1)
    paired = Paired(
        [Place(id, id) for id in map(str, range(cases))],
        groups,
        before,
        before + harm * WORSE,
        falls,
        [],
    )
    assert {each.outcome for each in judge(paired, Thresholds())} == {"pass"}
