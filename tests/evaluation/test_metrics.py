import csv
import math
from itertools import permutations, product

import numpy as np
import pytest
import surface_distance
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

from clickvar_contract import ClickvarError, Grid, Volume
from clickvar_contract.images import read_label
from clickvar_evaluation import comparison, kernels, nearest
from clickvar_evaluation.metrics import Scorer, Scores, warm_up

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning:surface_distance")

ORIENTATIONS = [
    "".join(sides) for lines in permutations(["RL", "AP", "IS"]) for sides in product(*lines)
]


def oracle(label, mask, tolerance_mm):
    found = surface_distance.compute_surface_distances(
        label.array, mask.array, label.grid.spacing_mm
    )
    return (
        surface_distance.compute_dice_coefficient(label.array, mask.array),
        surface_distance.compute_surface_dice_at_tolerance(found, tolerance_mm),
        surface_distance.compute_robust_hausdorff(found, 95),
    )


def blob(rng, grid):
    """Anything from noise to a smooth lump, in a random box."""
    box = tuple(slice(a, b + 1) for a, b in np.sort(rng.integers(0, grid.shape, (2, 3)).T))
    array = np.zeros(grid.shape, bool)
    field = ndimage.gaussian_filter(rng.random(array[box].shape), rng.choice([0, 1, 3]))
    array[box] = field >= np.quantile(field, rng.choice([0, 0.5, 0.9, 1]))
    return Volume(array, grid)


def boxed(grid, box):
    array = np.zeros(grid.shape, bool)
    array[box] = True
    return Volume(array, grid)


@settings(max_examples=250)
@given(
    shape=st.tuples(st.integers(1, 10), st.integers(1, 24), st.sampled_from([1, 20, 63, 64, 200])),
    spacing_mm=st.tuples(*[st.sampled_from([0.1, 0.5, 0.7, 0.8, 1.0, 1.25, 3.27, 5.0])] * 3),
    tolerance_mm=st.sampled_from([0, 0.3, 1, 2, 4, 5, 20, 100]),
    seed=st.integers(0, 2**32),
)
def test_matches_surface_distance(shape, spacing_mm, tolerance_mm, seed):
    rng, grid = np.random.default_rng(seed), Grid(shape, spacing_mm, (-20.5, 3.0, 7.0))
    label, mask = blob(rng, grid), blob(rng, grid)
    dice, nsd, hd95_mm = oracle(label, mask, tolerance_mm)
    fast = Scorer(label, tolerance_mm).score(mask.tight())
    full = Scorer(label, tolerance_mm, hd95=True).score(mask)
    assert (fast.dice, fast.nsd, fast.hd95_mm) == pytest.approx((dice, nsd, None), abs=1e-12)
    assert (full.dice, full.nsd, full.hd95_mm) == pytest.approx((dice, nsd, hd95_mm), abs=1e-12)


def test_matches_the_scores_of_two_observers(shared):
    folder = shared / "data/two-observers"
    rows = list(csv.DictReader((folder / "expected.csv").read_text().splitlines()))
    assert len(rows) == 21
    for row in rows:
        label = read_label(folder / "oncologist" / row["file"])
        mask = read_label(folder / "radiographer" / row["file"]).tight()
        for tolerance_mm in (1, 2, 5):
            scores = Scorer(label, tolerance_mm).score(mask)
            expected = float(row["dice"]), float(row[f"nsd_{tolerance_mm}mm"])
            assert (scores.dice, scores.nsd) == pytest.approx(expected, abs=1e-9), row
        hd95_mm = Scorer(label, 5, hd95=True).score(mask).hd95_mm
        assert hd95_mm == pytest.approx(float(row["hd95_mm"]), abs=1e-9), row


@settings(max_examples=8)
@given(
    spacing_mm=st.tuples(*[st.sampled_from([0.1, 0.2, 0.3, 0.7, 3.27])] * 3),
    tolerance_mm=st.sampled_from([0.3, 0.7, 5]),
    seed=st.integers(0, 2**32),
)
def test_all_48_ways_to_store_the_axes_score_alike(spacing_mm, tolerance_mm, seed):
    rng, grid = np.random.default_rng(seed), Grid((9, 12, 70), spacing_mm)
    label, mask = blob(rng, grid), blob(rng, grid).tight()
    scorer, exact = Scorer(label, tolerance_mm), Scorer(label, tolerance_mm, hd95=True)
    expected, hd95_mm = scorer.score(mask), exact.score(mask).hd95_mm
    assert len(set(ORIENTATIONS)) == 48
    for orientation in ORIENTATIONS:
        turned_label, turned = label.reoriented(orientation), mask.reoriented(orientation)
        assert Scorer(turned_label, tolerance_mm).score(turned) == expected
        found = Scorer(turned_label, tolerance_mm, hd95=True).score(turned)
        assert found.hd95_mm == pytest.approx(hd95_mm, abs=1e-12)


def test_a_distance_equal_to_the_tolerance_is_within():
    grid = Grid((8, 4, 4), (2.5, 1.0, 1.0))
    label, mask = boxed(grid, np.s_[1:3, 1:3, 1:3]), boxed(grid, np.s_[3:5, 1:3, 1:3])
    assert Scorer(label, 5.0).score(mask) == Scores(dice=0.0, nsd=1.0)
    assert Scorer(label, 4.999).score(mask).nsd < 1
    assert Scorer(label, 5.0, hd95=True).score(mask) == Scores(dice=0.0, nsd=1.0, hd95_mm=5.0)


def test_the_label_itself_scores_one_and_an_empty_mask_the_worst():
    grid = Grid((4, 6, 3), (3.0, 0.5, 4 / 3))
    label, empty = boxed(grid, np.s_[:2, 1:4]), boxed(grid, np.s_[:0])
    assert Scorer(label, 0.0).score(label) == Scores(dice=1.0, nsd=1.0)
    assert Scorer(label, 5.0).score(empty) == Scores(dice=0.0, nsd=0.0)
    assert Scorer(label, 5.0, hd95=True).score(empty) == Scores(
        dice=0.0, nsd=0.0, hd95_mm=math.hypot(12, 3, 4)
    )


def test_a_ball_too_large_to_list(monkeypatch):
    monkeypatch.setattr(kernels, "beyond", None)
    grid = Grid((70, 70, 4), (0.01, 0.01, 0.01))
    label, mask = boxed(grid, np.s_[:9, :9]), boxed(grid, np.s_[55:, 50:])
    scores = Scorer(label, 0.7).score(mask)
    assert 0 < scores.nsd < 1
    assert scores.nsd == pytest.approx(oracle(label, mask, 0.7)[1], abs=1e-12)


def test_the_area_table_is_that_of_surface_distance():
    table = surface_distance.lookup_tables.create_table_neighbour_code_to_surface_area
    spacing_mm = (3.0, 0.7, 0.9)
    assert comparison._areas_mm2(Grid((1, 1, 1), spacing_mm)) == pytest.approx(table(spacing_mm))


def test_any_kind_of_array_runs_on_the_kernels_of_the_warm_up():
    warm_up()
    grid = Grid((3, 4, 5))
    label = boxed(grid, np.s_[1:, 1:3])
    frozen = label.array.copy()
    frozen.flags.writeable = False
    for array in (frozen, np.asfortranarray(frozen), frozen * np.uint8(255), frozen * 256):
        assert Scorer(Volume(array, grid), 2).score(Volume(array, grid)) == Scores(
            dice=1.0, nsd=1.0
        )
        assert Scorer(label, 2).score(Volume(array, grid)) == Scores(dice=1.0, nsd=1.0)
    assert label.array.flags.writeable
    compiled = kernels.pack, kernels.count_shared, kernels.codes, kernels.beyond, nearest._search
    for kernel in compiled:
        assert len(kernel.signatures) == 1


@pytest.mark.parametrize("tolerance_mm", [-1, math.nan, math.inf])
def test_refuses_a_bad_tolerance(tolerance_mm):
    with pytest.raises(ClickvarError, match="tolerance"):
        Scorer(boxed(Grid((2, 2, 2)), np.s_[:]), tolerance_mm)


def test_refuses_an_empty_label_and_a_mask_on_another_grid():
    grid = Grid((2, 2, 2))
    with pytest.raises(ClickvarError, match="label is empty"):
        Scorer(boxed(grid, np.s_[:0]), 5)
    with pytest.raises(ClickvarError, match=r"1 × 1 × 2 mm.*1 × 1 × 1 mm"):
        Scorer(boxed(grid, np.s_[:]), 5).score(boxed(Grid((2, 2, 2), (2, 1, 1)), np.s_[:]))
