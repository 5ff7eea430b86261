"""Putting a label on the grid of its scan. Voxels are reordered, and never resampled."""

import math
from dataclasses import replace
from pathlib import Path

import numpy as np

from clickvar_contract import ClickvarError, Grid, Volume
from clickvar_contract.images import FORMATS, image_suffix
from clickvar_contract.images.labels import LabelMap
from clickvar_contract.images.stored import COSINE_ROUNDING


def turned_onto(volume: Volume, grid: Grid, whole: Grid | None = None) -> Volume | None:
    """`volume` in the axis order of `grid`, if it is a box of it apart from rounded cosines.

    If it is itself a box of the grid `whole`, all of that must be a box of `grid`.
    """
    whole = whole or volume.grid
    squared = _squared(whole, grid)
    box = grid.locate(squared.reoriented(grid.orientation)) if squared else None
    if not (squared and box):
        return None
    turned = Volume(volume.array, squared.cropped(volume.box_in(whole))).reoriented(
        grid.orientation
    )
    inner = turned.box_in(squared.reoriented(grid.orientation))
    return Volume(turned.array, grid.cropped(box).cropped(inner))


def _squared(own: Grid, grid: Grid) -> Grid | None:
    axes = np.rint(np.array(own.axes) @ np.transpose(grid.axes)) @ grid.axes
    if np.abs(axes - own.axes).max() > COSINE_ROUNDING:
        return None
    return replace(own, axes=tuple(map(tuple, axes.tolist())))


def label_on_scan(label: LabelMap, label_path: Path, scan: Grid, scan_path: Path) -> LabelMap:
    """The label on exactly the scan's grid."""
    frames = [scan]
    if not label.grid.matches(scan):
        scan_qform, label_qform = _overruled_qform(scan_path), _overruled_qform(label_path)
        if label_qform and label_qform.matches(scan_qform or scan):
            frames = []  # its qform puts it on the scan voxel for voxel, and its sform does not
        elif scan_qform and not label_qform:
            frames = [scan_qform, scan]  # a tool built on ITK may have drawn it at the qform
    for frame in frames:
        layers = [turned_onto(layer, frame, label.grid) for layer in label.layers]
        is_whole = math.prod(label.grid.shape) == math.prod(frame.shape)
        if all(layers) and (is_whole or image_suffix(label_path) == ".seg.nrrd"):  # Slicer crops
            placed = [Volume(one.array, scan.cropped(one.box_in(frame))) for one in layers if one]
            return replace(label, grid=scan, layers=placed)
    hints = "".join(
        f"; the qform of {path.name} contradicts its sform"
        for path in (scan_path, label_path)
        if _overruled_qform(path)
    )
    raise ClickvarError(
        f"the grids differ: the image has [{scan}], the label has [{label.grid}]{hints}"
    )


def _overruled_qform(path: Path) -> Grid | None:
    if FORMATS.get(image_suffix(path) or "") != "nifti" or path.is_dir():
        return None
    from clickvar_contract.images import nifti

    return nifti.overruled_qform(path)
