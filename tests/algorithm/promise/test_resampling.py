import numpy as np
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from torch.nn import functional

from clickvar_algorithm.promise import resampling
from clickvar_algorithm.promise.resampling import Lattice, resample
from clickvar_contract import Grid

grids = st.builds(Grid, st.tuples(*[st.integers(3, 14)] * 3), st.tuples(*[st.floats(0.4, 7.5)] * 3))


def noise(shape):
    return np.random.default_rng(0).random(shape, np.float32)


def some_box(data, shape):
    starts = [data.draw(st.integers(0, size - 1)) for size in shape]
    return tuple(
        slice(start, data.draw(st.integers(start + 1, size)))
        for start, size in zip(starts, shape, strict=True)
    )


def sampled(values, places):
    return ndimage.map_coordinates(
        values, np.meshgrid(*places, indexing="ij"), order=1, mode="nearest"
    )


@given(grids, st.data())
def test_a_box_of_the_lattice_is_linear_interpolation_clamped_at_the_edges(grid, data):
    lattice, scan = Lattice(grid, 1.0), noise(grid.shape)
    assert lattice.shape == tuple(np.floor(np.multiply(grid.shape, grid.spacing_mm)))
    places = [
        (np.arange(size) + 0.5) / mm - 0.5
        for size, mm in zip(lattice.shape, grid.spacing_mm, strict=True)
    ]
    box = some_box(data, lattice.shape)
    step = lattice.from_scan(box)
    found = resample(scan[step.source], step.matrices)
    np.testing.assert_allclose(found, sampled(scan, places)[box], atol=1e-5)


@given(grids, st.booleans(), st.data())
def test_the_way_back_treats_all_outside_the_box_as_zero(grid, stretched, data):
    lattice = Lattice(grid, 1.0)
    box = some_box(data, lattice.shape)
    values = np.zeros(lattice.shape, np.float32)
    values[box] = noise(values[box].shape)
    if stretched:
        whole = torch.tensor(values)[None, None]
        expected = functional.interpolate(whole, grid.shape, mode="trilinear")[0, 0].numpy()
    else:
        sizes = zip(grid.shape, grid.spacing_mm, strict=True)
        expected = sampled(values, [(np.arange(size) + 0.5) * mm - 0.5 for size, mm in sizes])

    found = np.zeros(grid.shape)
    if step := lattice.to_scan(box, stretched):
        found[step.target] = resample(values[box], step.matrices)
    np.testing.assert_allclose(found, expected, atol=1e-4)


def test_smoothing_keeps_a_ramp_in_place_and_averages_noise_away():
    grid = Grid((8, 60, 60), (3.0, 0.7, 0.7))
    smooth, plain = Lattice(grid, 3.0, smoothed=True), Lattice(grid, 3.0)
    ramp_mm = np.broadcast_to((np.arange(60) + 0.5) * 0.7, grid.shape)
    np.testing.assert_allclose(smooth.whole(ramp_mm)[0, 0, 1:-1], np.arange(4.5, 39, 3), atol=0.05)
    assert smooth.whole(noise(grid.shape)).std() < plain.whole(noise(grid.shape)).std() / 2


def test_slabs_change_nothing(monkeypatch):
    lattice, scan = Lattice(Grid((40, 9, 9), (1.25, 1, 1)), 3.0, smoothed=True), noise((40, 9, 9))
    whole = lattice.whole(scan)
    monkeypatch.setattr(resampling, "SLAB_VOXELS", 81 * 8)
    np.testing.assert_allclose(lattice.whole(scan), whole, atol=1e-6)
