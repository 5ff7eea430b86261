import numpy as np
import pytest
from scipy import stats

from clickvar.gate.sign_flips import regression_p
from clickvar.gate.thresholds import WORSE, Thresholds


def figures(cases, groups=5):
    return np.tile([0.7, 0.7, 0.05, 0.6, 0.2], (cases, groups, 1))


def test_one_figure_alone_gets_the_exact_permutation_p():
    drops = np.random.RandomState(1).normal(0.03, 0.04, 10)
    after = figures(10)
    after[:, 2, 0] -= drops
    expected = stats.permutation_test(
        [drops], np.mean, permutation_type="samples", alternative="greater"
    ).pvalue
    p = regression_p(figures(10), after, Thresholds())
    assert p[2, 0] == pytest.approx(expected)
    assert (p == 1).sum() == 24


@pytest.mark.parametrize(("cases", "least"), [(8, 2**-8), (12, 2**-12), (40, 2**-14)])
def test_many_tests_do_not_hide_a_regression_in_every_case(cases, least):
    before = figures(cases, groups=33)
    after = before + WORSE * np.random.RandomState(0).uniform(0.03, 0.04, before.shape)
    assert regression_p(before, after, Thresholds()).max() == least


def test_false_alarms_stay_under_alpha_with_noise_far_beyond_the_margins():
    random, middle = np.random.RandomState(0), figures(10)
    draws = (middle * random.lognormal(0, 0.4, (2, *middle.shape)) for _ in range(2000))
    alarms = sum(regression_p(*draw, Thresholds()).min() <= 0.02 for draw in draws)
    low, high = stats.binom.interval(0.99, 2000, 0.02)
    assert low <= alarms <= high
