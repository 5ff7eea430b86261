"""Models whose mask depends on more than the scan and the clicks."""

import numpy as np

from clickvar_contract import Model


class Moody(Model):
    seeded = np.random.default_rng(0)

    def prepare(self, scan):
        self.kept = None
        return scan

    def predict(self, scan, clicks):
        z, y, x = np.indices(scan.array.shape)
        at = scan.grid.to_voxels(clicks.points_mm)[0]
        does = self.setup.options["does"]
        random = self.seeded if does == "seeded" else np.random.default_rng()
        if does in ("random", "seeded"):
            at = at + random.integers(-3, 4, 3)
        mask = (abs(z - at[0]) < 3) & (abs(y - at[1]) < 6) & (abs(x - at[2]) < 6)
        if does == "noisy":
            mask[tuple(random.choice(np.argwhere(mask), 3).T)] = False
        if self.kept is not None:
            mask = {"pools": mask | self.kept, "repeats": self.kept}.get(does, mask)
        self.kept = mask
        return mask
