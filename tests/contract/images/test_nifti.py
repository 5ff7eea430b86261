import nibabel as nib
import numpy as np
import pytest

from clickvar_contract import ClickvarError
from clickvar_contract.images import read_label, read_scan
from data.samples import label, same, saved, saved_nifti, scan

QFORM = nib.affines.from_matvec(np.diag([1.0, 2, 3]), [10, 20, 30])
SFORM = nib.affines.from_matvec(np.diag([-0.5, 2, 4]), [1, 2, 3])


@pytest.mark.parametrize(
    ("qform_code", "sform_code", "origin_mm", "spacing_mm", "orientation"),
    [
        (1, 1, (-1, -2, 3), (4, 2, 0.5), "LAS"),
        (1, 2, (-1, -2, 3), (4, 2, 0.5), "LAS"),
        (0, 4, (-1, -2, 3), (4, 2, 0.5), "LAS"),
        (2, 0, (-10, -20, 30), (3, 2, 1), "RAS"),
        (0, 0, (0, 0, 0), (3, 2, 1), "LPS"),
    ],
)
def test_the_sform_then_the_qform_then_the_spacing(
    tmp_path, qform_code, sform_code, origin_mm, spacing_mm, orientation
):
    path = saved_nifti(tmp_path / "a.nii", scan().array, (QFORM, qform_code), (SFORM, sform_code))
    grid = read_scan(path).grid
    assert (grid.origin_mm, grid.spacing_mm, grid.orientation) == (
        origin_mm,
        spacing_mm,
        orientation,
    )


def test_scale_factors_are_applied(tmp_path):
    path = saved_nifti(tmp_path / "a.nii", scan().array, scl_slope=0.5, scl_inter=-1024)
    assert np.array_equal(read_scan(path).array, scan().array / 2 - 1024)
    saved_nifti(path, scan().array, scl_slope=0, scl_inter=5)
    assert np.array_equal(read_scan(path).array, scan().array)
    saved_nifti(path, label(values=[255]).array, scl_slope=1 / 255, scl_inter=0)
    assert np.array_equal(read_label(path, "1").array, label().array)


def test_metres_become_millimetres(tmp_path):
    path = saved_nifti(tmp_path / "a.nii", scan().array, (QFORM, 1), xyzt_units=1 + 8)
    assert read_scan(path).grid.spacing_mm == (3000, 2000, 1000)


def test_nifti_2_and_extensions(tmp_path):
    image = nib.Nifti2Image(scan().array.T, SFORM)
    image.header.extensions.append(nib.nifti1.Nifti1Extension("comment", b"x" * 100))
    image.to_filename(tmp_path / "a.nii.gz")
    expected = saved_nifti(tmp_path / "b.nii", scan().array, sform=(SFORM, 2))
    assert same(read_scan(tmp_path / "a.nii.gz"), read_scan(expected))


def test_a_file_unpacked_under_its_old_name(tmp_path):
    path = saved(tmp_path / "a.nii", scan()).rename(tmp_path / "a.nii.gz")
    assert same(read_scan(path), scan())


@pytest.mark.parametrize(
    "fields",
    [
        {"srow_x": 0, "sform_code": 1},
        {"qoffset_x": np.nan},
        {"pixdim": 0},
        {"quatern_b": 3},
        {"datatype": 999},
        {"vox_offset": np.nan},
        {"dim": [3, -5, 2, 2, 1, 1, 1, 1]},
        {"scl_slope": 1, "scl_inter": np.inf},
    ],
    ids=str,
)
def test_a_broken_header_gets_one_line(tmp_path, capfd, fields):
    with pytest.raises(ClickvarError, match=r"^.+a\.nii: .+$"):
        read_scan(saved_nifti(tmp_path / "a.nii", scan().array, (QFORM, 1), **fields))
    assert capfd.readouterr() == ("", "")
