"""The window that clicks select."""

import numpy as np
from numpy.typing import NDArray

from clickvar_contract.grid import Grid


def lattice_voxels(
    grid: Grid, points_mm: NDArray[np.float64], step_mm: float = 1.0
) -> NDArray[np.int64]:
    """Each point's (z, y, x) voxel once the scan is stored as RAS and resampled to `step_mm`."""
    ras = grid.reoriented("RAS")
    places = (ras.to_indices(points_mm) + 0.5) * ras.spacing_mm / step_mm
    # The nudge sends a point on the border of two voxels the same way on every machine.
    return np.floor(places + 1e-4).astype(np.int64)


def window_centre(voxels: NDArray[np.int64]) -> tuple[int, ...]:
    return tuple(((voxels.min(axis=0) + voxels.max(axis=0)) // 2).tolist())
