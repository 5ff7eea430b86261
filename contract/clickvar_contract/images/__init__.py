"""Reading and writing the scans and labels that users bring."""

import importlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, cast

import numpy as np
from isal import isal_zlib

from clickvar_contract.errors import ClickvarError
from clickvar_contract.images import labels
from clickvar_contract.images.stored import Stored
from clickvar_contract.volume import Volume

if TYPE_CHECKING:
    import SimpleITK as sitk

# Each is a module in `formats`, imported on first use: nibabel and SimpleITK are slow to load.
FORMATS = {
    ".nii.gz": "nifti",
    ".nii": "nifti",
    ".mha": "metaimage",
    ".mhd": "metaimage",
    ".seg.nrrd": "nrrd",
    ".nrrd": "nrrd",
    ".nhdr": "nrrd",
    ".dcm": "dicom",
}
_InflateError = cast(type[Exception], isal_zlib.error)
WRITABLE = (".nii.gz", ".nii", ".mha", ".nrrd")


def image_suffix(path: Path) -> str | None:
    return next((suffix for suffix in FORMATS if path.name.lower().endswith(suffix)), None)


def read_scan(path: Path, channel: int | None = None) -> Volume:
    """A file or a DICOM folder, in its own axis order, with its scale factors applied.

    `channel` is an index on the last axis of a 4D file.
    """
    with _opened(path) as stored:
        slabs = stored.channel(channel)
        if stored.layers > 1:
            raise ClickvarError(f"expected a scan, got a segmentation of {stored.layers} layers")
        array = np.empty(stored.grid.shape, np.uint8)
        start = 0
        for slab in slabs:
            if slab.dtype.kind == "f" and not np.isfinite([slab.min(), slab.max()]).all():
                raise ClickvarError("the scan holds NaN or infinite values")
            if slab.shape == array.shape and slab.dtype.isnative:
                array = slab
                continue  # to the file's end, where its checksum is
            if start == 0:
                array = np.empty(array.shape, slab.dtype.newbyteorder("="))
            elif not np.can_cast(slab.dtype, array.dtype):  # each DICOM slice has its own scale
                array = array.astype(np.result_type(slab, array))
            array[start : start + len(slab)] = slab
            start += len(slab)
        return Volume(array, stored.grid)


def read_label(path: Path, choice: str | None = None) -> Volume:
    """One structure as booleans, on the file's whole grid. It may be empty.

    `choice` is a value ("2"), several to join ("1+2"), or the name of a 3D Slicer segment. A file
    that holds several structures needs one.
    """
    found = read_label_map(path)
    try:
        chosen = found.only() if choice is None else found.find(choice)
        if chosen is None:
            raise found.mismatch(str(choice))
    except ClickvarError as error:
        raise ClickvarError(f"{path}: {error}") from error
    return found.mask(chosen).placed_on(found.grid)


def read_label_map(path: Path) -> labels.LabelMap:
    with _opened(path) as stored:
        return labels.read_map(stored)


def count_channels(path: Path) -> int:
    """From the header. Only a NIfTI file holds more than one."""
    if FORMATS.get(image_suffix(path) or "") != "nifti" or path.is_dir():
        return 1
    with _opened(path) as stored:
        return 1 + len(stored.further)


def check_writable(path: Path) -> None:
    if not path.name.lower().endswith(WRITABLE):
        raise ClickvarError(f"{path}: expected a name that ends in {', '.join(WRITABLE)}")
    if not path.parent.is_dir():
        raise ClickvarError(f"{path}: the folder {path.parent} does not exist")


def write_image(path: Path, volume: Volume) -> None:
    """Write in the format that the suffix names. Booleans become 0 and 1."""
    check_writable(path)
    _format(path).write(path, _numeric(volume))


def to_sitk(volume: Volume) -> "sitk.Image":
    from clickvar_contract.images import itk

    return itk.to_image(_numeric(volume))


def _numeric(volume: Volume) -> Volume:
    array = volume.array
    array = array.view(np.uint8) if array.dtype == bool else array
    return Volume(array.astype(array.dtype.newbyteorder("="), copy=False), volume.grid)


def _format(path: Path) -> ModuleType:
    suffix = ".dcm" if path.is_dir() else image_suffix(path)
    if suffix is None:
        raise ClickvarError(f"expected a DICOM folder or a name that ends in {', '.join(FORMATS)}")
    return importlib.import_module(f"clickvar_contract.images.{FORMATS[suffix]}")


@contextmanager
def _opened(path: Path) -> Iterator[Stored]:
    """Read the header, and name the file in every error up to the last voxel."""
    try:
        path.stat()
        yield _format(path).open_image(path)
    except ClickvarError as error:
        raise ClickvarError(f"{path}: {error}") from error
    except (OSError, EOFError, ValueError, OverflowError, _InflateError) as error:
        cause = getattr(error, "strerror", None) or f"the file is truncated or corrupt ({error})"
        raise ClickvarError(f"{path}: {cause}") from error
