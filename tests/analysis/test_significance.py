import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from clickvar.analysis.significance import holm, wilcoxon

SIDES = ["two-sided", "less", "greater"]


def test_hand_worked():
    # Of the 32 patterns of signs, three give the negative ranks a sum of 2 or less.
    assert wilcoxon([0.1, -0.2, 0.3, 0.4, 0.5], "greater") == 3 / 32
    assert wilcoxon([0.1, -0.2, 0.3, 0.4, 0.5]) == 6 / 32
    assert wilcoxon([0.2] * 8) == 2 / 256


@pytest.mark.parametrize("differences", [[], [0.0, 0.0], [0.1 + 0.2 - 0.3] * 20, [0.4]])
def test_no_evidence_gives_one(differences):
    assert wilcoxon(differences) == 1


@pytest.mark.parametrize("side", SIDES)
@pytest.mark.parametrize(("cases", "decimals"), [(8, 9), (26, 9), (50, 9), (51, 9), (200, 1)])
def test_equals_scipy(cases, decimals, side):
    differences = np.random.default_rng(cases).normal(0.05, 0.2, cases).round(decimals)
    expected = stats.wilcoxon(differences, alternative=side).pvalue
    assert wilcoxon(differences, side) == pytest.approx(expected, rel=1e-9)


@settings(max_examples=15)
@given(st.lists(st.integers(-3, 3), min_size=1, max_size=5), st.sampled_from(SIDES))
def test_equals_scipy_with_ties_and_zeros(steps, side):
    differences = np.array([1, -1, *steps]) / 8
    expected = stats.wilcoxon(differences, alternative=side).pvalue
    assert wilcoxon(differences, side) == pytest.approx(expected)


def test_a_missing_difference_is_never_ranked():
    with pytest.raises(ValueError, match="missing"):
        wilcoxon([0.1, np.nan])


def test_holm_hand_worked():
    assert holm([0.01, 0.04, 0.03, 0.005]) == pytest.approx([0.03, 0.06, 0.06, 0.02])
    assert holm([0.7, 0.6]).tolist() == [1, 1]
    assert len(holm([])) == 0
