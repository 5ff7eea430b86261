import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from clickvar.analysis.intervals import difference_interval, score_interval

SAMPLES = 10_000

# Each is a list of (share, a, b) of beta distributions; a = 0 is a miss, which scores 0.
SCORES = {
    "good": [(1, 8, 2)],
    "skewed": [(1, 5, 1.5)],
    "piled up at 1": [(1, 4, 0.7)],
    "tight": [(1, 30, 4)],
    "poor": [(1, 2, 5)],
    "piled up at 0": [(1, 0.5, 3)],
    "U-shaped": [(1, 0.6, 0.4)],
    "10% misses": [(0.1, 0, 1), (0.9, 8, 2)],
    "20% misses": [(0.2, 0, 1), (0.8, 8, 2)],
    "30% misses": [(0.3, 0, 1), (0.7, 5, 3)],
    "70% misses": [(0.7, 0, 1), (0.3, 4, 3)],
    "15% near misses": [(0.15, 1, 8), (0.85, 12, 3)],
    "tight with 10% misses": [(0.1, 0, 1), (0.9, 30, 5)],
}
# These played no part in choosing the formula. b = 0 is a perfect score.
OTHER_SCORES = {
    "uniform": [(1, 1, 1)],
    "middling": [(1, 20, 20)],
    "two groups": [(0.5, 6, 14), (0.5, 18, 2)],
    "5% misses": [(0.05, 0, 1), (0.95, 8, 2)],
    "nearly perfect with 20% misses": [(0.2, 0, 1), (0.8, 60, 3)],
    "middling with 15% misses": [(0.15, 0, 1), (0.85, 30, 20)],
    "40% perfect": [(0.4, 1, 0), (0.6, 6, 2)],
    "60% perfect with 10% misses": [(0.6, 1, 0), (0.1, 0, 1), (0.3, 9, 1)],
    "all or nothing": [(0.8, 1, 0), (0.2, 0, 1)],
    "poor with 10% hits": [(0.9, 1, 20), (0.1, 9, 2)],
}


def coverage(interval, parts, cases):
    rng = np.random.default_rng(1)
    shares, a, b = np.transpose(parts)
    part = rng.choice(len(parts), (SAMPLES, cases), p=shares)
    samples = rng.beta(np.maximum(a, 1e-9)[part], np.maximum(b, 1e-9)[part])
    low, high = np.transpose([interval(sample) for sample in samples])
    mean = shares @ (a / (a + b))
    return np.mean((low <= mean) & (mean <= high))


@pytest.mark.parametrize("cases", [8, 26])
@pytest.mark.parametrize("name", SCORES | OTHER_SCORES)
def test_coverage(name, cases):
    covered = coverage(score_interval, (SCORES | OTHER_SCORES)[name], cases)
    print(f"{name}, {cases} cases: {covered:.1%}")
    assert covered >= (0.92 if name in SCORES else 0.85)


def test_students_interval_would_not_do():
    assert coverage(difference_interval, SCORES["tight with 10% misses"], 8) < 0.7


def test_even_scores_give_wilsons_interval():
    # Scores of 0.5 ± h have the sample variance of a fair coin when h² = 0.25 × 9 / 10.
    scores = 0.5 + np.sqrt(0.225) * np.array([-1, 1] * 5)
    expected = stats.binomtest(5, 10).proportion_ci(method="wilson")
    assert score_interval(scores) == pytest.approx(tuple(expected))


def test_equal_scores_leave_room_on_both_sides():
    pull = 1.959964**2 * (1 - 3 * 0.9 * 0.1) / 8
    assert score_interval([0.9] * 8) == pytest.approx((0.9 / (1 + pull), 1 - 0.1 / (1 + pull)))


@pytest.mark.parametrize("bound", [0, 1])
def test_scores_at_and_near_a_bound_get_a_coins_interval(bound):
    coin = tuple(stats.binomtest(8 * bound, 8).proportion_ci(method="wilson"))
    near = abs(bound - 0.001)
    assert score_interval([bound] * 8) == pytest.approx(coin)
    assert score_interval([near] * 8) == pytest.approx(coin, abs=0.001)
    assert score_interval([bound] * 7 + [near]) == pytest.approx(coin, abs=0.001)


def test_better_equal_scores_never_get_a_lower_end():
    ends = [score_interval([score] * 8) for score in np.linspace(0, 1, 201)]
    assert (np.diff(ends, axis=0) > 0).all()


def test_it_narrows_to_students_with_many_cases():
    scores = np.random.default_rng(0).beta(5, 3, 20_000)
    assert np.ptp(score_interval(scores)) == pytest.approx(
        np.ptp(difference_interval(scores)), 0.01
    )


SOME_SCORES = st.lists(st.integers(0, 1000).map(lambda n: n / 1000), min_size=2, max_size=30)


@given(SOME_SCORES)
def test_the_mean_is_strictly_inside_unless_at_a_bound(scores):
    (low, high), mean = score_interval(scores), np.mean(scores)
    assert 0 <= low < mean or low == mean == 0
    assert mean < high <= 1 or mean == high == 1


@given(SOME_SCORES, st.integers(0, 2**32))
def test_it_is_continuous(scores, seed):
    moved = np.clip(scores + np.random.default_rng(seed).uniform(-1e-7, 1e-7, len(scores)), 0, 1)
    assert score_interval(moved) == pytest.approx(score_interval(scores), abs=1e-3)


def test_t_and_bootstrap_equal_scipy_in_any_order():
    scores = np.random.default_rng(0).beta(5, 2, 12)
    expected = stats.ttest_1samp(scores, 0).confidence_interval()
    assert score_interval(scores, "t") == pytest.approx(tuple(expected))
    expected = stats.bootstrap((np.sort(scores),), np.mean, random_state=np.random.default_rng(0))
    assert score_interval(scores, "bootstrap") == tuple(expected.confidence_interval)
    assert score_interval([0.1, 0.9], "t") == (0, 1)


@pytest.mark.parametrize("method", ["t", "bootstrap"])
@pytest.mark.parametrize("scores", [[0.0] * 8, [0.9] * 8, [1.0] * 2, [0.3, 0.1 + 0.2] * 4])
def test_t_and_bootstrap_give_equal_scores_no_width(scores, method):
    assert score_interval(scores, method) == pytest.approx((scores[0], scores[0]))


@pytest.mark.parametrize("scores", [[0, 1], [1] * 7 + [0], [1] * 99 + [0.999], [0] * 7 + [1e-9]])
def test_the_bootstrap_of_lopsided_scores_holds_their_mean(scores):
    low, high = score_interval(scores, "bootstrap")
    assert low < np.mean(scores) < high


def test_differences_equal_scipy():
    differences = np.random.default_rng(0).normal(size=8)
    expected = stats.ttest_1samp(differences, 0).confidence_interval()
    assert difference_interval(differences) == pytest.approx(tuple(expected))


def test_one_case_has_no_interval():
    assert np.isnan([*score_interval([0.5]), *difference_interval([0.5])]).all()
