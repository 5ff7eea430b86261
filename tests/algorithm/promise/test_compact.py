"""The shipped weights, on cases that they were not trained on."""

import numpy as np
import pytest

from clickvar.data.datasets import open_dataset
from clickvar.data.loading import load_case
from clickvar.data.phantoms import make_phantom
from clickvar_algorithm.promise.architecture import COMPACT
from clickvar_algorithm.promise.model import COMPACT_WEIGHTS, PromiseCompact
from clickvar_algorithm.promise.weights import read_trained
from clickvar_contract import Clicks, Setup, Volume
from clickvar_contract.serve import as_mask
from clickvar_evaluation.metrics import Scorer


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return PromiseCompact(Setup(tmp_path_factory.mktemp("no-weights")))


def masks(model, scan, label, clicks, trials):
    """For seeded clicks anywhere in the label."""
    prepared, voxels = model.prepare(scan), np.argwhere(label.array)
    for seed in range(trials):
        chosen = np.random.default_rng(seed).choice(voxels, clicks)
        yield as_mask(model.predict(prepared, Clicks.at(scan.grid.to_points_mm(chosen))), scan.grid)


def test_the_weights_are_small_and_know_their_training_scans(shared):
    weights = read_trained(COMPACT_WEIGHTS)
    assert COMPACT_WEIGHTS.stat().st_size <= 10e6 and weights.network.size == COMPACT
    for split, trained in ("train", True), ("val", True), ("test", False):
        scan, _ = load_case(open_dataset(shared / "data/sarcoma-ct", split).cases[0])
        assert (scan.reoriented("LPS").digest() in weights.trained_on) == trained
    assert make_phantom(0, 0)[0].digest() not in weights.trained_on


def test_dice_on_the_sarcoma_test_split(model, shared):
    """Three seeds; the model card has the full run."""
    dice = {1: [], 5: []}
    for case in open_dataset(shared / "data/sarcoma-ct", "test").cases:
        scan, label = load_case(case)
        scorer = Scorer(label, tolerance_mm=5)
        for clicks, scores in dice.items():
            scores += [scorer.score(mask).dice for mask in masks(model, scan, label, clicks, 3)]
    assert np.mean(dice[1]) >= 0.55 and np.mean(dice[5]) >= 0.70


@pytest.mark.parametrize("phantoms", [4, pytest.param(30, marks=pytest.mark.exhaustive)])
def test_the_mask_follows_the_clicked_one_of_two_lesions(model, phantoms):
    followed = []
    for index in range(phantoms):
        scan, both = make_phantom(0, index, lesions=2)
        for clicked, other in (1, 2), (2, 1):
            label = Volume(both.array == clicked, both.grid)
            sizes = np.bincount(both.array.ravel())
            for mask in masks(model, scan, label, clicks=1, trials=5):
                hits = np.bincount(both.array[mask.box_in(both.grid)][mask.array], minlength=3)
                followed.append(hits[clicked] / sizes[clicked] > 0.1 > hits[other] / sizes[other])
    print(f"followed in {sum(followed)} of {len(followed)} trials")
    assert np.mean(followed) >= 0.9
