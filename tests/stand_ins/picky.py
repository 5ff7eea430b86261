"""Like a trained network, it finds nothing in the probes. The option `trait` names its flaw."""

import numpy as np
from scipy import ndimage

from clickvar_contract import Model, Volume

PROBE_SHAPES = (65, 65, 65), (27, 49, 59)


def ball(shape, centre, radius=3):
    axes = np.ogrid[tuple(map(slice, shape))]
    return sum((axis - at) ** 2 for axis, at in zip(axes, centre, strict=True)) <= radius**2


def lesion_at(array, voxel):
    """The bright structure at a voxel; empty if there is none."""
    pieces, _ = ndimage.label(array > 40)
    return (pieces > 0) & (pieces == pieces[tuple(voxel)])


def segment(trait, scan, point, random):
    grid, array = scan.grid, scan.array
    voxel, last = grid.to_voxels(point), np.subtract(grid.shape, 1)
    mask = lesion_at(array, voxel)
    match trait:
        case "mirrors-x":
            return np.flip(mask, 2)
        case "mirrors-z":
            return np.flip(mask, 0)
        case "mirrors-reoriented":
            upright = Volume(mask, grid).reoriented("LPS")
            return Volume(np.flip(upright.array, 1), upright.grid)
        case "swaps":
            return ball(grid.shape, np.minimum(voxel[::-1], last))
        case "reads-ras":
            return ball(grid.shape, grid.to_voxels(point * (-1, -1, 1)))
        case "ignores-direction":
            index = (point - grid.origin_mm)[::-1] / grid.spacing_mm
            return lesion_at(array, np.clip(np.rint(index), 0, last).astype(int))
        case "stays-reoriented":
            return Volume(mask, grid).reoriented("LPS").array.reshape(grid.shape)
        case "leans":
            return np.roll(mask, (1, 1, 2), (0, 1, 2))
        case "needs-axial" if grid.spacing_mm[0] < max(grid.spacing_mm):
            return np.zeros_like(mask)
        case "misses":
            return ball(grid.shape, np.minimum(np.add(voxel, (0, 0, 6)), last))
        case "finds-a-neighbour":
            lesion = grid.to_points_mm(np.argwhere(mask)).mean(axis=0)
            return ball(grid.shape, grid.to_voxels(np.add(lesion, (14, 0, 0))), 5) & ~mask
        case "surrounds":
            return ~ndimage.binary_dilation(mask)
        case "floods":
            return np.ones_like(mask)
        case "random":
            return ball(grid.shape, voxel + random.uniform(-2, 2, 3), 6)
        case "trails":
            return ball(grid.shape, np.add(voxel, (3, 0, 0)))
        case "erratic":
            return mask if random.random() < 0.3 else ball(grid.shape, random.uniform(0, last))
        case "finds-nothing":
            return np.zeros_like(mask)
    return mask


class Picky(Model):
    def predict(self, scan, clicks):
        if scan.grid.shape in PROBE_SHAPES:
            return np.zeros(scan.grid.shape, bool)
        trait = self.setup.options.get("trait")
        return segment(trait, scan, clicks.foreground_mm[0], np.random.default_rng())
