"""Choosing one structure from a label file that may hold several."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from clickvar_contract.errors import ClickvarError
from clickvar_contract.images.stored import Segment, Stored
from clickvar_contract.volume import Volume, bounding_box
from clickvar_contract.wording import listed

_WHOLE_NUMBER_ERROR = 0.01  # a scale factor in the header turns 1 into 0.99999994


def extract(stored: Stored, choice: str | None) -> tuple[Volume, list[int]]:
    """The chosen structure as booleans, and every nonzero value of its layer.

    It works a slab at a time and writes only where there is foreground, so a large label costs
    little more memory than its structure.
    """
    layer, wanted = _choose(stored, choice)
    mask = np.zeros(stored.grid.shape, bool)
    found: set[int] = set()
    start = 0
    for slab in stored.slabs:
        voxels = slab[..., layer] if stored.layers > 1 else slab
        if box := bounding_box(voxels):
            values = _whole_numbers(voxels[box])
            found.update(map(int, np.unique(values[values != 0])))
            mask[start:][box] = values != 0 if wanted is None else np.isin(values, wanted)
        start += len(slab)
    if wanted is None and len(found) > 1:
        raise ClickvarError(
            f"the label holds several values; choose with --label: {listed(sorted(found), 40)}"
        )
    return Volume(mask, stored.grid), sorted(found)


def parse_values(choice: str) -> list[int] | None:
    """The values in a choice such as "2" or "1+2", or None if it is a name."""
    if not re.fullmatch(r"\s*-?\d+(\s*[+,]\s*\d+)*\s*", choice):
        return None
    values = [int(value) for value in re.split("[+,]", choice)]
    if 0 in values:
        raise ClickvarError("label 0 is the background; choose a structure's value")
    return values


def same_name(a: str, b: str) -> bool:
    return a.casefold().split() == b.casefold().split()


def _choose(stored: Stored, choice: str | None) -> tuple[int, list[int] | None]:
    segments = stored.segments
    if not all(0 <= segment.layer < stored.layers for segment in segments):
        raise ClickvarError(f"a segment lies outside the file's {stored.layers} layers")
    if choice is None:
        if len(segments) > 1:
            raise ClickvarError(
                f"the label holds several segments; choose with --label: {_choices(segments)}"
            )
        return (segments[0].layer if segments else 0), None
    values = parse_values(choice)
    if not segments:
        if values is None:
            raise ClickvarError(f"the file names no segments; choose by number, not {choice!r}")
        return 0, values
    named = [segment for segment in segments if same_name(segment.name, choice)]
    chosen = named or [segment for segment in segments if segment.value in (values or [])]
    expected = 1 if named else len(set(values or [0]))
    if len(chosen) != expected or len({segment.layer for segment in chosen}) > 1:
        raise ClickvarError(
            f"label {choice!r} matches {len(chosen)} segments; the choices are {_choices(segments)}"
        )
    return chosen[0].layer, [segment.value for segment in chosen]


def _choices(segments: Sequence[Segment]) -> str:
    return ", ".join(f"{segment.name!r} ({segment.value})" for segment in segments)


def _whole_numbers(voxels: NDArray[Any]) -> NDArray[Any]:
    if voxels.dtype.kind != "f":
        return voxels
    if not np.isfinite(voxels).all():
        raise ClickvarError("the label holds NaN or infinite values")
    whole: NDArray[Any] = np.rint(voxels)
    fractions = voxels[np.abs(voxels - whole) > _WHOLE_NUMBER_ERROR]
    if len(fractions):
        raise ClickvarError(
            f"expected whole numbers in a label, got {fractions[0]:.4g}; "
            "threshold it, or resample it with nearest neighbours"
        )
    return whole
