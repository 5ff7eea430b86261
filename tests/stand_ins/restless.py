"""A random model: region growing whose reach and tolerance are drawn anew for each prediction."""

import numpy as np

from clickvar_algorithm import region_growing


class Restless(region_growing.RegionGrowing):
    def predict(self, scan, clicks):
        factors = np.random.default_rng().lognormal(0, 0.5, 2)
        self.reach_mm = region_growing.DEFAULTS["reach_mm"] * factors[0]
        self.tolerance = region_growing.DEFAULTS["tolerance"] * factors[1]
        return super().predict(scan, clicks)
