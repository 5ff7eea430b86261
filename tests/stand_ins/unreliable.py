"""Models that fail or change in the way that their option `does` names.

Each call adds a line to the file `calls`, so that the count outlasts a crash.
"""

import os
import time
from pathlib import Path

import numpy as np

from clickvar_contract import Model


class Unreliable(Model):
    def __init__(self, setup):
        self.options, self.calls_here = setup.options, 0

    def predict(self, scan, clicks):
        with Path(self.options["calls"]).open("a+") as log:
            log.write(f"{len(clicks)} {scan.digest()}\n")
            log.seek(0)
            self.calls = len(log.readlines())
        self.calls_here += 1
        self.reach = int(os.environ.get("REACH", "3"))
        self.at = scan.grid.to_voxels(clicks.points_mm)[0]
        getattr(self, self.options.get("does", "works"))(scan, clicks)
        mask = np.zeros(scan.array.shape, bool)
        mask[tuple(slice(max(i - self.reach, 0), i + self.reach + 1) for i in self.at)] = True
        return mask

    def works(self, scan, clicks):
        pass

    def wanders(self, scan, clicks):
        self.at = self.at + np.random.default_rng().integers(-1, 2, 3)

    def crashes_every_third(self, scan, clicks):
        if self.calls_here % 3 == 0:
            os._exit(3)

    def crashes_every_second(self, scan, clicks):
        if self.calls_here % 2 == 0:
            os._exit(3)

    def has_an_outage(self, scan, clicks):
        if 0 <= self.calls - self.options["from"] < 3:
            raise RuntimeError("CUDA out of memory")

    def needs_a_licence(self, scan, clicks):
        if len(clicks) > 1 and "LICENCE" not in os.environ:
            raise RuntimeError("no licence")

    def hangs_on_a_scan(self, scan, clicks):
        if scan.digest() == self.options["scan"] and len(clicks) >= self.options.get("from", 1):
            time.sleep(3600)
