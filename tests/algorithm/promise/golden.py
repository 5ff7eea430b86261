"""How far full-size ProMISe is from what the authors' implementation gave for the seeded weights.

`test_golden.py` and `make perf` both judge by this.
"""

import json
from pathlib import Path

import numpy as np
import torch

from clickvar_algorithm.promise.hardware import computing_in
from clickvar_algorithm.promise.resampling import resample
from clickvar_contract import Clicks, Volume
from clickvar_contract.images import read_label, read_scan
from clickvar_contract.serve import as_mask

from .seeded_checkpoint import uniform

RELATIVE_ERROR = {"float32": 1e-4, "bfloat16": 3e-2}
DIFFERING_VOXELS = {"float32": 1e-4, "bfloat16": 8e-3}


def relative_error(found, expected):
    return np.linalg.norm(found - expected) / np.linalg.norm(expected)


def stage_errors(predictor):
    """The relative error of each stage of the network, on a window of noise."""
    golden = dict(np.load(Path(__file__).with_name("network.npz")))
    clicks, tokens = golden.pop("points_zyx"), golden.pop("token_index")
    network, found = predictor.network, {}

    def record(name):
        def hook(module, inputs, grid):
            zyx = grid[0].permute(2, 0, 1, 3)
            found[name] = zyx[np.ix_(tokens, tokens, tokens)][..., ::16].float().cpu().numpy()

        return hook

    stages = {"stem": network.encoder.stem, "prompted": network.prompt_encoder}
    stages |= {f"block{n}": network.encoder.blocks[n] for n in (0, 1, 2, 11)}
    stages |= {f"neck{n}": neck for n, neck in enumerate(network.encoder.necks)}
    hooks = [module.register_forward_hook(record(name)) for name, module in stages.items()]
    inputs = (
        torch.tensor(array, device=predictor.device)[None]
        for array in (2 * uniform("window", [128] * 3), clicks)
    )
    with torch.inference_mode(), computing_in(predictor.device, predictor.precision):
        found["logits"] = network(*inputs)[0, :, ::5, ::5, ::5].cpu().numpy()
    for hook in hooks:
        hook.remove()

    return {name: relative_error(found[name], expected) for name, expected in golden.items()}


def ct_errors(predictor, shared):
    """By mode: the share of a real CT's voxels whose mask differs, and the probability's error."""
    golden = shared / "promise/golden"
    volume = read_scan(shared / "data/sarcoma-ct/imagesTr/STS_019.nii.gz")
    points_mm = Clicks.from_json(json.loads((golden / "STS_019_points.json").read_text())).points_mm
    scan, differing, errors = predictor.prepare(volume), {}, {}

    for mode in "corrected", "released":  # the second finds the window in the cache
        predictor.released = mode == "released"
        mask = as_mask(predictor.mask(scan, points_mm), volume.grid).placed_on(volume.grid)
        expected = read_label(golden / f"STS_019_{mode}.nii.gz")
        differing[mode] = (mask.array != expected.array).mean()

        box, values = predictor.probability(scan, points_mm)
        step = scan.lattice.to_scan(box, predictor.released)
        probability = Volume(
            resample(values.cpu().numpy(), step.matrices), scan.lattice.grid.cropped(step.target)
        )
        probability = probability.reoriented(volume.grid.orientation).placed_on(volume.grid)
        expected = np.load(golden / "STS_019_probability.npz")[mode]
        errors[mode] = relative_error(probability.array[::2, ::5, ::5], expected)
    return differing, errors
