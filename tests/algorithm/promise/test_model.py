import numpy as np
import pytest
import torch

from clickvar_algorithm.promise import model as module
from clickvar_algorithm.promise.model import Promise, PromiseCompact
from clickvar_contract import Clicks, ClickvarError, Setup
from tiny_scans import make_case

SCAN, _ = make_case(0)
CLICKS = Clicks.at(SCAN.grid.to_points_mm([[5, 20, 24], [7, 14, 30]]))


def test_without_weights_it_says_where_to_get_them(tmp_path):
    with pytest.raises(ClickvarError, match=r"MedICL-VU/ProMISe.*clickvar train"):
        Promise(Setup(tmp_path))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"precison": "float32"}, "unknown option 'precison'; expected precision, inference"),
        ({"precision": "float16"}, "float32 or bfloat16, got 'float16'"),
        ({"inference": ["released"]}, "corrected or released"),
        ({"intensity": "liver"}, "colon or pancreas"),
        ({"intensity": "colon"}, "has its own intensity statistics"),
    ],
)
def test_bad_options_are_refused(tiny_weights, options, message):
    with pytest.raises(ClickvarError, match=message):
        Promise(Setup(tiny_weights, options))


def test_cuda_without_a_gpu_is_an_error(tiny_weights, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(ClickvarError, match="no usable GPU"):
        Promise(Setup(tiny_weights, device="cuda"))


def test_each_option_reaches_the_result(tiny_weights):
    def probability(**options):
        model = Promise(Setup(tiny_weights, {"precision": "float32"} | options, "cpu"))
        return model.predictor.probability(model.prepare(SCAN), CLICKS.points_mm)[1]

    assert torch.equal(probability(inference="corrected"), probability())
    assert not torch.equal(probability(inference="released"), probability())
    assert not torch.equal(probability(precision="bfloat16"), probability())


def test_a_published_checkpoint_gets_its_organs_constants(tiny_network, tmp_path, monkeypatch):
    monkeypatch.setattr(module, "read_published", lambda path: tiny_network())
    (tmp_path / "a.pth").touch()
    assert Promise(Setup(tmp_path)).predictor.intensity.high == 175
    (tmp_path / "a.pth").rename(tmp_path / "pancreas_pretrain_promise.pth")
    assert Promise(Setup(tmp_path, {"intensity": "pancreas"})).predictor.intensity.high == 204
    with pytest.raises(ClickvarError, match="intensity=pancreas"):
        Promise(Setup(tmp_path))


def test_weights_are_one_file_and_compact_takes_no_published_one(tmp_path):
    (tmp_path / "a.pth").touch()
    with pytest.raises(ClickvarError, match="go with --model promise"):
        PromiseCompact(Setup(tmp_path))
    (tmp_path / "b.pth").touch()
    with pytest.raises(ClickvarError, match="one weights file, got 2"):
        Promise(Setup(tmp_path))


def test_it_needs_foreground_clicks_and_takes_no_others(tiny_weights):
    model = Promise(Setup(tiny_weights))
    scan = model.prepare(SCAN)
    assert model.predict(scan, CLICKS).array.any()
    for clicks in Clicks.at(np.empty((0, 3))), CLICKS + Clicks.at([0, 0, 0], foreground=False):
        with pytest.raises(ClickvarError, match="foreground clicks only"):
            model.predict(scan, clicks)
