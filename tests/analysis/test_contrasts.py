import numpy as np
import pytest
from scipy import stats

from clickvar.analysis import contrasts
from clickvar.analysis.cases import per_target
from clickvar.analysis.ranks import averaged_overall, shared_jobs, with_overall
from clickvar.analysis.significance import holm

BASE = np.linspace(0.3, 0.6, 8)
STEP = np.linspace(0.8, 1.2, 8)
PAPER = {
    "whole-1": 0,
    "whole-5": 0.2,
    "whole-20": 0.21,
    "center-1": 0.1,
    "boundary-1": -0.1,
    "center-20": 0.22,
    "boundary-20": 0.2,
}


def strategy_comparisons(results):
    return contrasts.strategy_comparisons(per_target(results))


def model_comparisons(results):
    targets = per_target(shared_jobs(results))
    return contrasts.model_comparisons(with_overall(targets, averaged_overall(targets)))


@pytest.fixture
def compared(jobs):
    def compare(gains, cases=8):
        scores = {("m", name): (BASE + gain * STEP)[:cases] for name, gain in gains.items()}
        return strategy_comparisons(jobs(scores)).query("metric == 'dice'")

    return compare


def test_the_papers_findings_hand_worked(compared):
    table = compared(PAPER)
    planned = table.query("family == 'planned'")
    assert planned["difference"].tolist() == pytest.approx([0.2, 0.1, 0.18])
    assert planned["p"].tolist() == [2 / 256] * 3
    assert planned["p_holm"].tolist() == [6 / 256] * 3
    assert table["verdict"].dropna().tolist() == ["holds"] * 4
    past_five = table.query("family == 'interval'").iloc[0]
    assert past_five["difference"] == pytest.approx(0.01)
    assert np.isnan(past_five["p"])
    exploratory = table.query("family == 'exploratory'")
    assert len(exploratory) == 4
    assert exploratory["p_holm"].isna().all()


@pytest.mark.parametrize(
    ("change", "verdicts"),
    [
        ({"center-1": -0.05}, ["holds", "reversed", "holds", "holds"]),
        ({"center-1": 0}, ["holds", "not shown", "holds", "holds"]),
        ({"whole-5": 0.02}, ["holds", "holds", "holds", "reversed"]),
        ({"whole-5": -0.1, "whole-20": -0.3}, ["reversed", "holds", "holds", "not shown"]),
        ({"center-20": -0.1}, ["holds", "holds", "reversed", "holds"]),  # the gap grew, upside down
    ],
)
def test_verdicts(compared, change, verdicts):
    assert compared(PAPER | change)["verdict"].dropna().tolist() == verdicts


@pytest.fixture
def gap(jobs):
    """The finding on the region, from each case's gap at one click and at 20."""

    def finding(early, late):
        scores = {"center-1": 0.5 + early, "center-20": 0.5 + late}
        scores |= dict.fromkeys(["boundary-1", "boundary-20"], np.full(len(early), 0.5))
        return strategy_comparisons(jobs({("m", name): scores[name] for name in scores})).iloc[0]

    return finding


def noise(seed, sd, cases=26):
    values = np.random.default_rng(seed).normal(0, sd, cases)
    return values - values.mean()


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(
    ("early", "late", "verdict"),
    [
        (0.1, -0.097, "not shown"),
        (0.097, -0.1, "not shown"),
        (0.1, -0.02, "holds"),
        (0.1, 0, "holds"),
        (0.1, 0.02, "holds"),
        (0.02, -0.1, "reversed"),
        (0, 0.1, "reversed"),
    ],
)
def test_the_gaps_size_must_change(gap, sign, early, late, verdict):
    row = gap(sign * early + noise(0, 0.02), sign * late + noise(1, 0.02))
    assert row["verdict"] == verdict
    assert row["difference"] == pytest.approx(abs(early) - abs(late))
    assert row["low"] < row["difference"] < row["high"]
    assert (row["low"] < 0 < row["high"]) == (row["p"] > 0.05) == (verdict == "not shown")


@pytest.mark.parametrize("size", [0, 0.02])
def test_less_noise_is_no_smaller_gap(gap, size):
    assert gap(size + noise(0, 0.15), size + noise(1, 0.002))["verdict"] == "not shown"


def test_a_gap_that_changes_sign_is_tested_by_the_sum(gap):
    early, late = 0.1 + noise(0, 0.02), -0.08 + noise(1, 0.02)
    row, expected = gap(early, late), stats.ttest_1samp(early + late, 0).confidence_interval()
    assert (row["low"], row["high"]) == pytest.approx(tuple(expected))
    assert row["p"] == pytest.approx(stats.wilcoxon(early + late).pvalue)


def test_both_gains_of_diminishing_returns_are_from_the_same_cases(jobs):
    five = np.r_[0.01 + BASE, [0.9] * 8]
    scores = {"whole-1": np.r_[BASE, [0.1] * 8], "whole-5": five, "whole-20": five[:8] + 0.1 * STEP}
    table = strategy_comparisons(jobs({("m", name): scores[name] for name in scores}))
    assert set(table.query("family == 'interval'")["verdict"]) == {"reversed"}


def test_diminishing_returns_get_no_verdict_without_one_click(jobs):
    scores = {("m", "whole-5"): BASE, ("m", "whole-20"): BASE + 0.1 * STEP}
    assert strategy_comparisons(jobs(scores)).empty


@pytest.mark.parametrize("cases", [1, 5])
def test_too_few_cases(compared, cases):
    assert set(compared(PAPER, cases)["verdict"].dropna()) == {"too few cases to tell"}


def test_a_mean_that_opposes_most_cases_gives_no_verdict(jobs):
    one = np.full(26, 0.8)
    five = np.r_[one[:23] + 0.01, 0, 0, 0]
    row = strategy_comparisons(jobs({("m", "whole-1"): one, ("m", "whole-5"): five})).iloc[0]
    assert row["p_holm"] < 0.05
    assert row["verdict"] == "not shown"


def test_strategies_that_were_not_run_are_left_out(compared):
    assert compared({"center-1+pseudo-4": 0.1, "margin-3": 0}).empty
    assert compared({"whole-1": 0, "center-1": 0.1})["p_holm"].tolist() == [2 / 256]


def test_models_are_compared_by_case_as_in_scipy(jobs):
    rng = np.random.default_rng(0)
    dice = {
        model: rng.uniform(low, 0.9, (12, 3)) for model, low in (("a", 0), ("b", 0.6), ("c", 0.3))
    }
    table = model_comparisons(jobs({(model, "whole-1"): dice[model] for model in dice}))
    overall = table.query("strategy == 'overall' and metric == 'dice'")
    pairs = list(zip(overall["model"], overall["other"], strict=True))
    assert pairs == [("b", "c"), ("b", "a"), ("c", "a")]
    expected = [stats.wilcoxon(dice[a].mean(1), dice[b].mean(1)).pvalue for a, b in pairs]
    assert overall["p"].tolist() == pytest.approx(expected)
    assert overall["p_holm"].tolist() == pytest.approx(holm(expected))
    assert set(table.query("strategy == 'whole-1'")["family"]) == {"exploratory"}
