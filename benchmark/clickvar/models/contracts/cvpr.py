"""The contract of the CVPR 2025 challenge on interactive 3D segmentation."""

import base64
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from clickvar.models.contracts.contract import Contract
from clickvar.runtimes.base import Program
from clickvar.runtimes.staging import StagedScan, open_to_containers
from clickvar_contract import ClickvarError, Grid, Prompt, Volume, mha, npz
from clickvar_contract.packed import pack
from clickvar_contract.segs import unpack_segs
from clickvar_contract.viewing import viewing_orientation, window_of

NAME = "cvpr-2025"
_FILE = "case.npz"


class Click(NamedTuple):
    """`side` is "fg" or "bg", and `voxel` is (z, y, x)."""

    side: str
    voxel: Sequence[int]


class Cvpr(Contract):
    """The target is class 1, and z runs across the plane of acquisition."""

    claims = {"takes_background": True, "takes_boxes": True, "takes_previous": True}

    def adapt(self, program: Program) -> Program:
        if program.arguments:
            raise ClickvarError(f"{NAME} is for images, not for built-in models or .py files")
        return replace(
            program,
            arguments=("/bin/bash", "-c", "sh predict.sh"),
            stays_up=False,
            input_folder="/workspace/inputs",
            output_folder="/workspace/outputs",
            may_be_root=True,
        )

    def put_scan(self, folder: Path, scan: StagedScan) -> None:
        if len(scan.channels) > 1:
            raise ClickvarError(f"{NAME} takes one channel; choose it with --channel")
        (image,) = scan.channels.values()
        volume = mha.read(image.path).reoriented(viewing_orientation(scan.grid))
        low, high = window_of(volume)
        grey = np.empty(volume.grid.shape, np.uint8)
        for plane, values in zip(grey, volume.array, strict=True):
            plane[:] = (
                ((values.astype(np.float32) - low) * (255 / (high - low))).clip(0, 255).round()
            )
        put_arrays(folder / _FILE, {"imgs": grey})

    def put_prompt(self, folder: Path, scan: StagedScan, prompt: Prompt) -> None:
        grid = _as_shown(scan.grid)
        with npz.opened(folder / _FILE) as archive:
            arrays = {"imgs": archive.numbers("imgs"), "spacing": np.array(grid.spacing_mm[::-1])}
        if boxes := [one for one in prompt.batches if one.kind == "box"]:
            if len(boxes) > 1 or not boxes[0].foreground:
                raise ClickvarError(f"{NAME} takes one box for a target, and no background box")
            arrays["boxes"] = box_array([_box(grid.to_voxels(boxes[0].points_mm))])
        if len(prompt):
            sides = ["fg" if one else "bg" for one in prompt.is_foreground]
            clicks = list(map(Click, sides, grid.to_voxels(prompt.points_mm).tolist()))
            previous = prompt.previous_box
            arrays |= click_arrays(
                [clicks], previous and previous.reoriented(grid.orientation), grid
            )
        put_arrays(folder / _FILE, arrays)

    def request(self, grid: Grid) -> dict[str, Any]:
        return {"segs": _FILE, "shape": _as_shown(grid).shape}

    def mask(self, reply: dict[str, Any], grid: Grid) -> bytes:
        segs = unpack_segs(base64.b64decode(reply["segs"]), _as_shown(grid))
        return pack(one_class(segs, 1).reoriented(grid.orientation), grid)


def one_class(segs: Volume, value: int) -> Volume:
    """A tight copy, since a view would keep a scan's worth of memory for each class."""
    mask = Volume(segs.array == value, segs.grid).tight()
    return Volume(mask.array.copy(), mask.grid)


def box_array(boxes: list[dict[str, int]]) -> NDArray[Any]:
    return np.array([{key: np.int64(end) for key, end in box.items()} for box in boxes], object)


def click_arrays(
    by_class: Sequence[Sequence[Click | None]], previous: Volume | None, grid: Grid
) -> dict[str, NDArray[Any]]:
    """None stands for a round in which a class had no error. `previous` is a box of the grid."""
    clicks = [
        {
            side: [list(map(np.int64, one.voxel)) for one in own if one and one.side == side]
            for side in ("fg", "bg")
        }
        for own in by_class
    ]
    segs = previous.placed_on(grid).array if previous else np.zeros(grid.shape, np.uint8)
    return {
        "clicks": np.array(clicks, object),
        "clicks_order": np.array([[one and one.side for one in own] for own in by_class]),
        "prev_pred": segs.view(np.uint8),
    }


def put_arrays(path: Path, arrays: npz.Arrays) -> None:
    path.unlink(missing_ok=True)
    npz.write(path, arrays)
    open_to_containers(path)


def _as_shown(grid: Grid) -> Grid:
    return grid.reoriented(viewing_orientation(grid))


def _box(corners: NDArray[np.int64]) -> dict[str, int]:
    (z_min, y_min, x_min), (z_max, y_max, x_max) = corners.min(axis=0), corners.max(axis=0)
    return {
        "z_min": z_min,
        "z_max": z_max,
        "z_mid": (z_min + z_max) // 2,
        "z_mid_x_min": x_min,
        "z_mid_y_min": y_min,
        "z_mid_x_max": x_max,
        "z_mid_y_max": y_max,
    }
