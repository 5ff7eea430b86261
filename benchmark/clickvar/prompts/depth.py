"""How far voxels lie from a mask's surface."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from clickvar_contract import Volume

_TIE = 1e-5  # relative; distances are float32


def distance_mm(
    inside: NDArray[np.bool_], spacing_mm: Sequence[float], edge_is_outside: bool = True
) -> NDArray[np.float32]:
    """From each voxel's centre to that of the nearest voxel that is not `inside`."""
    import edt

    voxels = np.array(inside, order="C")
    found = edt.edt(voxels, tuple(spacing_mm), black_border=edge_is_outside)
    return np.asarray(found, np.float32).reshape(inside.shape)


def depths_mm(mask: Volume, edge_is_outside: bool = True) -> NDArray[np.float32]:
    """The same in three dimensions, where a gantry's tilt may have sheared the grid."""
    grid = mask.grid
    if not grid.is_sheared:
        return distance_mm(mask.array, grid.spacing_mm, edge_is_outside)
    from scipy.spatial import KDTree

    outside = np.pad(~mask.array, 1, constant_values=edge_is_outside)
    to_mask = distance_mm(np.pad(~mask.array, 1, constant_values=True), grid.spacing_mm, False)
    rim = np.argwhere(outside & (to_mask <= 2 * max(grid.spacing_mm))) - 1
    depths = np.zeros(grid.shape, np.float32)
    inside = np.argwhere(mask.array)
    depths[mask.array], _ = KDTree(rim @ grid.steps_mm).query(inside @ grid.steps_mm)
    return depths


def deepest_mm(mask: Volume) -> NDArray[np.float64]:
    """The voxel farthest from the surface, as (1, 3). Of equals, the nearest to their middle."""
    mask = mask.tight().reoriented("LPS")
    depths = depths_mm(mask)
    flat = np.flatnonzero(depths >= depths.max() * (1 - _TIE))
    tied = np.stack(np.unravel_index(flat, depths.shape), axis=1)
    apart = np.square((tied - tied.mean(axis=0)) * mask.grid.spacing_mm).sum(axis=1)
    return mask.grid.to_points_mm(tied[[np.argmax(apart <= apart.min() * (1 + _TIE))]])
