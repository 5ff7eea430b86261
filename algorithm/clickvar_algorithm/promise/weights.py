"""Weight files: the authors' `.pth` checkpoints, and the safetensors files that training writes."""

import json
import pickle
import re
import struct
import zipfile
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from clickvar_algorithm.promise.architecture import PUBLISHED, Architecture
from clickvar_algorithm.promise.intensity import Intensity
from clickvar_algorithm.promise.network import Network
from clickvar_contract import ClickvarError

FORMAT_VERSION = 1

_UNUSED = re.compile("attn_mask|cross_attn_token_to_image|positional_encoding_gaussian_matrix")
_PUBLISHED_NAMES = {
    r"^encoder\.patch_embed\.proj": "encoder.stem.patch_embed",
    r"^encoder\.(slice|pos|depth)_embed": r"encoder.stem.\1_embed",
    **{
        rf"neck_3d\.(\d)\.{number}\.": rf"necks.\1.{name}."
        for number, name in enumerate(["conv1", "norm1", "conv2", "norm2"])
    },
    r"\.transformer\.": ".",
    **{rf"mlahead\.head{number + 2}": f"branches.{number}" for number in range(4)},
    **{rf"mlahead\.up{number + 2}": f"ups.{number}" for number in range(4)},
    "image_feature_extractor": "features",
    r"(cls_hao|head)\.0\.": "join.",
    r"(cls_hao|head)\.3\.": "classify.",
    r"(branches\.\d|features)\.0\.": r"\1.conv1.",
    r"(branches\.\d|features)\.3\.": r"\1.conv2.",
}


@dataclass(frozen=True)
class Weights:
    """`trained_on` has the digests of the training and validation scans, as stored in LPS."""

    network: Network
    intensity: Intensity
    trained_on: list[str]

    def save(self, path: Path) -> None:
        fields = {
            "format_version": FORMAT_VERSION,
            "architecture": asdict(self.network.size),
            "intensity": asdict(self.intensity),
            "trained_on": self.trained_on,
        }
        tensors = {name: value.contiguous() for name, value in self.network.state_dict().items()}
        # Not `save_file`, whose result only its owner may read.
        path.write_bytes(save(tensors, {key: json.dumps(value) for key, value in fields.items()}))


def read_trained(path: Path) -> Weights:
    """Read a file that `clickvar train` wrote."""
    try:
        with safe_open(path, "pt") as file:
            header = file.metadata() or {}
            version = json.loads(header["format_version"])
            if version > FORMAT_VERSION:
                raise ClickvarError(
                    f"{path.name} has format version {version}, but this clickvar reads up to "
                    f"{FORMAT_VERSION}; upgrade clickvar"
                )
            size = Architecture.from_json(json.loads(header["architecture"]))
            intensity = Intensity(**json.loads(header["intensity"]))
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
            return Weights(
                _filled(size, tensors, path), intensity, json.loads(header["trained_on"])
            )
    except SafetensorError as error:
        raise ClickvarError(f"{path.name} is not a whole safetensors file: {error}") from error
    except KeyError as error:
        raise ClickvarError(
            f"{path.name} was not written by `clickvar train`: its header lacks {error}"
        ) from error


def read_published(path: Path) -> Network:
    """Read a checkpoint in the layout of the authors' code."""
    saved = read_pickled(path)
    try:
        parts = {
            "encoder": saved["encoder_dict"],
            "prompt_encoder": saved["feature_dict"][-1],
            "decoder": saved["decoder_dict"],
        }
    except KeyError as error:
        raise ClickvarError(f"{path.name} is not a ProMISe checkpoint: it lacks {error}") from error
    tensors = {
        renamed(f"{part}.{name}", _PUBLISHED_NAMES): tensor
        for part, state in parts.items()
        for name, tensor in state.items()
        if not _UNUSED.search(name)
    }
    return _filled(PUBLISHED, tensors, path)


def read_pickled(path: Path) -> dict[str, Any]:
    """`torch.load` of a dictionary that holds only tensors, plain data and NumPy floats."""
    scalar = np.float32(0).__reduce__()[0]
    allowed: list[Any] = [np.dtype, np.dtypes.Float32DType, np.dtypes.Float64DType]
    allowed += [(scalar, f"numpy.{core}.multiarray.scalar") for core in ("core", "_core")]
    try:
        with torch.serialization.safe_globals(allowed):
            saved = torch.load(
                path, map_location="cpu", weights_only=True, mmap=zipfile.is_zipfile(path)
            )
    except (pickle.UnpicklingError, RuntimeError, EOFError, IndexError, struct.error) as error:
        if isinstance(error, pickle.UnpicklingError) and "Unsupported operand" not in str(error):
            raise ClickvarError(
                f"{path.name} holds objects other than tensors and numbers, so it is not safe "
                "to load"
            ) from error
        raise ClickvarError(
            f"{path.name} is not a whole PyTorch checkpoint; was its download cut short?"
        ) from error
    if not isinstance(saved, dict):
        raise ClickvarError(f"{path.name} holds a {type(saved).__name__}, expected a dictionary")
    return saved


def renamed(name: str, patterns: dict[str, str]) -> str:
    for pattern, replacement in patterns.items():
        name = re.sub(pattern, replacement, name)
    return name


def check_shapes(found: dict[str, Tensor], expected: dict[str, Tensor], path: Path) -> None:
    for name in sorted(found.keys() | expected.keys()):
        has, wants = (
            f"shape {tuple(tensors[name].shape)}" if name in tensors else "no such tensor"
            for tensors in (found, expected)
        )
        if has != wants:
            raise ClickvarError(f"{path.name} does not fit: for {name} expected {wants}, got {has}")


def _filled(size: Architecture, tensors: dict[str, Tensor], path: Path) -> Network:
    with torch.device("meta"):
        network = Network(size)
    check_shapes(tensors, network.state_dict(), path)
    copies = {name: value.to(torch.float32, copy=True) for name, value in tensors.items()}
    network.load_state_dict(copies, assign=True)  # copies, so that the file is no longer mapped
    return network
