import numpy as np
import pytest

from clickvar.gate.collapses import collapse_p

WIDE = [0.95, 0.02, 0.9, 0.05, 0.1, 0.85, 0.03, 0.6, 0.01, 0.9]
HIT_OR_MISS = [0.9, 0, 0.8, 0, 0.85, 0, 0.9, 0, 0.7, 0]


@pytest.mark.parametrize(("seeds", "p"), [(3, 1 / 16), (4, 1 / 32), (5, 1 / 64), (10, 1 / 2048)])
def test_the_p_is_half_the_chance_that_so_many_seeds_all_fall(seeds, p):
    falls = np.zeros((2, 10))
    falls[0, :seeds] = 0.8
    assert collapse_p(falls, 0.2) == pytest.approx([p, np.nan], nan_ok=True)


@pytest.mark.parametrize("scores", [WIDE, HIT_OR_MISS])
@pytest.mark.parametrize("collapsed", [1, 4, 100])
def test_a_wide_case_that_falls_to_nothing_fails_among_many_steady_ones(scores, collapsed):
    random = np.random.RandomState(0)
    falls = random.normal(0, 0.1, (1000, 10))
    falls[:collapsed] = [random.permutation(scores) for _ in range(collapsed)]
    assert np.flatnonzero(collapse_p(falls, 0.2) <= 0.02).tolist() == [*range(collapsed)]


@pytest.mark.parametrize("cells", [32, 200])
def test_a_random_model_raises_few_alarms_however_many_cells_it_has(cells):
    random = np.random.RandomState(0)
    runs = random.beta(0.5, 0.5, (300, 2, cells, 10))
    p = np.array([collapse_p(before - after, 0.2) for before, after in runs])
    assert (~np.isnan(p)).any(axis=1).mean() > 0.9, "the noise must pass the margin"
    assert (p <= 0.02).any(axis=1).sum() <= 12  # 2% of 300 stays under this 99 times in 100
