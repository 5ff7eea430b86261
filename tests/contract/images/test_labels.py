import numpy as np
import pytest
import SimpleITK as sitk

from clickvar_contract import ClickvarError
from clickvar_contract.images import read_label
from data.samples import label, saved


@pytest.mark.parametrize(
    ("choice", "voxels"), [("1", 35), (" 2", 1), ("1+7", 36), ("2,7", 2), ("3", 0)]
)
def test_values_are_chosen_and_joined(tmp_path, choice, voxels):
    found = read_label(saved(tmp_path / "a.mha", label(values=(1, 2, 7))), choice)
    assert found.array.dtype == bool
    assert found.array.sum() == voxels


@pytest.mark.parametrize(
    ("values", "choice", "message"),
    [
        ((1, 2, 7), None, "choose with --label: 1, 2, 7$"),
        ((1,), "0", "background"),
        ((1,), "liver", "choose by number"),
        ((1, 0.4), "1", r"whole numbers in a label, got 0\.4"),
    ],
)
def test_an_unclear_label_is_refused(tmp_path, values, choice, message):
    with pytest.raises(ClickvarError, match=message):
        read_label(saved(tmp_path / "a.nii", label(values=values, dtype=np.float32)), choice)


@pytest.mark.parametrize("compress", [False, True])
def test_an_old_slicer_file_has_a_layer_for_each_segment(tmp_path, compress):
    layers = np.stack([label().array, label().array[::-1]], axis=-1)
    image = sitk.GetImageFromArray(layers, isVector=True)
    image.SetMetaData("Segment0_Name", "Lésion")
    image.SetMetaData("Segment1_Name", "Left kidney")
    path = tmp_path / "a.seg.nrrd"
    sitk.WriteImage(image, path, compress)
    assert np.array_equal(read_label(path, "LÉSION").array, layers[..., 0])
    assert np.array_equal(read_label(path, " left  kidney").array, layers[..., 1])
    with pytest.raises(ClickvarError, match=r"matches 2 segments.*'Lésion' \(1\), 'Left kidney'"):
        read_label(path, "1")
