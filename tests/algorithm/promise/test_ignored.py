"""Training on a data set with an `ignore` label."""

import json

import numpy as np
import pytest
import torch

from clickvar.training.cache import prepare
from clickvar_algorithm.promise.intensity import Intensity
from clickvar_algorithm.promise.training.cache import Cache
from clickvar_algorithm.promise.training.loop import Training
from clickvar_algorithm.promise.training.recipes import RECIPES
from clickvar_algorithm.promise.training.validation import validation_dice
from clickvar_contract import Volume
from clickvar_contract.images import write_image
from tiny_scans import make_case, write_dataset

RECIPE = RECIPES["tiny"].changed({"step_mm": 1.5, "window": 16, "tile": 2, "steps_per_epoch": 3})


@pytest.fixture
def data(tmp_path):
    """Half of each bright lesion is ignored, but in the first case, which is labelled whole."""
    folder = write_dataset(tmp_path / "data", 3, orientation="PSR")
    for number in 1, 2:
        label = make_case(number)[1]
        label.array[..., int(np.argwhere(label.array)[:, 2].mean()) :] *= 2
        path = folder / f"labelsTr/case_{number}.nii.gz"
        write_image(path, Volume(label.array, label.grid).reoriented("PSR"))
    about = json.loads((folder / "dataset.json").read_text())
    about["labels"] = {"background": 0, "lesion": 1, "ignore": 2}
    (folder / "dataset.json").write_text(json.dumps(about))
    splits = {"train": ["case_0", "case_1"], "val": ["case_2"]}
    (folder / "splits.json").write_text(json.dumps(splits))
    return folder


@pytest.mark.parametrize("on_clicks", [False, True])
def test_ignored_voxels_are_not_taught_as_background(data, tmp_path, on_clicks):
    prepare(tmp_path, [data], (), RECIPE.changed({"on_clicks": on_clicks, "paste_share": 0}))
    training = Training(tmp_path, torch.device("cpu"), "float32")
    taught, spared = [], []
    for batch in training.batches(0):
        logits = torch.zeros(len(batch.windows), 2, 16, 16, 16, requires_grad=True)
        training.model = lambda *_, logits=logits: logits
        training.backward(batch)
        has_gradient = (logits.grad != 0).any(1)
        assert has_gradient[batch.labels].all()
        taught.append(batch.windows[has_gradient & ~batch.labels])
        spared.append(batch.windows[~has_gradient])
    taught, spared = torch.cat(taught), torch.cat(spared)
    assert len(spared) > 1000
    assert spared.mean() > taught[taught != 0].mean() + 0.5  # they are the bright ones


def test_validation_removes_ignored_voxels_from_the_mask(data, tmp_path):
    class Threshold(torch.nn.Linear):
        size = RECIPES["tiny"].architecture

        def forward(self, windows, places):
            darkest = windows.min()
            return torch.stack([torch.zeros_like(windows), (windows > darkest) * 1.0], 1)

    prepare(tmp_path, [data], (), RECIPE)
    cache = Cache.read(tmp_path / "cache")
    intensity = Intensity(40, 100, 0, 1)  # all background becomes the darkest value
    assert validation_dice(Threshold(1, 1), cache.cases("val"), intensity, (5,))["real"] > 0.9
