"""Small data sets for tests of the harness."""

import json

import numpy as np

from clickvar_contract import Grid, Volume
from clickvar_contract.images import write_image


def make_case(seed, shape=(12, 40, 48)):
    random = np.random.default_rng(seed)
    grid = Grid(shape, (2.5, 0.75, 1.0), (-20.0, 8.0, 100.0))
    middle = np.array(shape) * random.uniform(0.4, 0.6, 3)
    radii = np.array([3, 11, 9]) * random.uniform(0.9, 1.2, 3)
    z, y, x = np.ogrid[tuple(slice(size) for size in shape)]
    label = sum(((i - m) / r) ** 2 for i, m, r in zip((z, y, x), middle, radii, strict=True)) <= 1
    scan = (random.integers(-15, 15, shape, np.int16) + np.int16(80) * label).astype(np.int16)
    return Volume(scan, grid), Volume(label.astype(np.uint8), grid)


def write_dataset(folder, count, shape=(12, 40, 48), orientation="LPS"):
    for part in ("imagesTr", "labelsTr"):
        (folder / part).mkdir(parents=True, exist_ok=True)
    for number in range(count):
        for part, volume in zip(("imagesTr", "labelsTr"), make_case(number, shape), strict=True):
            write_image(folder / part / f"case_{number}.nii.gz", volume.reoriented(orientation))
    training = [
        {"image": f"imagesTr/case_{number}.nii.gz", "label": f"labelsTr/case_{number}.nii.gz"}
        for number in range(count)
    ]
    (folder / "dataset.json").write_text(json.dumps({"name": "Tiny", "training": training}))
    return folder


def write_lesions(folder, count):
    """In nnU-Net's layout, with CT and PET. A label has two lesions, a speck and an organ."""
    for part in ("imagesTr", "labelsTr"):
        (folder / part).mkdir(parents=True, exist_ok=True)
    for number in range(count):
        ct = make_case(number)[0]
        label = np.zeros(ct.grid.shape, np.uint8)
        label[3:8, 4 : 14 + number, 4:12] = label[4:7, 26:34, 5:11] = label[10, 20, 20] = 1
        label[2:9, 10:30, 30:40] = 2
        pet = (label == 1) * np.float32(9 + number)
        files = {"imagesTr/{}_0000": ct.array, "imagesTr/{}_0001": pet, "labelsTr/{}": label}
        for name, array in files.items():
            write_image(folder / f"{name.format(f'case_{number}')}.nii.gz", Volume(array, ct.grid))
    labels = {"background": 0, "lesion": 1, "organ": 2}
    about = {"name": "Lesions", "channel_names": {"0": "CT", "1": "PET"}, "labels": labels}
    (folder / "dataset.json").write_text(json.dumps(about))
    return folder
