from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clickvar.data.datasets import open_dataset
from clickvar.data.loading import load_case
from clickvar_algorithm.region_growing import RegionGrowing
from clickvar_contract import Clicks, ClickvarError, Grid, Setup, Volume
from shapes import ORIENTATIONS

GRID = Grid((24, 70, 91), (2.5, 0.9, 0.9))
POINTS_MM = GRID.to_points_mm(np.moveaxis(np.indices(GRID.shape), 0, -1))
LEFT, RIGHT = [22, 30, 30], [56, 30, 30]
NOISE = np.random.default_rng(0).normal(0, 10, GRID.shape)


def ball(centre_mm, radius_mm=13):
    return np.linalg.norm(POINTS_MM - centre_mm, axis=-1) < radius_mm


TWO_BALLS = Volume((NOISE + 120 * (ball(LEFT) | ball(RIGHT))).astype(np.int16), GRID)


def segment(scan, clicks, **options):
    model = RegionGrowing(Setup(Path(), options))
    scan.array.flags.writeable = False
    mask = model.predict(model.prepare(scan), clicks)
    return mask.reoriented(scan.grid.orientation).placed_on(scan.grid)


def dice(a, b):
    return 2 * (a & b).sum() / (a.sum() + b.sum())


@pytest.mark.parametrize("centre", [LEFT, RIGHT])
def test_it_follows_the_edges_of_the_clicked_structure(centre):
    assert dice(segment(TWO_BALLS, Clicks.at(np.add(centre, 3))).array, ball(centre)) > 0.75


def test_the_intensity_scale_does_not_matter():
    scaled = Volume(TWO_BALLS.array * np.float32(-0.001) + 2, GRID)
    assert dice(*(segment(scan, Clicks.at(LEFT)).array for scan in (TWO_BALLS, scaled))) > 0.99


@given(st.sampled_from(ORIENTATIONS))
def test_the_storage_order_does_not_matter(orientation):
    clicks = Clicks.at([LEFT, np.add(LEFT, 4)]) + Clicks.at([22, 40, 30], foreground=False)
    turned = TWO_BALLS.reoriented(orientation)
    found = segment(Volume(turned.array.copy(), turned.grid), clicks).reoriented("LPS")
    assert np.array_equal(found.array, segment(TWO_BALLS, clicks).array)


def test_a_background_click_removes_its_side():
    flat = Volume(np.zeros(GRID.shape, np.int16), GRID)
    assert segment(flat, Clicks.at(LEFT)).array[ball([45, 30, 30], 5)].all()
    mask = segment(flat, Clicks.at(LEFT) + Clicks.at([45, 30, 30], foreground=False)).array
    assert not mask[ball([45, 30, 30], 8)].any()
    assert mask[ball(LEFT, 8)].all()


@given(
    st.tuples(*[st.integers(1, 90)] * 3),
    st.tuples(*[st.sampled_from([0.3, 1.0, 2.0, 7.5])] * 3),
    st.integers(1, 6),
    st.sampled_from([0.1, 35, 1e6]),
)
def test_every_click_is_obeyed_on_any_grid(shape, spacing_mm, count, reach_mm):
    grid, random = Grid(shape, spacing_mm), np.random.default_rng(count)
    voxels = np.unique([*random.integers(shape, size=(count, 3)), np.subtract(shape, 1)], axis=0)
    clicks = Clicks(grid.to_points_mm(voxels), np.arange(len(voxels)) % 3 != 1)
    mask = segment(Volume(random.random(shape), grid), clicks, reach_mm=reach_mm).array
    assert np.array_equal(mask[tuple(voxels.T)], clicks.is_foreground)


def test_on_mri_it_beats_the_same_clicks_without_the_image(shared):
    seen, blind = [], []
    for case in open_dataset(shared / "data/hippocampus-mri", labels=["1+2"]).cases:
        scan, label = load_case(case)
        voxels = np.random.default_rng(0).choice(np.argwhere(label.array), 20)
        clicks = Clicks.at(scan.grid.to_points_mm(voxels))
        seen.append(dice(segment(scan, clicks).array, label.array))
        blind.append(dice(segment(Volume(0 * scan.array, scan.grid), clicks).array, label.array))
    assert np.mean(seen) > np.mean(blind) + 0.05


@pytest.mark.parametrize(
    ("options", "message"),
    [({"reach": 3}, "no option 'reach'; it has reach_mm"), ({"tolerance": "high"}, "positive")],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(ClickvarError, match=message):
        RegionGrowing(Setup(Path(), options))
