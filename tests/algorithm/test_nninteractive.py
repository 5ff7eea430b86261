"""The makers' package with a tiny seeded network, against its own session called directly."""

import numpy as np
import pytest
import torch
from nnInteractive.inference.inference_session import nnInteractiveInferenceSession

from clickvar.config.loading import make_config
from clickvar.models.resolve import resolve_alone
from clickvar.workers.lone import lone_model
from clickvar_algorithm.nninteractive.model import NnInteractive
from clickvar_contract import ClickvarError, Grid, Interaction, Prompt, Scan, Setup, Volume
from clickvar_contract.packed import unpack
from clickvar_contract.serve import as_mask
from nninteractive_checkpoint import write_checkpoint

GRID = Grid((12, 40, 48), (3.0, 0.8, 0.8), (-20.0, 31.0, 100.0))
SCAN = Volume(np.random.default_rng(0).normal(40, 30, GRID.shape).astype(np.int16), GRID)
# Each act: its kind, its side, its points as indices, and the voxels that the session must get.
ACTS = [
    ("slice-box", True, [(4, 8, 10), (4, 8, 30), (4, 20, 10), (4, 20, 30)], np.s_[4, 8:21, 10:31]),
    ("point", True, [(7, 30, 9)], np.s_[7, 30, 9]),
    ("point", False, [(2, 11, 40)], np.s_[2, 11, 40]),
    ("scribble", False, [(9, 1, 20), (9, 1, 28)], np.s_[9, 0:3, 19:30]),
    ("scribble", True, [(5, 25, 47), (5, 33, 47)], np.s_[5, 24:35, 46:48]),
    (
        "lasso",
        True,
        [(6, 21.5, 3.5), (6, 21.5, 12.5), (6, 35.5, 12.5), (6, 35.5, 3.5), (6, 21.5, 3.5)],
        np.s_[6, 22:36, 4:13],
    ),
]


def prompt_of(acts):
    return Prompt.of(
        Interaction(kind, GRID.to_points_mm(indices), side, round)
        for round, (kind, side, indices, _) in enumerate(acts, 1)
    )


@pytest.fixture(scope="module")
def weights(tmp_path_factory):
    folder = tmp_path_factory.mktemp("weights")
    write_checkpoint(folder / "nnInteractive_seeded")
    return folder


@pytest.fixture(scope="module")
def model(weights):
    return NnInteractive(Setup(weights, device="cpu"))


def direct(weights, order):
    """The mask after each act, as the package's own guide gets it, with whole-scan drawings."""
    session = nnInteractiveInferenceSession(
        torch.device("cpu"), torch_n_threads=torch.get_num_threads()
    )
    session.initialize_from_trained_model_folder(str(weights / "nnInteractive_seeded"))
    voxels = SCAN.reoriented(order).array
    session.set_image(voxels[None])
    session.set_target_buffer(mask := np.zeros(voxels.shape, np.uint8))
    masks = []
    for kind, side, _, where in ACTS:
        drawn = np.zeros(GRID.shape, np.uint8)
        drawn[where] = 1
        drawn = np.ascontiguousarray(Volume(drawn, GRID).reoriented(order).array)
        low, high = np.argwhere(drawn)[[0, -1]].tolist()
        np.random.seed(0)
        if kind == "point":
            session.add_point_interaction(low, side)
        elif kind == "slice-box":
            session.add_bbox_interaction([[a, b + 1] for a, b in zip(low, high, strict=True)], side)
        else:
            getattr(session, f"add_{kind}_interaction")(drawn, side)
        masks.append(mask == 1)
    assert len({one.tobytes() for one in masks if one.sum() > 100}) == len(ACTS)
    return masks


def segment(model, scan, acts):
    return as_mask(model.predict(scan, prompt_of(acts)), scan.grid).placed_on(scan.grid).array


@pytest.mark.parametrize("order", ["LPS", "RAI", "PSR"])
def test_each_round_equals_the_sessions_own(model, weights, order):
    scan = SCAN.reoriented(order)
    for count, wanted in enumerate(direct(weights, order), 1):
        assert np.array_equal(segment(model, scan, ACTS[:count]), wanted)


def test_a_session_is_continued_and_otherwise_replayed(weights, monkeypatch):
    model, passes = NnInteractive(Setup(weights, {"autozoom": False}, "cpu")), []
    model._session.network.register_forward_hook(lambda *_: passes.append(1))
    segment(model, SCAN, ACTS[:2])
    continued = segment(model, SCAN, ACTS[:3])
    assert len(passes) == 3
    assert not np.array_equal(segment(model, SCAN, ACTS[1:3]), continued)
    assert np.array_equal(segment(model, SCAN, ACTS[:3]), continued)
    assert len(passes) == 3 + 2 + 3


def test_bad_setups_are_named(weights, tmp_path):
    with pytest.raises(ClickvarError, match=r"0 files named plans\.json"):
        NnInteractive(Setup(tmp_path))
    with pytest.raises(ClickvarError, match="unknown option 'precision'"):
        NnInteractive(Setup(weights, {"precision": "float32"}))


@pytest.mark.docker
@pytest.mark.exhaustive
def test_a_fresh_container_rebuilds_the_last_round(engine, weights):
    config = make_config(models="nninteractive", weights=weights, runtime="docker", device="cpu")
    resolved = resolve_alone(config.lineup, config.resources)
    assert "CC BY-NC-SA 4.0" in resolved.note
    with lone_model(resolved, config.limits, "cpu") as lone:
        scan = SCAN.reoriented("ILA")
        prompt = prompt_of(ACTS).after(Volume(scan.array > 60, scan.grid), scan.grid)
        answer = lone.predict(lone.stage(Scan.of({"image": scan})), prompt)
    assert answer.mask, answer.log
    mask = unpack(answer.mask, scan.grid).placed_on(scan.grid).array
    assert np.array_equal(mask, direct(weights, "ILA")[-1])
