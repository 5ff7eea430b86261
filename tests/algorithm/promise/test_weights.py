import json
import zipfile
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file

from algorithm.promise.seeded_checkpoint import LAYOUT
from clickvar_algorithm.promise.intensity import Intensity
from clickvar_algorithm.promise.weights import Weights, read_pickled, read_published, read_trained
from clickvar_contract import ClickvarError

SAMPLE = Path(__file__).parents[2] / "samples/weights-1.safetensors"


def hollow_checkpoint(head="cls_hao"):
    """The published layout in a small file: each tensor repeats one number."""

    def part(shapes, value):
        return {
            name.replace("cls_hao", head): torch.tensor(value).expand(shape)
            for name, shape in shapes.items()
        }

    return {
        "best_val_loss": np.float64(0.25),
        "optimizer": {"state": {0: {"exp_avg": torch.zeros(3)}}, "param_groups": [{"lr": 4e-4}]},
        "encoder_dict": part(LAYOUT["encoder_dict"], 0.0),
        "feature_dict": [part(LAYOUT["feature_dict"], float(number)) for number in range(4)],
        "decoder_dict": part(LAYOUT["decoder_dict"], 7.0),
    }


def rewritten(path, changes):
    """A copy of a checkpoint with other bytes in its pickle."""
    copy = path.with_name("rewritten.pth")
    with zipfile.ZipFile(path) as source, zipfile.ZipFile(copy, "w") as target:
        for name in source.namelist():
            content = source.read(name)
            if name.endswith("data.pkl"):
                for old, new in changes.items():
                    assert old in content
                    content = content.replace(old, new)
            if not name.endswith(".format_version"):
                target.writestr(name, content)
    return copy


@pytest.mark.parametrize("head", ["cls_hao", "head"])
def test_both_names_of_the_head_load_and_the_last_prompt_encoder_is_used(tmp_path, head):
    torch.save(hollow_checkpoint(head), tmp_path / "a.pth")
    network = read_published(tmp_path / "a.pth")
    assert (network.decoder.join.weight == 7).all() and (network.decoder.classify.weight == 7).all()
    assert (network.prompt_encoder.layers[1].global_query == 3).all()


def test_a_file_saved_on_a_gpu_under_numpy_1_loads(tmp_path):
    torch.save({"loss": np.float32(0.25), "weight": torch.arange(3.0)}, tmp_path / "a.pth")
    older = {b"numpy._core": b"numpy.core", b"\x03\0\0\0cpu": b"\x06\0\0\0cuda:0"}
    saved = read_pickled(rewritten(tmp_path / "a.pth", older))
    assert saved["loss"] == 0.25 and saved["weight"].tolist() == [0, 1, 2]


def test_code_in_a_checkpoint_is_never_run(tmp_path):
    class Toucher:
        def __reduce__(self):
            return Path.touch, (tmp_path / "touched",)

    torch.save({"encoder_dict": Toucher()}, tmp_path / "a.pth")
    with pytest.raises(ClickvarError, match="not safe to load"):
        read_published(tmp_path / "a.pth")
    assert not (tmp_path / "touched").exists()


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda saved: saved.pop("decoder_dict"), "lacks 'decoder_dict'"),
        (lambda saved: saved["encoder_dict"].pop("depth_embed"), r"\(1, 32, 768\), got no such"),
        (lambda saved: saved["encoder_dict"].update(extra=torch.ones(2)), "extra expected no such"),
        (lambda saved: saved["encoder_dict"].update(pos_embed=torch.ones(2)), r"got shape \(2,\)"),
    ],
)
def test_a_checkpoint_that_does_not_fit_is_refused(tmp_path, spoil, message):
    saved = hollow_checkpoint()
    spoil(saved)
    torch.save(saved, tmp_path / "a.pth")
    with pytest.raises(ClickvarError, match=message):
        read_published(tmp_path / "a.pth")


@pytest.mark.parametrize("read", [read_published, read_trained])
@pytest.mark.parametrize("content", [b"", b"<html>Quota exceeded</html>", b"PK\3\4" + bytes(99)])
def test_a_failed_download_is_named(tmp_path, read, content):
    (tmp_path / "a").write_bytes(content)
    with pytest.raises(ClickvarError, match="a is not a whole"):
        read(tmp_path / "a")


def test_trained_weights_keep_all_that_inference_needs(tiny_network, tmp_path):
    saved = Weights(tiny_network(), Intensity(-1, 2, 0.5, 3), ["abc"])
    saved.save(tmp_path / "a.safetensors")
    read = read_trained(tmp_path / "a.safetensors")
    assert (read.network.size, read.intensity) == (saved.network.size, saved.intensity)
    torch.testing.assert_close(read.network.state_dict(), saved.network.state_dict())
    with safe_open(tmp_path / "a.safetensors", "np") as file:
        assert json.loads(file.metadata()["trained_on"]) == ["abc"]


def test_format_1_opens_and_a_newer_or_foreign_file_is_refused(tmp_path):
    assert read_trained(SAMPLE).network.size.window == 8
    save_file(load_file(SAMPLE), tmp_path / "newer", {"format_version": "2"})
    with pytest.raises(ClickvarError, match=r"format version 2, .* up to 1"):
        read_trained(tmp_path / "newer")
    save_file(load_file(SAMPLE), tmp_path / "foreign")
    with pytest.raises(ClickvarError, match="not written by `clickvar train`"):
        read_trained(tmp_path / "foreign")
