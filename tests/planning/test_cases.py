import json
from dataclasses import replace

import numpy as np
import pytest
from safetensors.numpy import save_file

from clickvar import ClickvarError
from clickvar.data.check import check_dataset
from clickvar.data.datasets import survey_dataset
from clickvar.data.targets import Splitting
from clickvar_contract import Volume
from clickvar_contract.images import read_scan, write_image
from tiny_scans import make_case, write_dataset

pytestmark = pytest.mark.usefixtures("no_report")


def as_type(volume, kind):
    return Volume(volume.array.astype(kind), volume.grid)


@pytest.mark.parametrize(
    "saved_again",
    [
        lambda volume: volume,
        lambda volume: as_type(volume, np.float32).reoriented("ASL"),
        lambda volume: Volume(volume.array, replace(volume.grid, origin_mm=(0, 0, 0))),
    ],
    ids=["copied", "another type and order", "another origin"],
)
def test_a_copy_of_a_case_is_refused(benchmark, tmp_path, saved_again):
    data = write_dataset(tmp_path / "data", 3)
    for part, volume in zip(("imagesTr", "labelsTr"), make_case(0), strict=True):
        write_image(data / part / "case_2.nii.gz", saved_again(volume))
    with pytest.raises(ClickvarError, match="case_2: duplicate of case_0"):
        benchmark(data=data)
    problems = check_dataset(*survey_dataset(data), Splitting()).problems
    assert [one.split(",")[0] for one in problems] == ["case_2: duplicate of case_0"]


@pytest.mark.parametrize(
    ("trained", "tested"), [("i2", "f4"), ("f4", "i2"), ("f8", "i4"), ("i8", "f4")]
)
def test_a_training_scan_is_known_in_any_type(benchmark, tmp_path, trained, tested):
    scan, weights = make_case(1)[0], tmp_path / "w.safetensors"
    seen = {"trained_on": json.dumps([as_type(scan, trained).digest()])}
    save_file({"w": np.ones(1)}, weights, seen)
    data = write_dataset(tmp_path / "data", 2)
    write_image(data / "imagesTr/case_1.nii.gz", as_type(scan, tested))
    benchmark(data=data, seeds=1)  # the cases are then known to the store
    with pytest.raises(ClickvarError, match="trained on case_1;"):
        benchmark(weights=weights, data=data)


def test_the_shipped_weights_know_their_scans_as_float32(benchmark, shared, tmp_path):
    source = shared / "data/sarcoma-ct"
    case = json.loads((source / "splits.json").read_text())["train"][0]
    scan = read_scan(source / f"imagesTr/{case}.nii.gz")
    write_image(tmp_path / "scan.mha", as_type(scan, np.float32))
    label = source / f"labelsTr/{case}.nii.gz"
    (tmp_path / "cases.csv").write_text(f"case,image,label\nmine,scan.mha,{label}\n")
    with pytest.raises(ClickvarError, match="promise-compact was trained on mine"):
        benchmark(models="promise-compact", data=tmp_path / "cases.csv")
