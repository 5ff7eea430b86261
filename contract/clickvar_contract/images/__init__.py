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


def read_scan(path: Path) -> Volume:
    """A file or a DICOM folder, in its own axis order, with its scale factors applied."""
    with _opened(path) as stored:
        if stored.layers > 1:
            raise ClickvarError(f"expected a scan, got a segmentation of {stored.layers} layers")
        array = np.empty(stored.grid.shape, np.uint8)
        start = 0
        for slab in stored.slabs:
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
    with _opened(path) as stored:
        return labels.extract(stored, choice)[0]


def label_values(path: Path, choice: str | None) -> list[int]:
    """The nonzero values that lie beside a chosen structure, to say why it is empty."""
    with _opened(path) as stored:
        return labels.extract(stored, choice)[1]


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
