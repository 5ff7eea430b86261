"""Between SimpleITK's images and ours."""

import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np
import SimpleITK as sitk
from numpy.typing import NDArray

from clickvar_contract.errors import ClickvarError
from clickvar_contract.volume import Volume

sitk.ProcessObject.SetGlobalWarningDisplay(False)
_stderr_lock = Lock()


@contextmanager
def plain_errors() -> Iterator[None]:
    """Reduce ITK's errors, which quote its source files and addresses, to their last line."""
    try:
        yield
    except RuntimeError as error:
        cause = str(error).strip().splitlines()[-1]
        raise ClickvarError(re.sub(r"^.*(\(0x\w+\)|ERROR|\[nrrd\] \w+): *", "", cause)) from error


@contextmanager
def quiet_codecs() -> Iterator[None]:
    """Catch what the JPEG libraries print: it is their only report of some damage.

    This diverts the whole process's standard error, so it is for compressed DICOM slices only.
    """
    with _stderr_lock, tempfile.TemporaryFile() as caught:
        stderr = os.dup(2)
        os.dup2(caught.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(stderr, 2)
            os.close(stderr)
        caught.seek(0)
        if damage := re.search(
            rb"Corrupt JPEG data: (premature|bad).*|Premature end.*", caught.read()
        ):
            raise ClickvarError(damage[0].decode("latin-1"))


def file_name(path: Path) -> str:
    if re.search("[\udc80-\udcff]", str(path)):  # SimpleITK would abort the process
        raise ClickvarError("the path is not UTF-8; rename it")
    return str(path)


def read_header(path: Path, image_io: str) -> sitk.ImageFileReader:
    reader = sitk.ImageFileReader()
    reader.SetImageIO(image_io)
    reader.SetFileName(file_name(path))
    with plain_errors():
        reader.ReadImageInformation()
    return reader


class _Buffer:
    """Lets an array share an image's memory: SimpleITK's own view does not keep it alive."""

    def __init__(self, image: sitk.Image) -> None:
        self.image = image
        self.__array_interface__ = sitk.GetArrayViewFromImage(image).__array_interface__


def read_voxels(reader: sitk.ImageFileReader) -> NDArray[Any]:
    with plain_errors():
        return np.asarray(_Buffer(reader.Execute()))


def to_image(volume: Volume) -> sitk.Image:
    image: sitk.Image = sitk.GetImageFromArray(volume.array, isVector=False)
    image.SetSpacing(volume.grid.spacing_mm[::-1])
    image.SetOrigin(volume.grid.origin_mm)
    image.SetDirection(volume.grid.itk_direction)
    return image
