"""A ball around the first click, with the one fault or weakness that `TRAIT` names."""

import os
import time

import numpy as np

from clickvar_contract import Model


def ball(grid, centre, radius=4):
    axes = np.ogrid[tuple(map(slice, grid.shape))]
    return sum((axis - at) ** 2 for axis, at in zip(axes, centre, strict=True)) <= radius**2


class Faulty(Model):
    takes_background = True

    def __init__(self, setup):
        super().__init__(setup)
        self.trait = setup.options.get("trait") or os.environ.get("TRAIT", "none")
        self.seeded = np.random.default_rng(0)
        self.earlier = []

    def predict(self, scan, clicks):
        grid, point = scan.grid, clicks.foreground_mm[0]
        voxel = grid.to_voxels(point)
        mask = ball(grid, voxel)
        self.earlier.append(mask)
        match self.trait:
            case "mirrors-x":
                return np.flip(mask, 2)
            case "reads-ras":
                return ball(grid, grid.to_voxels(point * (-1, -1, 1)))
            case "transposes":
                return mask.T
            case "ignores-direction":
                return ball(grid, (point - grid.origin_mm)[::-1] / grid.spacing_mm)
            case "ignores-tilt":
                signs = np.sign(np.array(grid.axes)[range(3), [2, 1, 0]])
                return ball(grid, (point - grid.origin_mm)[::-1] / grid.spacing_mm * signs)
            case "ignores-spacing":
                return ball(grid, voxel * grid.spacing_mm / 2.5)
            case "ignores-clicks":
                return scan.array > 60
            case "pools":
                return np.any([one for one in self.earlier if one.shape == mask.shape], axis=0)
            case "repeats":
                return self.earlier[0]
            case "overruns":
                scan.array[tuple(voxel + 1)]
            case "refuses-background" if len(clicks.background_mm):
                raise ValueError("no background, please")
            case "finds-nothing":
                return np.zeros_like(mask)
            case "misses":
                return ball(grid, voxel + np.array([0, 0, 12]) * (1 if voxel[2] < 50 else -1), 3)
            case "dawdles" if grid.shape[0] < 20:
                time.sleep(0.4)
            case "floods":
                return ball(grid, voxel, 40)
            case "random":
                return ball(grid, voxel + np.random.default_rng().uniform(-3, 3, 3))
            case "random-from-a-seed":
                return ball(grid, voxel + self.seeded.uniform(-3, 3, 3))
            case "crashes-on-two" if len(clicks.foreground_mm) == 2:
                raise ValueError(f"secret {clicks.points_mm.tolist()}")
        return mask
