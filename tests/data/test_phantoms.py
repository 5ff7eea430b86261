import numpy as np
import pytest
from scipy import ndimage

from clickvar.data.datasets import open_dataset
from clickvar.data.loading import load_case
from clickvar.data.phantoms import VERSION, make_phantom, write_phantoms
from clickvar_contract import ClickvarError
from data.samples import msd_folder


@pytest.fixture(scope="module")
def five():
    return [make_phantom(0, index) for index in range(5)]


def test_the_voxels_are_pinned_to_the_version(five):
    assert (VERSION, [volume.digest()[:12] for volume in five[0]]) == (
        1,
        ["0048f4ffaf5b", "52d51fb5873d"],
    )


def test_the_first_five_span_the_spacings(five):
    spacings_mm = np.array([scan.grid.spacing_mm for scan, _ in five])
    assert np.allclose(spacings_mm.min(axis=0), [1.25, 0.54, 0.54])
    assert np.allclose(spacings_mm.max(axis=0), [7.5, 0.98, 0.98])
    assert max(scan.array.size for scan, _ in five) < 5e6


def test_tumours_are_off_centre_and_beside_tissue_like_them(five):
    for scan, label in five:
        box = label.tight().box_in(label.grid)
        middle = np.array([(side.start + side.stop) / 2 for side in box])
        assert np.linalg.norm((middle - np.array(scan.grid.shape) / 2) * scan.grid.spacing_mm) > 12
        near = tuple(slice(side.start - 8, side.stop + 8) for side in box)
        hu, inside = scan.cropped(near).array, label.cropped(near).array > 0
        away_mm = ndimage.distance_transform_edt(~inside, scan.grid.spacing_mm)
        alike = np.abs(hu - np.median(hu[inside])) < 30
        assert alike[(away_mm > 2) & (away_mm < 6)].mean() > 0.1


def test_two_lesions_lie_apart():
    for index in range(3):
        label = make_phantom(5, index, lesions=2)[1].tight().array
        assert np.unique(label).tolist() == [0, 1, 2]
        assert ndimage.label(label)[1] == 2


def test_the_folder_is_synthetic_and_independent_of_the_count(tmp_path, five, clickvar):
    clickvar("data", "phantoms", tmp_path, "--cases", 1)
    first = open_dataset(tmp_path).cases[0].image.stat().st_mtime_ns
    write_phantoms(tmp_path, 3)
    dataset = open_dataset(tmp_path)
    assert dataset.synthetic
    assert dataset.cases[0].image.stat().st_mtime_ns == first
    for case, (scan, label) in zip(dataset.cases, five[:3], strict=True):
        found_scan, found_label = load_case(case)
        assert found_scan.digest() == scan.digest()
        assert np.array_equal(found_label.array, label.array)
    with pytest.raises(ClickvarError, match="other data"):
        write_phantoms(tmp_path, 1, seed=1)


def test_another_seed_gives_another_phantom(five):
    assert make_phantom(1, 2)[1].digest() != five[2][1].digest()


def test_a_users_data_is_never_overwritten(tmp_path):
    with pytest.raises(ClickvarError, match="other data"):
        write_phantoms(msd_folder(tmp_path), 1)


@pytest.mark.parametrize("options", [{"seed": -1}, {"lesions": 3}])
def test_bad_options(tmp_path, options):
    with pytest.raises(ClickvarError, match="expected"):
        write_phantoms(tmp_path, 1, **options)
