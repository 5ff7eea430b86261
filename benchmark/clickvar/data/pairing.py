"""Putting a label on the grid of its scan. Voxels are reordered, and never resampled."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from clickvar_contract import ClickvarError, Grid, Volume
from clickvar_contract.images import FORMATS, image_suffix
from clickvar_contract.images.stored import COSINE_ROUNDING


def turned_onto(volume: Volume, grid: Grid) -> Volume | None:
    """`volume` in the axis order of `grid`, if it is a box of it apart from rounded cosines."""
    axes = np.rint(np.array(volume.grid.axes) @ np.transpose(grid.axes)) @ grid.axes
    if np.abs(axes - volume.grid.axes).max() > COSINE_ROUNDING:
        return None
    squared = replace(volume.grid, axes=tuple(map(tuple, axes.tolist())))
    turned = Volume(volume.array, squared).reoriented(grid.orientation)
    box = grid.locate(turned.grid)
    return None if box is None else Volume(turned.array, grid.cropped(box))


def label_on_scan(label: Volume, label_path: Path, scan: Grid, scan_path: Path) -> Volume:
    """The label on exactly the scan's grid."""
    frames = [scan]
    if not label.grid.matches(scan):
        scan_qform, label_qform = _overruled_qform(scan_path), _overruled_qform(label_path)
        if label_qform and label_qform.matches(scan_qform or scan):
            frames = []  # its qform puts it on the scan voxel for voxel, and its sform does not
        elif scan_qform and not label_qform:
            frames = [scan_qform, scan]  # a tool built on ITK may have drawn it at the qform
    for frame in frames:
        if placed := _filling(label, frame, label_path):
            return Volume(placed.array, scan)
    hints = "".join(
        f"; the qform of {path.name} contradicts its sform"
        for path in (scan_path, label_path)
        if _overruled_qform(path)
    )
    raise ClickvarError(
        f"the grids differ: the image has [{scan}], the label has [{label.grid}]{hints}"
    )


def _filling(label: Volume, grid: Grid, path: Path) -> Volume | None:
    turned = turned_onto(label, grid)
    if turned is None:
        return None
    whole = turned.grid.shape == grid.shape
    if whole and turned.array.flags.c_contiguous:
        return turned
    may_be_cropped = image_suffix(path) == ".seg.nrrd"  # 3D Slicer does that
    return turned.tight().placed_on(grid) if whole or may_be_cropped else None


def _overruled_qform(path: Path) -> Grid | None:
    if FORMATS.get(image_suffix(path) or "") != "nifti" or path.is_dir():
        return None
    from clickvar_contract.images import nifti

    return nifti.overruled_qform(path)
