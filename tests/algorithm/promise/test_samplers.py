import numpy as np
import pytest
import torch
from scipy import ndimage
from torch.nn import functional

from clickvar_algorithm.promise.training.click_windows import ClickWindows
from clickvar_algorithm.promise.training.patches import Patches
from clickvar_algorithm.promise.training.recipes import RECIPES

CPU = torch.device("cpu")


@pytest.fixture
def patches(tiny_cache):
    return Patches(tiny_cache.cases("train"), tiny_cache.intensity, 8, CPU)


@pytest.fixture
def click_windows(tiny_cache):
    return ClickWindows(tiny_cache.cases("train"), tiny_cache.intensity, RECIPES["tiny"], CPU)


def batches(sampler, count, size):
    return [sampler.batch(np.random.default_rng(seed), [0] * size) for seed in range(count)]


def at_clicks(volumes, places):
    return volumes[torch.arange(len(volumes))[:, None], *places.long().unbind(2)]


def test_the_papers_patches_have_ten_foreground_clicks_or_twenty_background_ones(patches):
    drawn = batches(patches, 40, 1)
    with_lesion = [batch for batch in drawn if batch.labels.sum() >= 10]
    assert 15 < len(with_lesion) < 35
    for batch in drawn:
        expected = [True] * 10 if batch.labels.sum() >= 10 else [False] * 20
        assert at_clicks(batch.labels, batch.places)[0].tolist() == expected
    windows, _, labels, _ = map(torch.cat, zip(*with_lesion, strict=True))
    assert windows[labels].mean() > windows[~labels].mean() + 0.5


def test_click_windows_are_centred_on_clicks_in_the_lesion(click_windows):
    near, brighter = [], []
    for windows, places, labels, _ in batches(click_windows, 10, 4):
        assert ((places.amin(1) + places.amax(1)) // 2 - 16).abs().max() <= 1
        reach = functional.max_pool3d(labels.float(), 3, 1, 1)
        near.append(at_clicks(reach, places).mean())
        brighter.append(windows[labels].mean() > windows[~labels & (windows != 0)].mean())
    assert np.mean(near) > 0.95 and all(brighter)


def test_a_lesions_mirror_image_is_background(click_windows):
    labels = torch.cat([batch.labels for batch in batches(click_windows, 5, 4)]).numpy()
    assert all(ndimage.label(label, np.ones((3, 3, 3)))[1] == 1 for label in labels)


def test_padding_does_not_follow_the_scans_sides(click_windows):
    """These scans are narrower than the window, yet many windows have no padding at all."""
    windows = torch.cat([batch.windows for batch in batches(click_windows, 10, 4)])
    padded = (windows == 0).float().mean((1, 2, 3))
    assert padded.min() == 0 and padded.max() > 0.5


@pytest.mark.parametrize("name", ["patches", "click_windows"])
def test_a_batch_depends_on_its_generator_alone(name, request):
    sampler = request.getfixturevalue(name)
    first, second = batches(sampler, 2, 3)
    again = sampler.batch(np.random.default_rng(0), [0] * 3)
    assert all(map(torch.equal, first, again)) and not torch.equal(first.windows, second.windows)
