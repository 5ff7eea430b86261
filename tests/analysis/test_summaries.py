import numpy as np
import pytest

from clickvar.analysis import summaries
from clickvar.analysis.cases import per_target


def summary(results):
    return summaries.summary(results, per_target(results))


def test_hand_worked(jobs):
    results = jobs({("m", "whole-1"): [[0.2, 0.4, 0.6], [0.8, 0.8, 0.8]]})
    row = summary(results.assign(agreement=[0.5] * 3 + [1.0] * 3, hd95_mm=range(6))).iloc[0]
    assert (row["cases"], row["seeds"]) == (2, 3)
    assert (row["dice"], row["dice_sd"]) == pytest.approx((0.6, 0.1))  # of 0.5, 0.6 and 0.7
    assert (row["worst_decile_dice"], row["agreement"], row["hd95_mm"]) == (0.5, 0.75, 2.5)


def test_the_papers_sd_hides_what_a_user_meets(jobs):
    row = summary(jobs({("m", "whole-1"): [[0.2, 0.4, 0.6], [0.6, 0.4, 0.2]]})).iloc[0]
    assert (row["dice_sd"], row["within_case_sd"]) == pytest.approx((0, 0.2))


def test_more_seeds_do_not_narrow_the_interval(jobs):
    dice = np.linspace(0.4, 0.9, 8)
    table = summary(jobs({("m", "whole-1"): dice, ("m", "whole-5"): np.tile(dice, (50, 1)).T}))
    assert table["dice_low"][0] == pytest.approx(table["dice_low"][1])


def test_one_case_and_one_seed_leave_spreads_blank(jobs):
    row = summary(jobs({("m", "whole-1"): [0.5]})).iloc[0]
    assert row["dice"] == 0.5
    assert row[["dice_sd", "within_case_sd", "dice_low", "dice_high"]].isna().all()


def test_a_case_with_more_recordings_weighs_no_more(jobs):
    row = summary(jobs({("m", "recorded"): [[0.9, 0.9, 0.9], [0.1, 0.1]]})).iloc[0]
    assert (row["dice"], row["dice_sd"]) == (0.5, 0)
