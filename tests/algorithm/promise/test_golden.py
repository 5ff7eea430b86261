"""Full-size ProMISe against what the authors' implementation gave for the seeded checkpoint."""

import pytest
import torch

from algorithm.promise.golden import DIFFERING_VOXELS, RELATIVE_ERROR, ct_errors, stage_errors
from algorithm.promise.seeded_checkpoint import checkpoint
from clickvar_algorithm.promise.hardware import choose_device, fastest_precision
from clickvar_algorithm.promise.model import Promise
from clickvar_contract import Setup

# Emulated bfloat16 would take ten minutes a window; test_network.py checks it at a small size.
PRECISIONS = ["float32"]
if fastest_precision(choose_device("auto")) == "bfloat16":
    PRECISIONS.append(pytest.param("bfloat16", marks=pytest.mark.exhaustive))


@pytest.fixture(scope="module", params=PRECISIONS)
def predictor(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("seeded")
    torch.save(checkpoint(), folder / "seeded.pth")
    model = Promise(Setup(folder, {"precision": request.param}))
    (folder / "seeded.pth").unlink()
    return model.predictor


def test_every_stage_of_the_network(predictor):
    errors = stage_errors(predictor)
    print(errors)
    assert all(error < RELATIVE_ERROR[predictor.precision] for error in errors.values()), errors


def test_the_whole_path_on_a_real_ct_in_both_modes(predictor, shared):
    differing, errors = ct_errors(predictor, shared)
    print(differing, errors)
    for mode in "corrected", "released":
        assert differing[mode] < DIFFERING_VOXELS[predictor.precision], mode
        assert errors[mode] < RELATIVE_ERROR[predictor.precision], mode
