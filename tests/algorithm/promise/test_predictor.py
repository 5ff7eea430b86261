import tracemalloc
from itertools import permutations, product

import numpy as np
import pytest
import torch

from clickvar_algorithm.promise.intensity import Intensity
from clickvar_algorithm.promise.predictor import Predictor
from clickvar_algorithm.promise.resampling import resample
from clickvar_contract import ClickvarError, Grid, Volume
from clickvar_contract.serve import as_mask
from tiny_scans import make_case

SCAN, _ = make_case(0)
POINTS_MM = SCAN.grid.to_points_mm([[5, 20, 24], [7, 14, 30], [6, 25, 20]])


@pytest.fixture
def make_predictor(tiny_network):
    def make(smoothed=False, released=False):
        network = tiny_network(step_mm=1.5 if smoothed else 1.0, smoothed=smoothed)
        intensity = Intensity(-20, 100, 40, 30)
        return Predictor(network, intensity, torch.device("cpu"), "float32", released)

    return make


def mask_of(predictor, scan, points_mm=POINTS_MM, grid=SCAN.grid):
    mask = predictor.mask(predictor.prepare(scan), points_mm)
    return as_mask(mask, grid).placed_on(grid).array


@pytest.mark.parametrize("mode", [{}, {"released": True}, {"smoothed": True}])
def test_all_48_storage_orders_give_one_mask(make_predictor, mode):
    predictor = make_predictor(**mode)
    expected = mask_of(predictor, SCAN)
    assert 0.05 < expected.mean() < 0.95
    for lines in permutations(["LR", "AP", "SI"]):
        for sides in product(*lines):
            turned = SCAN.reoriented("".join(sides))
            stored = Volume(np.ascontiguousarray(turned.array), turned.grid)
            assert np.array_equal(mask_of(predictor, stored), expected), sides


@pytest.mark.parametrize("dtype", [">i2", "u2", "i4", "f4", "f8"])
def test_the_voxels_type_changes_nothing(make_predictor, dtype):
    predictor, values = make_predictor(), np.abs(SCAN.array)
    assert np.array_equal(
        mask_of(predictor, Volume(values.astype(dtype), SCAN.grid)),
        mask_of(predictor, Volume(values, SCAN.grid)),
    )


def test_a_window_is_encoded_once_and_no_mask_depends_on_the_jobs_before(make_predictor):
    other, _ = make_case(1)
    same_centre = np.vstack([POINTS_MM, POINTS_MM.mean(0)])
    jobs = [(0, POINTS_MM), (0, same_centre), (0, POINTS_MM), (1, POINTS_MM), (1, POINTS_MM + 3)]
    warm, encoded = make_predictor(), []
    warm.network.encoder.register_forward_hook(lambda *_: encoded.append(1))
    scans = [warm.prepare(SCAN), warm.prepare(other)]
    answers = [warm.probability(scans[number], points)[1] for number, points in jobs]
    assert len(encoded) == 3
    assert not torch.equal(answers[0], answers[1])
    for (number, points), answer in zip(jobs, answers, strict=True):
        assert torch.equal(make_predictor().probability(scans[number], points)[1], answer)


def test_cropping_before_the_way_back_loses_no_voxel(make_predictor, monkeypatch):
    predictor = make_predictor(smoothed=True)
    scan = predictor.prepare(SCAN)
    box, values = predictor.probability(scan, POINTS_MM)
    values = torch.full_like(values, 0.45)
    values[:4, 5:9, -3:] = 1
    monkeypatch.setattr(predictor, "probability", lambda *_: (box, values))
    step, grid = scan.lattice.to_scan(box), scan.lattice.grid
    expected = Volume(resample(values.numpy(), step.matrices) > 0.5, grid.cropped(step.target))
    found = predictor.mask(scan, POINTS_MM)
    assert found.array.size < expected.array.size / 10
    assert np.array_equal(found.placed_on(grid).array, expected.placed_on(grid).array)


def test_a_window_beyond_the_scan_gives_an_empty_mask(make_predictor):
    assert not mask_of(make_predictor(), SCAN, POINTS_MM + 500).any()


def test_a_scan_with_nan_is_refused(make_predictor):
    values = SCAN.array.astype(np.float32)
    values[5, 20, 24] = np.nan
    with pytest.raises(ClickvarError, match="not finite"):
        mask_of(make_predictor(), Volume(values, SCAN.grid))


def test_only_the_window_of_a_large_scan_is_read(make_predictor):
    grid = Grid((700, 512, 512), (1.0, 0.7, 0.7))
    scan, predictor = Volume(np.broadcast_to(np.int16(30), grid.shape), grid), make_predictor()
    tracemalloc.start()
    predictor.mask(predictor.prepare(scan), grid.to_points_mm([[300, 200, 200]]))
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak_bytes < 5e6
