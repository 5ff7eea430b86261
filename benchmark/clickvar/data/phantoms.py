"""Seeded synthetic abdominal CTs with colon tumours. Seed 0 is the benchmark's."""

import json
import math
from pathlib import Path

import numpy as np
from filelock import FileLock
from numpy.random import RandomState
from scipy import ndimage

from clickvar.common.console import progress
from clickvar.common.text import read_json
from clickvar.data.phantom_anatomy import BODY_RADII_MM, paint_abdomen
from clickvar.data.phantom_canvas import Canvas, Field, Point, interpolate, unit
from clickvar_contract import ClickvarError, Grid, Volume
from clickvar_contract.files import replace_text, replacing
from clickvar_contract.images import write_image
from clickvar_contract.volume import bounding_box

VERSION = 1
"""Rises whenever the voxels of any phantom change."""

_FIRST_SPACINGS_MM = [(5.0, 0.78), (1.25, 0.54), (7.5, 0.98), (2.5, 0.7), (3.75, 0.86)]
_SLICES_MM = [1.25, 2.0, 2.5, 2.5, 3.0, 3.75, 5.0, 5.0, 5.0, 7.5]
_LARGEST_VIEW_MM = np.array([150.0, 190.0, 210.0])
_MOST_VOXELS = 4.5e6


def make_phantom(seed: int, index: int, lesions: int = 1) -> tuple[Volume, Volume]:
    """An int16 scan in HU, and a uint8 label that numbers the lesions from 1."""
    _check(seed, lesions)
    random = RandomState([seed, index, lesions])
    spacing_mm = _spacing_mm(random, index)
    shrink = min(1.0, (_MOST_VOXELS / np.prod(_LARGEST_VIEW_MM / spacing_mm)) ** (1 / 3))
    shape = np.ceil(_LARGEST_VIEW_MM * shrink / spacing_mm / 2).astype(int) * 2
    view_mm = shape * spacing_mm
    sites_mm, middle_mm = _place(random, view_mm, lesions)
    origin_mm = np.round(middle_mm - view_mm / 2)

    # The anatomy is painted at half the resolution in the plane, which stands in for the
    # scanner's blur, and on thin slices, whose mean gives the partial volume of thick ones.
    thin = math.ceil(spacing_mm[0] / 2.5)
    places_mm = tuple(
        (start + ((np.arange(round(size / step)) + 0.5) * step - 0.5) * mm).astype(np.float32)
        for start, size, step, mm in zip(
            origin_mm, shape, (1 / thin, 2, 2), spacing_mm, strict=True
        )
    )
    canvas = Canvas(np.empty([len(along) for along in places_mm], np.float32), places_mm, random)
    shares = paint_abdomen(canvas, sites_mm, size=1.0 if lesions == 1 else 0.9)

    scan = _scanned(canvas.hu, thin)
    scan += _grain(random, scan.shape) * (random.uniform(16, 32) / math.sqrt(spacing_mm[0]))
    label = np.zeros(scan.shape, np.uint8)
    for number, share in enumerate(shares, 1):
        inside = _scanned(share, thin) > 0.5
        box = bounding_box(inside)
        pieces = ndimage.label(inside[box])[0]
        label[box][pieces == np.bincount(pieces[pieces > 0]).argmax()] = number
    grid = Grid.from_itk(
        shape[::-1].tolist(),
        spacing_mm[::-1].tolist(),
        origin_mm[::-1].tolist(),
        [1, 0, 0, 0, 1, 0, 0, 0, 1],
    )
    return Volume(np.rint(np.maximum(scan, -1024)).astype(np.int16), grid), Volume(label, grid)


def write_phantoms(folder: Path, count: int, seed: int = 0, lesions: int = 1) -> None:
    """Write a data set in MSD layout. Phantoms that an earlier call finished are kept."""
    _check(seed, lesions)
    recipe = {"version": VERSION, "seed": seed, "lesions": lesions}
    described = folder / "dataset.json"
    if any(folder.glob("[!.]*")):
        about = read_json(described) if described.exists() else None
        if not isinstance(about, dict) or about.get("phantoms") != recipe:
            raise ClickvarError(f"{folder} holds other data than these phantoms; give a new folder")
    entries = [
        {kind: f"./{kind}sTr/phantom_{seed}_{index:03}.nii.gz" for kind in ("image", "label")}
        for index in range(count)
    ]
    names = ["tumour"] if lesions == 1 else ["first tumour", "second tumour"]
    about = {
        "name": "Phantoms",
        "description": "Synthetic abdominal CTs made by clickvar. No patient is in them.",
        "synthetic": True,
        "phantoms": recipe,
        "modality": {"0": "CT"},
        "labels": dict(enumerate(["background", *names])),
        "numTraining": count,
        "training": entries,
    }
    # First, so that even an interrupted folder is marked synthetic.
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / ".lock"):
        replace_text(described, json.dumps(about, indent=1))
        missing = [
            index
            for index, entry in enumerate(entries)
            if not all((folder / name).exists() for name in entry.values())
        ]
        if not missing:
            return
        with progress() as bar:
            for index in bar.track(missing, description="Making synthetic phantoms"):
                volumes = make_phantom(seed, index, lesions)
                for name, volume in zip(entries[index].values(), volumes, strict=True):
                    (folder / name).parent.mkdir(exist_ok=True)
                    with replacing(folder / name) as partial:
                        write_image(partial, volume)


def _check(seed: int, lesions: int) -> None:
    if lesions not in (1, 2):
        raise ClickvarError(f"expected 1 or 2 lesions, got {lesions}")
    if not 0 <= seed < 2**32:
        raise ClickvarError(f"expected a seed from 0 to {2**32 - 1}, got {seed}")


def _spacing_mm(random: RandomState, index: int) -> Point:
    drawn = random.choice(_SLICES_MM), round(random.uniform(0.54, 0.98), 2)
    thickness, pixel = _FIRST_SPACINGS_MM[index] if index < len(_FIRST_SPACINGS_MM) else drawn
    return np.array([thickness, pixel, pixel], np.float32).astype(np.float64)  # as NIfTI holds it


def _place(random: RandomState, view_mm: Point, lesions: int) -> tuple[list[Point], Point]:
    """The tumours' centres, along the colon's arch, and the middle of the field of view."""
    angle = random.uniform(-1.75, 1.75)
    outward = np.array([0, -math.cos(angle), math.sin(angle)])
    site = outward * (BODY_RADII_MM - random.uniform(58, 78))
    site[0] = random.uniform(-70, 30)
    room_mm = view_mm / 2 - 36
    if lesions == 1:
        way = unit(0.8 * outward + unit(random.standard_normal(3)))
        return [site], site - way * room_mm * random.uniform(0.7, 1)
    way = np.array([random.uniform(-0.4, 0.4), -0.25, math.copysign(1, angle)])
    apart_mm = unit(way) * random.uniform(58, 2 * room_mm[2] if room_mm[2] < 45 else 90)
    sites = [site, site - apart_mm]
    return sites[:: random.choice([1, -1])], site - apart_mm / 2 + random.uniform(
        -0.2, 0.2, 3
    ) * room_mm


def _scanned(field: Field, thin: int) -> Field:
    field = sum((field[k::thin] for k in range(1, thin)), field[::thin]) / np.float32(thin)
    for axis in 2, 1:
        field = interpolate(field, axis, np.arange(2 * field.shape[axis]) / 2 - 0.25)
    return field


def _grain(random: RandomState, shape: tuple[int, ...]) -> Field:
    """Noise of unit SD, correlated between neighbours in a slice as a reconstruction's is."""
    padded = (shape[0], shape[1] + 1, shape[2] + 1)
    white = np.frombuffer(random.bytes(math.prod(padded)), np.uint8).reshape(padded)
    rows = white[:, 1:].astype(np.int16) + white[:, :-1]
    grain: Field = (rows[:, :, 1:] + rows[:, :, :-1] - 510) / np.float32(147.8)
    return grain
