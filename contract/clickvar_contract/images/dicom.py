"""A folder with one DICOM series, one slice a file.

ITK's series reader spreads the slices evenly along their normal whatever their positions say, so a
missing slice or a tilted gantry would silently distort the scan. This one checks each position.
"""

from collections import Counter
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import SimpleITK as sitk
from numpy.typing import NDArray

from clickvar_contract.errors import ClickvarError
from clickvar_contract.images import itk
from clickvar_contract.images.stored import COSINE_ROUNDING, Stored, square_grid
from clickvar_contract.wording import listed

_META_BYTES = 384  # enough for the class and the transfer syntax
_JPEG_SYNTAXES = b"1.2.840.10008.1.2.4."
_POSITION_ERROR_SLICES = 0.1  # scanners round positions, some to 0.1 mm


@dataclass(frozen=True)
class _Slice:
    path: Path
    reader: sitk.ImageFileReader

    def text(self, tag: str) -> str:
        return (
            str(self.reader.GetMetaData(tag)).strip(" \0")
            if self.reader.HasMetaDataKey(tag)
            else ""
        )

    def numbers(self, tag: str, name: str) -> list[float]:
        if not self.text(tag):
            raise ClickvarError(f"{self.path.name} has no {name}")
        return [float(value) for value in self.text(tag).split("\\")]


def open_image(folder: Path) -> Stored:
    if not folder.is_dir():
        raise ClickvarError("expected the folder of a DICOM series, got one of its files")
    slices = _series(folder)
    cosines = np.array([each.numbers("0020|0037", "ImageOrientationPatient") for each in slices])
    pixels_mm = np.array([each.numbers("0028|0030", "PixelSpacing") for each in slices])
    places_mm = np.array([each.numbers("0020|0032", "ImagePositionPatient") for each in slices])
    sizes = np.array([each.reader.GetSize() for each in slices])
    for name, values in ("orientation", cosines), ("pixel spacing", pixels_mm), ("size", sizes):
        if np.ptp(values, axis=0).max() > COSINE_ROUNDING:
            raise ClickvarError(f"the slices differ in {name}; remove any localizer")
    if len(slices) < 2 or sizes[0, 2] > 1:
        raise ClickvarError(
            f"expected one file for each of several slices, got {len(slices)} of {sizes[0, 2]} "
            "frames; convert multi-frame DICOM to NIfTI"
        )

    across, down = cosines[0].reshape(2, 3)
    normal = np.cross(across, down)
    order = np.argsort(places_mm @ normal)
    places_mm = places_mm[order]
    step_mm = (places_mm[-1] - places_mm[0]) / (len(slices) - 1)
    even_mm = places_mm[0] + np.arange(len(slices))[:, None] * step_mm
    spacing_mm = float(np.linalg.norm(step_mm))
    if np.abs(places_mm - even_mm).max() >= _POSITION_ERROR_SLICES * spacing_mm:
        gaps_mm = np.linalg.norm(np.diff(places_mm, axis=0), axis=1)
        raise ClickvarError(
            f"the slices are {gaps_mm.min():.4g} to {gaps_mm.max():.4g} mm apart, expected even "
            "gaps; one is missing or repeated"
        )
    # A drift of under half a pixel over the whole stack is the rounding of the positions.
    drift_mm = np.linalg.norm(np.cross(places_mm[-1] - places_mm[0], normal))
    grid = square_grid(
        [*sizes[0, :2].tolist(), len(slices)],
        [*pixels_mm[0, ::-1], spacing_mm],
        places_mm[0],
        np.transpose(
            [across, down, normal if drift_mm < pixels_mm.min() / 2 else step_mm / spacing_mm]
        ),
    )

    def slabs() -> Iterator[NDArray[Any]]:
        for index in order:
            yield _voxels(slices[index])

    return Stored(grid, slabs())


def _series(folder: Path) -> list[_Slice]:
    slices, others = [], []
    for path in sorted(folder.glob("[!.]*")):
        if path.is_file() and path.name.upper() != "DICOMDIR":
            try:
                with _reading(path):
                    reader = itk.read_header(path, "GDCMImageIO")
                slices.append(_Slice(path, reader))
            except ClickvarError:
                others.append(path)
    slices = [each for each in slices if each.text("0008|0060") not in ("RTDOSE", "SEG")]
    if not slices:
        raise ClickvarError("expected the DICOM files of one series in this folder, found none")
    series = Counter((each.text("0020|000e"), each.text("0008|103e")) for each in slices)
    if len({uid for uid, _ in series}) > 1:
        found = [f"{name or uid} ({count} files)" for (uid, name), count in series.items()]
        raise ClickvarError(f"expected one DICOM series, got {listed(found)}; give each a folder")
    # Reports and structure sets may lie here too, but a file of the slices' class must read.
    slice_class = slices[0].text("0008|0016").encode()
    for path in others:
        start = _start(path)
        if slice_class in start or (
            len(start) < _META_BYTES and path.suffix == slices[0].path.suffix
        ):
            raise ClickvarError(f"{path.name} is truncated or corrupt")
    return slices


def _start(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(_META_BYTES)


def _reading(path: Path) -> AbstractContextManager[None]:
    return itk.quiet_codecs() if _JPEG_SYNTAXES in _start(path) else nullcontext()


def _voxels(each: _Slice) -> NDArray[Any]:
    if each.reader.GetNumberOfComponents() > 1:
        raise ClickvarError(f"expected one number a voxel, got colours in {each.path.name}")
    try:
        with _reading(each.path):
            voxels = itk.read_voxels(each.reader)
    except ClickvarError as error:
        raise ClickvarError(f"{each.path.name} is truncated or corrupt: {error}") from error
    # ITK widens rescaled CT to 32 or 64 bits.
    narrow = voxels.astype(np.int16)
    return narrow if np.array_equal(narrow, voxels) else voxels.astype(np.float32)
