"""Finds part of the lesion. `--option fault=empty` or `fault=crash` spoils some five-click jobs."""

import numpy as np

from clickvar_contract import Model


class Collapsing(Model):
    def prepare(self, scan):
        return scan.grid, np.flatnonzero(scan.array > 40)

    def predict(self, scan, clicks):
        grid, lesion = scan
        fault = self.setup.options.get("fault") if len(clicks) == 5 else None
        place = int(grid.to_voxels(clicks.points_mm).sum())
        if fault == "crash" and len(lesion) % 2 and place % 11 == 0:
            raise RuntimeError("a corner case")
        mask = np.zeros(grid.shape, bool)
        if not (fault == "empty" and len(lesion) % 2):
            mask.flat[lesion[: round((0.15 + place % 9 * 0.05) * len(lesion))]] = True
        return mask
