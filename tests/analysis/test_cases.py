import numpy as np
import pytest

from clickvar.analysis.cases import overall, per_target


def test_hand_worked(jobs):
    results = jobs({("m", "whole-1"): [[0.2, 0.4, 0.6], [0.0, 0.1, 0.05]]})
    results.loc[3, "status"] = "crash"
    cases = per_target(results)
    assert cases["dice"].tolist() == pytest.approx([0.4, 0.05])
    assert cases["within_case_sd"].tolist() == pytest.approx([0.2, 0.05])
    assert cases["worst_decile_dice"].tolist() == [0.2, 0.0]
    assert cases["failure_rate"].tolist() == pytest.approx([0, 2 / 3])  # 0.1 itself passes


@pytest.mark.parametrize(("seeds", "worst"), [(1, 1), (10, 1), (11, 2), (30, 3), (50, 5)])
def test_the_worst_decile_is_rounded_up(jobs, seeds, worst):
    dice = np.random.default_rng(0).random(seeds).round(1)
    found = per_target(jobs({("m", "whole-1"): [dice]}))["worst_decile_dice"].item()
    assert found == pytest.approx(np.sort(dice)[:worst].mean())


def test_one_seed_has_no_sd(jobs):
    assert per_target(jobs({("m", "whole-1"): [0.5, 0.7]}))["within_case_sd"].isna().all()


def test_overall_weighs_strategies_alike_where_a_target_has_one_recording(jobs):
    results = jobs({("m", "whole-1"): [[0.2, 0.2], [0.4, 0.4]], ("m", "recorded"): [[0, 1], [0.7]]})
    table = overall(per_target(results))
    assert table["dice"].tolist() == pytest.approx([0.35, 0.55])
    assert table["within_case_sd"].tolist() == pytest.approx([0.5**0.5 / 2] * 2)
