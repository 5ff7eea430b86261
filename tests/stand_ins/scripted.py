"""A model for tests, which does what its option `does` says."""

import os
import time
from pathlib import Path

import numpy as np

from clickvar_contract import Model, Volume, mha


class Scripted(Model):
    takes_background = True

    def predict(self, scan, clicks):
        time.sleep(self.setup.options.get("waits", 0))
        return getattr(self, self.setup.options.get("does", "cubes"))(scan, clicks)

    def cubes(self, scan, clicks):
        """A cube is added around each foreground click, and taken away around each other."""
        reach = self.setup.options.get("reach", 3)
        voxels = scan.grid.to_voxels(clicks.points_mm)
        low = np.maximum(voxels.min(axis=0) - reach, 0)
        high = np.minimum(voxels.max(axis=0) + reach + 1, scan.grid.shape)
        mask = np.zeros(high - low, bool)
        for (z, y, x), foreground in zip(
            (voxels - low).tolist(), clicks.is_foreground, strict=True
        ):
            mask[tuple(slice(max(i - reach, 0), i + reach + 1) for i in (z, y, x))] = foreground
        return Volume(mask, scan.grid.cropped(tuple(map(slice, low, high))))

    def label(self, scan, clicks):
        """The weights are the labels, each named by its scan's digest."""
        if getattr(self, "scan", None) is not scan:
            self.scan, self.found = scan, mha.read(self.setup.weights / f"{scan.digest()}.mha")
        return self.found

    def nothing(self, scan, clicks):
        return np.zeros(scan.array.shape, bool)

    def error(self, scan, clicks):
        raise RuntimeError("the kettle is broken")

    def loses_its_gpu(self, scan, clicks):
        """From its fourth job on, for as long as a file exists."""
        self.jobs = getattr(self, "jobs", 0) + 1
        trouble = Path(self.setup.options["trouble"])
        if trouble.exists() and (self.jobs == 4 or trouble.read_text()):
            trouble.write_text("begun")
            raise RuntimeError("CUDA error")
        return self.cubes(scan, clicks)

    def crash_on_several(self, scan, clicks):
        if len(clicks) > 1:
            print("too many clicks for me", flush=True)
            os._exit(3)
        return self.cubes(scan, clicks)
