import json
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pytest

from clickvar_contract import Clicks, ClickvarError, Grid, Setup, Volume
from clickvar_contract.images import read_scan

NAN, INF = float("nan"), float("inf")
SHAPE = (2, 3, 4)
GRID = Grid(SHAPE)
SCAN = Volume(np.zeros(SHAPE), GRID)
ONES, ZEROS, EYE = (1, 1, 1), (0, 0, 0), (1, 0, 0, 0, 1, 0, 0, 0, 1)


def prompt(*entries):
    return {"points": list(entries)}


@pytest.mark.parametrize(
    ("make", "actual"),
    [
        (lambda: Clicks.at([[1, 2], [3, 4], [5, 6]]), "(3, 2)"),
        (lambda: Clicks.at([1, 2, 3, 4, 5, 6]), "(6,)"),
        (lambda: Clicks.at(np.zeros((2, 2, 3))), "(2, 2, 3)"),
        (lambda: Clicks.at([[1, 2, 3], [4, 5]]), "[4, 5]"),
        (lambda: Clicks.at([[0, 0, 0], [1, NAN, 3]]), "[1.0, nan, 3.0]"),
        (lambda: Clicks.at([1, None, 3]), "None"),
        (lambda: Clicks.at(["1", "2", "3"]), "'1'"),
        (lambda: Clicks.at([True, False, True]), "True"),
        (lambda: Clicks.at([1, 2, 3], foreground="background"), "'background'"),
        (lambda: Clicks.at([1, 2, 3], foreground=0), "0"),
        (lambda: Clicks(np.zeros((2, 3)), np.array([1, 0])), "[1, 0]"),
        (lambda: Clicks(np.zeros((2, 3)), np.array([True])), "True"),
        (lambda: Clicks(np.full((1, 3), INF), np.array([True])), "inf"),
        (lambda: Clicks.from_json(prompt(*[{"point": [1, 2]}] * 3)), "(3, 2)"),
        (lambda: Clicks.from_json(prompt(*[{"point": 1}] * 3)), "(3,)"),
        (lambda: Clicks.from_json(prompt({"point": [1, 2, NAN]})), "nan"),
        (lambda: Clicks.from_json(prompt({"point": ONES, "name": "Background"})), "'Background'"),
        (lambda: Clicks.from_json(prompt({"position": ONES})), "position"),
        (lambda: Clicks.from_json([ONES]), "(1, 1, 1)"),
        (lambda: Grid((2, 0, 2)), "(2, 0, 2)"),
        (lambda: Grid((2, 2.5, 2)), "2.5"),
        (lambda: Grid(SHAPE, (1, 1)), "(1, 1)"),
        (lambda: Grid(SHAPE, 1.0), "1.0"),
        (lambda: Grid(SHAPE, origin_mm=(0, NAN, 0)), "nan"),
        (lambda: Grid(SHAPE, origin_mm=(5,)), "(5,)"),
        (lambda: Grid(SHAPE, axes=EYE), "(1, 0, 0, 0"),
        (lambda: Grid(SHAPE, axes=2 * np.eye(3)), "(2.0, 0.0, 0.0)"),
        (lambda: Grid(SHAPE, axes=((1, 0, 0), (0, 1, 0), (0.6, 0.8, 0))), "(0.6, 0.8, 0.0)"),
        (lambda: Grid.from_itk((2, 2), (1, 1), (0, 0), (1, 0, 0, 1)), "(1, 0, 0, 1)"),
        (lambda: Grid.from_itk(SHAPE, ONES, ZEROS, [0] * 9), "(0.0, 0.0, 0.0)"),
        (lambda: Grid.from_itk(SHAPE, ONES, (0, 0, INF), EYE), "inf"),
        (lambda: Grid.from_json({"shape": SHAPE}), "shape"),
        (lambda: GRID.to_voxels([NAN, 0, 0]), "nan"),
        (lambda: GRID.to_voxels([[1], [2], [3]]), "(3, 1)"),
        (lambda: GRID.to_indices(1), "()"),
        (lambda: GRID.to_points_mm([1]), "(1,)"),
        (lambda: GRID.to_points_mm([0, 0, INF]), "inf"),
        (lambda: GRID.cropped(np.s_[0:2, 2:1, 0:2]), "(2, -1, 2)"),
        (lambda: GRID.cropped(np.s_[0:2, 0.5:2.5, 0:2]), "0.5"),
        (lambda: GRID.reoriented("LLS"), "'LLS'"),
        (lambda: SCAN.reoriented("lps"), "'lps'"),
        (lambda: SCAN.cropped(np.s_[0:2, 0:2, 0:4:2]), "slice(0, 4, 2)"),
        (lambda: Volume([[[1]]], Grid(ONES)), "list"),
        (lambda: Volume(np.full(SHAPE, "0"), GRID), "U1"),
        (lambda: Volume(np.zeros(SHAPE), SCAN), "Volume"),
        (lambda: Setup(None), "None"),
        (lambda: Setup(Path(), "cpu"), "'cpu'"),
        (lambda: Setup(Path(), device="gpu"), "'gpu'"),
    ],
)
def test_bad_input_is_refused_with_the_expected_and_the_actual(make, actual):
    with pytest.raises(ClickvarError, match=r"^expected .+, got .+$") as refusal:
        make()
    assert actual in str(refusal.value).partition(", got ")[2]


@pytest.mark.parametrize(
    "point", [(1, 2, 3), [[1, 2, 3]], np.float32([1, 2, 3]), np.array([1, 2.0, 3], object)]
)
def test_one_point_may_be_flat(point):
    clicks = Clicks.at(point)
    assert (clicks.foreground_mm.tolist(), clicks.points_mm.dtype) == ([[1, 2, 3]], np.float64)


def test_there_may_be_no_points():
    for none in (
        Clicks.at([]),
        Clicks.at(np.zeros((0, 3))),
        Clicks([], []),
        Clicks.from_json(prompt()),
    ):
        assert none.foreground_mm.shape == GRID.to_voxels(none.background_mm).shape == (0, 3)


def test_clicks_take_lists():
    for make in Clicks, Clicks.at:
        clicks = make([[1, 2, 3], [4, 5, 6]], [True, False])
        assert Clicks.from_json(clicks.to_json()).background_mm.tolist() == [[4, 5, 6]]


def test_whole_coordinates_are_written_as_integers():
    """Images that take voxel indices use them to index an array."""
    clicks = Clicks(np.array([[1, 2, 3]]), np.array([True]))
    assert json.dumps(clicks.to_json()["points"][0]["point"]) == "[1, 2, 3]"


def test_a_grid_of_lists_or_arrays_equals_one_of_tuples():
    grid = Grid(np.array(SHAPE), [1, 1, 1], np.zeros(3, np.float32), np.eye(3)[::-1])
    assert {grid, Grid.from_json(json.loads(json.dumps(asdict(grid))))} == {GRID}


def test_a_grid_may_be_sheared_and_its_cosines_rounded():
    grid = Grid(SHAPE, (2, 1, 1), axes=((0, 0.5, 0.866), (0, 1, 0), (1, 0, 0)))
    assert grid.to_points_mm([1, 1, 1]) == pytest.approx([1, 2, 1.732])
    assert grid.to_voxels([[[1, 2, 1.732]]]).tolist() == [[[1, 1, 1]]]


def test_weights_may_be_named_by_text():
    assert Setup("weights").weights == Path("weights")


def test_a_scan_whose_header_has_long_axes_is_still_read(tmp_path):
    header = (
        "NDims = 3\nDimSize = 4 3 2\nTransformMatrix = 2 0 0 0 2 0 0 0 2\n"
        "ElementType = MET_UCHAR\nElementDataFile = LOCAL\n"
    )
    (tmp_path / "scan.mha").write_bytes(header.encode() + bytes(24))
    assert read_scan(tmp_path / "scan.mha").grid == GRID
