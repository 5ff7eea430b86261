"""A failure is scored only if it is the model's, and none is hidden."""

import pytest

from clickvar import ClickvarError, Job, load
from running.fixtures import SCRIPTED
from tiny_scans import make_case


def test_a_model_that_crashes_now_and_then_is_shown_to(benchmark, unreliable, clickvar):
    run = benchmark(**unreliable("crashes_every_third"), cases=1, seeds=3)
    rows = run.results()
    assert set(rows.status) == {"ok"}
    assert rows.retries.tolist() == [0, 1, 0, 1, 0, 1]
    note = "3 of 6 jobs (50.0%) succeeded only after a failed attempt"
    assert any(note in one for one in load(run.folder).footnotes(["unreliable.py"]))
    for output in "leaderboard.md", "report.html":
        assert note in (run.folder / output).read_text()


@pytest.mark.usefixtures("no_report")
class TestWithoutReport:
    def test_the_control_job_does_not_make_a_job_fail(self, benchmark, unreliable):
        rows = benchmark(**unreliable("crashes_every_second"), cases=1).results()
        assert set(rows.status) == {"ok"}

    @pytest.mark.parametrize("start", [1, 3])
    def test_a_brief_outage_costs_no_score(self, benchmark, unreliable, start):
        run = benchmark(**unreliable("has_an_outage", **{"from": start}), cases=2)
        rows = run.results()
        assert set(rows.status) == {"ok"}
        assert rows.dice.min() > 0
        retried = rows[rows.retries > 0].iloc[0]
        assert retried.retries == {1: 2, 3: 3}[start], "from the third call, a batch fails first"
        assert "out of memory" in run.log(Job(*retried[["model", "case", "strategy", "seed"]]))

    def test_a_case_that_always_hangs_is_given_up(self, benchmark, unreliable, calls):
        scan = make_case(1)[0].digest()
        run = benchmark(**unreliable("hangs_on_a_scan", scan=scan), seeds=20, timeout=0.5)
        rows = run.results().set_index("case")
        assert set(rows.status["case_1"]) == {"timeout"}
        assert set(rows.status.drop("case_1")) == {"ok"}
        assert rows.cause.str.contains("first 3 jobs of its case all timed out").sum() == 37
        assert sum(scan in call for call in calls()) == 1 + 3 * 2, "a batch, and three jobs twice"

    @pytest.mark.parametrize("workers", [1, 3])
    def test_a_case_that_hangs_on_some_prompts_keeps_its_others(
        self, benchmark, unreliable, workers
    ):
        hangs = unreliable("hangs_on_a_scan", scan=make_case(1)[0].digest(), **{"from": 5})
        run = benchmark(
            **hangs,
            cases=2,
            seeds=3,
            strategies=["center-5", "whole-5", "whole-1"],
            timeout=1,
            workers=workers,
        )
        statuses = run.results().query("case == 'case_1'").groupby("strategy").status.agg(set)
        assert statuses.to_dict() == {
            "center-5": {"timeout"},
            "whole-5": {"timeout"},
            "whole-1": {"ok"},
        }

    def test_a_small_run_that_only_failed_is_tried_again(self, benchmark, unreliable, monkeypatch):
        options = unreliable("needs_a_licence") | {"strategies": "whole-2", "cases": 1}
        with pytest.raises(ClickvarError, match="no licence"):
            benchmark(**options)
        monkeypatch.setenv("LICENCE", "yes")
        assert set(benchmark(**options).results().status) == {"ok"}


def test_a_small_run_that_only_fails_exits_1_each_time(clickvar, tiny_data, tmp_path):
    command = "run", "--data", tiny_data, "--model", SCRIPTED, "--option", "does=error"
    command += "--strategy", "whole-1", "--seeds", 1, "--runtime", "local", "--out", tmp_path
    for _ in range(2):
        assert "failed every job" in clickvar(*command, status=1).stderr
    assert load(tmp_path).results.status.tolist() == ["error"] * 3
