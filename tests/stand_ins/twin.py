"""Keeps about 70% of the bright lesion. SENSITIVITY says how far the click moves that share."""

import os

import numpy as np

from clickvar_contract import Model


class Twin(Model):
    def prepare(self, scan):
        return scan.grid, np.flatnonzero(scan.array > 40)

    def predict(self, scan, clicks):
        grid, lesion = scan
        side = grid.to_voxels(clicks.points_mm)[0].sum() % 2 * 2 - 1
        share = 0.7 + side * float(os.environ.get("SENSITIVITY", "0.01"))
        mask = np.zeros(grid.shape, bool)
        mask.flat[lesion[: round(share * len(lesion))]] = True
        return mask
