from itertools import permutations, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from clickvar.data.datasets import open_dataset
from clickvar.data.loading import read_case
from clickvar.data.targets import MAX_TARGETS, Splitting
from clickvar.prompts.dialogue import opening
from clickvar.prompts.strategies import parse
from clickvar.prompts.user import Scene
from clickvar_contract import ClickvarError, Grid, Volume
from clickvar_contract.images.labels import Choice, read_map
from clickvar_contract.images.stored import Stored
from clickvar_evaluation.metrics import Scorer

CUBE = np.ones((3, 3, 3))
ORDERS = ["".join(sides) for axes in permutations(["LR", "PA", "SI"]) for sides in product(*axes)]


def targets_of(label, ignored=None, **splitting):
    labels = read_map(Stored(label.grid, [label.array]))
    return Splitting(**splitting).targets("scan", labels, {"lesion": Choice(0, (1,))}, ignored)


def painted(*boxes, shape=(8, 30, 30)):
    array = np.zeros(shape, np.uint8)
    for box, value in boxes:
        array[box] = value
    return Volume(array, Grid(shape))


def whole(volume, grid):
    return volume.placed_on(grid).array


def score(target, mask):
    scorer = Scorer(target.mask, 2.0, grid=target.grid)
    return scorer.score(target.reference.cleaned(mask.tight()))


def speckled(seed, share):
    grid = Grid((9, 14, 17), (2.5, 0.75, 1.0), (-20.0, 8.0, 100.0))
    return Volume(np.random.default_rng(seed).random(grid.shape) < share, grid)


@pytest.fixture(params=[1 << 18, 8], ids=["one island", "many islands"])
def islands(request, monkeypatch):
    monkeypatch.setattr("clickvar_evaluation.islands._SMALL_VOXELS", request.param)


def test_pieces_and_cleaning_are_those_of_plain_scipy(islands):
    @given(st.integers(0, 999), st.sampled_from([0.01, 0.03, 0.07]))
    def check(seed, share):
        label, mask = speckled(seed, share), speckled(seed + 1000, 0.05)
        mask = Volume(mask.array | (label.array & speckled(seed + 2000, 0.5).array), mask.grid)
        numbers, _ = ndimage.label(label.array, CUBE)
        sizes = np.bincount(numbers.ravel())
        large = sorted(np.flatnonzero(sizes[1:] >= 2) + 1, key=lambda number: -sizes[number])
        targets = targets_of(Volume(label.array.view(np.uint8), label.grid), min_piece_mm3=3.75)
        pieces = [numbers == number for number in large] if len(large) > 1 else [label.array]
        parts, _ = ndimage.label(mask.array, CUBE)
        for target, piece in zip(targets, pieces, strict=True):
            assert np.array_equal(whole(target.mask, label.grid), piece)
            assert target.mm3 == piece.sum() * 1.875
            others = label.array & ~piece
            lost = np.isin(parts, np.setdiff1d(parts[others], parts[piece]))
            cleaned = whole(target.reference.cleaned(mask), label.grid)
            assert np.array_equal(cleaned, mask.array & ~lost & ~others)

    check()


def test_every_storage_order_gives_the_same_targets_clicks_and_scores():
    label, mask = speckled(0, 0.03), speckled(1, 0.2)

    def seen(order):
        turned = Volume(label.array.view(np.uint8), label.grid).reoriented(order)
        return [
            (
                target.name,
                target.mm3,
                opening(Scene("a", target.mask, turned.grid), parse("whole-3"), 0).to_json(),
                score(target, mask.reoriented(order)),
            )
            for target in targets_of(turned, min_piece_mm3=3)
        ]

    expected = seen("LPS")
    assert len({mm3 for _, mm3, *_ in expected}) < len(expected) / 2  # so there are ties
    assert len(ORDERS) == 48
    assert all(seen(order) == expected for order in ORDERS)


def test_one_lesion_with_specks_is_one_target_under_either_option():
    label = painted((np.s_[:4, :5, :5], 1), (np.s_[6, 20, 20], 1))
    (target,) = targets_of(label)
    assert (target.name, target.mm3) == ("lesion", 101)
    assert target.digest == targets_of(label, pieces="together")[0].digest


def test_ignored_voxels_join_the_pieces_that_touch_them_and_are_not_scored():
    lesions = [(np.s_[:4, y : y + 5, :5], 1) for y in (0, 7, 20)]
    label = painted(*lesions, (np.s_[:4, 5:7, :5], 9))
    joined, apart = targets_of(label, ignored=9)
    assert (joined.mm3, apart.mm3) == (200, 100)
    everything = Volume(label.array > 0, label.grid)
    assert [score(one, everything).dice for one in (joined, apart)] == [1, 1]
    (together,) = targets_of(label, ignored=9, pieces="together")
    assert score(together, everything).dice == 1


def test_too_many_targets_are_refused():
    label = painted((np.s_[::2, ::2, ::2], 1), shape=(200, 200, 200))
    with pytest.raises(ClickvarError, match=f"over {MAX_TARGETS:,} targets.*--min-piece-mm3"):
        targets_of(label, min_piece_mm3=1)
    assert len(targets_of(label)) == 1


def test_a_bridge_between_two_real_lesions_is_wrong_by_its_own_voxels(shared):
    for case in open_dataset(shared / "data/ms-lesions", channels=["FLAIR"]).cases:
        loaded = read_case(case)
        grid, targets = loaded.scan.grid, loaded.targets("scan", Splitting())
        label = whole(loaded.labels.mask(Choice(0, (1,))), grid)
        one, other = (whole(target.mask, grid) for target in targets[:2])
        line = np.zeros_like(one)
        line[tuple(np.linspace(np.argwhere(one)[0], np.argwhere(other)[0], 999).astype(int).T)] = 1
        bridge = np.count_nonzero(line & ~label)
        dice = score(targets[0], Volume(one | line | other, grid)).dice
        assert bridge > 0
        assert dice == 2 * one.sum() / (2 * one.sum() + bridge)
