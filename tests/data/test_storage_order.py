"""From files to scores, nothing depends on how the axes are stored."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clickvar.data.listing import Case
from clickvar.data.loading import load_case
from clickvar.prompts.dialogue import opening
from clickvar.prompts.strategies import parse
from clickvar.prompts.user import Scene
from clickvar_algorithm.region_growing import RegionGrowing
from clickvar_contract import Grid, Setup, Volume
from clickvar_evaluation.metrics import Scorer
from data.samples import oblique, saved
from shapes import ORIENTATIONS

GRID = Grid((14, 41, 46), (2.5, 0.75, 0.875), (-10.0, 20.0, 30.0))
Z, Y, X = np.indices(GRID.shape)
TUMOUR = ((Z - 6) / 4) ** 2 + ((Y - 17 - Z) / 10) ** 2 + ((X - 20) / 14) ** 2 < 1
HU = (np.random.default_rng(0).normal(0, 30, GRID.shape) + 60 * TUMOUR).astype(np.int16)


def clicks_and_scores(folder, degrees, image_order, label_order, suffix):
    grid = oblique(degrees, GRID)
    image = saved(folder / f"image{suffix}", Volume(HU, grid).reoriented(image_order))
    mask = saved(folder / f"label{suffix}", Volume(TUMOUR, grid).reoriented(label_order))
    scan, label = load_case(Case("a", image, mask))
    clicks = opening(Scene("a", label, scan.grid, "in-plane"), parse("boundary-1+center-4"), 3)
    model = RegionGrowing(Setup(Path()))
    found = model.predict(model.prepare(scan), clicks).reoriented(scan.grid.orientation)
    scores = Scorer(label, 2.5).score(found)
    return clicks.points_mm, (scores.dice, scores.nsd)


@pytest.mark.parametrize("orientation", ORIENTATIONS)
@settings(max_examples=3)
@given(
    degrees=st.tuples(*[st.integers(-30, 30)] * 3),
    label_order=st.sampled_from(ORIENTATIONS),
    suffix=st.sampled_from([".nii.gz", ".mha", ".nrrd"]),
)
def test_same_clicks_and_scores(tmp_path_factory, orientation, degrees, label_order, suffix):
    folder = tmp_path_factory.mktemp("order")
    expected_mm, expected = clicks_and_scores(folder, degrees, "LPS", "LPS", ".mha")
    points_mm, scores = clicks_and_scores(folder, degrees, orientation, label_order, suffix)
    assert 0.3 < expected[0] < 1
    assert np.allclose(points_mm, expected_mm, rtol=0, atol=1e-4)
    assert scores == pytest.approx(expected, abs=1e-12)
