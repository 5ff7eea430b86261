"""NIfTI-1 and NIfTI-2.

One rule places every file: the sform if its code is set, else the qform if its code is set, else
the spacing alone. ITK chooses by the value of the codes, and so can place an image and its label
differently although they hold the same two matrices.
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np
from nibabel.nifti1 import Nifti1Header, Nifti1Image
from nibabel.nifti2 import Nifti2Header
from nibabel.spatialimages import HeaderDataError
from numpy.typing import NDArray

from clickvar_contract.errors import ClickvarError
from clickvar_contract.grid import Grid
from clickvar_contract.images.stored import (
    Stored,
    gunzipped,
    read_slabs,
    spatial_size,
    square_grid,
)
from clickvar_contract.volume import Volume

_SWAP_RAS_AND_LPS = np.diag([-1.0, -1.0, 1.0, 1.0])
_MOST_CHANNELS = 4096
_MM_PER_UNIT = {1: 1000.0, 3: 0.001}  # metres and microns; all else is millimetres


def open_image(path: Path) -> Stored:
    header = _read_header(path)
    try:
        dtype = header.get_data_dtype()
        slope, intercept = header.get_slope_inter()
        grid = _grid(header, use_sform=True)
    except (HeaderDataError, KeyError) as error:
        raise ClickvarError(f"the NIfTI header is not valid: {error}") from error
    if dtype.kind not in "iuf" or dtype.itemsize > 8:
        kind = header.get_value_label("datatype")
        raise ClickvarError(f"expected one real number a voxel, got the type {kind}")

    channels = math.prod(header.get_data_shape()[3:])

    def slabs(index: int) -> Iterator[NDArray[Any]]:
        with _open(path) as file:
            start = max(header.get_data_offset(), header.single_vox_offset)
            file.seek(start + index * math.prod(grid.shape) * dtype.itemsize)
            for slab in read_slabs(file, grid, dtype, channels - 1 - index):
                if slope is None or (slope, intercept) == (1, 0):
                    yield slab
                else:
                    yield (slab * np.float64(slope) + intercept).astype(np.float32)

    return Stored(grid, slabs(0), further=[slabs(index) for index in range(1, channels)])


def overruled_qform(path: Path) -> Grid | None:
    """Where the qform would place this file, if it has one that its sform contradicts."""
    header = _read_header(path)
    if header["qform_code"] <= 0:
        return None
    try:
        grid = _grid(header, use_sform=False)
    except (HeaderDataError, ValueError, ClickvarError):
        return None
    return None if grid.matches(_grid(header, use_sform=True)) else grid


def write(path: Path, volume: Volume) -> None:
    grid = volume.grid
    affine = np.eye(4)
    affine[:3, :3] = np.reshape(grid.itk_direction, (3, 3)) * grid.spacing_mm[::-1]
    affine[:3, 3] = grid.origin_mm
    affine = _SWAP_RAS_AND_LPS @ affine
    image = Nifti1Image(volume.array.T, affine, dtype=volume.array.dtype)
    image.set_qform(affine, "scanner")
    image.set_sform(affine, "scanner")
    image.header.set_xyzt_units("mm")
    image.to_filename(path)


@contextmanager
def _open(path: Path) -> Iterator[IO[bytes]]:
    with path.open("rb") as file:
        # Browsers unpack a download and keep its name, so the suffix does not tell.
        yield gunzipped(file) if file.peek(2).startswith(b"\x1f\x8b") else file


def _read_header(path: Path) -> Nifti1Header:
    with _open(path) as file:
        start = file.read(Nifti2Header.sizeof_hdr)
    kinds: list[type[Nifti1Header]] = [Nifti2Header, Nifti1Header]
    for kind in kinds:
        if kind.may_contain_header(start):
            header = kind(start[: kind.sizeof_hdr], check=False)
            if header["magic"] == kind.single_magic:
                return header
    raise ClickvarError("the file is truncated or not NIfTI: it has no NIfTI header")


def _grid(header: Nifti1Header, use_sform: bool) -> Grid:
    shape = header.get_data_shape()
    has_channels = (
        sum(size != 1 for size in shape[3:]) == 1 and 0 < math.prod(shape[3:]) <= _MOST_CHANNELS
    )
    size = spatial_size(shape[:3] if has_channels else shape)
    spacing = np.abs(header["pixdim"][1:4]).astype(np.float64)
    if use_sform and header["sform_code"] > 0:
        affine = header.get_sform()
        # The lengths carry the rounding of the cosines; pixdim, where it agrees, does not.
        lengths = np.linalg.norm(affine[:3, :3], axis=0)
        spacing = np.where(np.isclose(lengths, spacing, rtol=1e-3, atol=0), spacing, lengths)
    elif header["qform_code"] > 0:
        header = header.copy()
        header["pixdim"][:4] = -1 if header["pixdim"][0] < 0 else 1, *spacing
        affine = header.get_qform()
    else:
        affine = _SWAP_RAS_AND_LPS
    lps = _SWAP_RAS_AND_LPS @ affine
    unit_mm = _MM_PER_UNIT.get(int(header["xyzt_units"]) % 8, 1.0)
    direction = lps[:3, :3] / np.where(spacing > 0, spacing, 1)
    return square_grid(size, spacing * unit_mm, lps[:3, 3] * unit_mm, direction)
