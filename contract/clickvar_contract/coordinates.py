"""Checks on coordinates as callers give them. They run several times a job, so they are cheap."""

from math import isfinite
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from clickvar_contract.wording import unexpected

Vector = tuple[float, float, float]


def as_vector(values: Any, name: str) -> Vector:
    """Three finite floats, without negative zeros."""
    try:
        a, b, c = values
        if isfinite(a) and isfinite(b) and isfinite(c):
            return float(a) + 0.0, float(b) + 0.0, float(c) + 0.0
    except (TypeError, ValueError, OverflowError):
        pass
    raise unexpected(f"{name} as three finite numbers", values)


def as_triples(values: ArrayLike, name: str) -> NDArray[Any]:
    """Finite integers or floats, with three along the last axis. An empty list has shape (0, 3)."""
    try:
        array = np.asarray(values)
        if array.dtype.kind == "O" and all(isinstance(one, Real) for one in array.flat):
            array = array.astype(np.float64)  # such as a row of a table that also holds text
    except OverflowError as error:
        raise unexpected(f"{name} that are not too large for a float", values) from error
    except (TypeError, ValueError) as error:
        raise unexpected(f"{name} of three numbers each", values) from error
    if array.dtype.kind not in "fiu":
        raise unexpected(f"{name} of three numbers each", values)
    if array.shape[-1:] != (3,):
        if array.shape == (0,):
            return array.reshape(0, 3)
        raise unexpected(f"{name} of shape (3,) or (n, 3)", array.shape)
    if not np.isfinite(array).all():
        raise unexpected(f"finite {name}", array[~np.isfinite(array).all(axis=-1)][0].tolist())
    return array
