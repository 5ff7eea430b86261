import numpy as np
import pytest
import SimpleITK as sitk
from hypothesis import given

from clickvar_contract import ClickvarError, Grid, Volume
from clickvar_contract.images import to_sitk
from shapes import ORIENTATIONS, grids, masks, orientations


def points_of(mask):
    points = mask.grid.to_points_mm(np.argwhere(mask.array)).round(5)
    return points[np.lexsort(points.T)]


@given(grids())
def test_points_are_simpleitks_physical_points(grid):
    image = to_sitk(Volume(np.zeros(grid.shape, np.uint8), grid))
    point = image.TransformContinuousIndexToPhysicalPoint((3.0, 2.0, 0.5))
    assert grid.to_points_mm([0.5, 2, 3]) == pytest.approx(point)
    assert grid.to_indices(point) == pytest.approx([0.5, 2, 3])


@pytest.mark.parametrize("orientation", ORIENTATIONS)
def test_reorienting_equals_simpleitks(orientation):
    volume = Volume(np.arange(24, dtype=np.uint8).reshape(2, 3, 4), Grid((2, 3, 4), (3, 2, 1)))
    expected, turned = (
        sitk.DICOMOrient(to_sitk(volume), orientation),
        volume.reoriented(orientation),
    )
    assert np.array_equal(turned.array, sitk.GetArrayFromImage(expected))
    assert turned.grid.origin_mm == expected.GetOrigin()
    assert turned.grid.orientation == orientation


@given(masks(), orientations)
def test_reorienting_and_cropping_move_no_voxel(mask, orientation):
    moved = mask.reoriented(orientation).tight()
    assert points_of(moved) == pytest.approx(points_of(mask), abs=1e-4)
    back = moved.reoriented(mask.grid.orientation).placed_on(mask.grid)
    assert np.array_equal(back.array, mask.array)


def test_a_tie_at_45_degrees_falls_the_same_way_however_it_is_stored():
    h = 0.5**0.5
    grid = Grid((2, 3, 4), axes=((0, h, h), (0, h, -h), (1, 0, 0)))
    assert len({grid.reoriented(one).reoriented("LPS").axes for one in ORIENTATIONS}) == 1


@pytest.mark.parametrize(
    "part",
    [
        Grid((2, 2, 2), origin_mm=(0.5, 0, 0)),
        Grid((2, 2, 2), origin_mm=(-1, 0, 0)),
        Grid((2, 2, 2), origin_mm=(8, 0, 0)),
        Grid((1, 1, 1), spacing_mm=(2, 1, 1)),
        Grid((2, 2, 2), origin_mm=(1e300, 0, 0)),
        Grid((9, 9, 9)).reoriented("RAS"),
    ],
)
def test_what_is_not_a_box_of_the_grid_is_not_located(part):
    assert Grid((9, 9, 9)).locate(part) is None


def test_a_bad_spacing_is_refused():
    with pytest.raises(ClickvarError, match="positive spacing"):
        Grid((2, 2, 2), (1, 0, 1))
