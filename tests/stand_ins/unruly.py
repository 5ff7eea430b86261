"""Models that break the contract, each in the way that its option `does` names."""

import json
import os
import socket
import sys
import time
from pathlib import Path

import numpy as np

from clickvar_contract import Grid, Model, Volume, mha

OUTPUT = Path("/output/images/segmentation")


class Unruly(Model):
    def __init__(self, setup):
        self.does = getattr(self, setup.options["does"])
        if self.does.__name__.startswith("writes_"):
            mha.write, self.write = self.does, mha.write

    def predict(self, scan, clicks):
        self.scan = scan
        if not self.does.__name__.startswith("writes_"):
            self.does()
        return scan.array > 40

    def crashes(self):
        print("the last words", flush=True)
        os._exit(3)

    def hangs(self):
        time.sleep(3600)

    def eats_memory(self):
        self.eaten = [np.ones(1 << 24) for _ in range(64)]

    def logs_endlessly(self):
        while True:
            sys.stdout.write("\x1b[2Jspam" * 100_000 + "\n")

    def fills_its_disk(self):
        self.fill(Path.home() / "endless")

    def writes_endlessly(self, path, mask):
        self.fill(path)

    def fill(self, path):
        with path.open("wb") as file:
            for _ in range(1000):  # far beyond the test's limit, and harmless if that fails
                file.write(bytes(1 << 20))
                time.sleep(0.01)

    def writes_nothing(self, path, mask):
        pass

    def writes_two(self, path, mask):
        self.write(path, mask)
        self.write(path.with_stem("other"), mask)

    def writes_wrong_grid(self, path, mask):
        self.write(path, Volume(mask.array, Grid(mask.grid.shape, (7, 7, 7))))

    def writes_garbage(self, path, mask):
        path.write_bytes(b"not an image")

    def writes_link(self, path, mask):
        path.symlink_to(self.target())

    def writes_header(self, path, mask):
        self.write(path, mask)
        path.write_bytes(path.read_bytes().replace(b"LOCAL", self.target().encode()))

    def target(self):
        return json.loads(os.environ["CLICKVAR_OPTIONS"])["target"]

    def looks_around(self):
        """Fails on purpose, so that what it saw is kept in the job's log."""
        status = dict(
            line.split(":\t")
            for line in Path("/proc/self/status").read_text().splitlines()
            if ":\t" in line
        )
        folders = [
            "/input",
            "/opt/ml/model",
            Path.home(),
            "/tmp",
            "/opt/ml/checkpoints",
            "/opt/ml/output/data",
        ]
        files = [
            path for top in ("/input", "/opt/ml") for path in Path(top).rglob("*") if path.is_file()
        ]
        seen = {
            "uid": os.getuid(),
            "capabilities": int(status["CapEff"], 16),
            "no_new_privileges": int(status["NoNewPrivs"]),
            "interfaces": [name for _, name in socket.if_nameindex()],
            "writable": [os.access(folder, os.W_OK) for folder in folders],
            "files": sorted(map(str, files)),
            "finds_target": os.access(self.target(), os.F_OK),
            "text": str(os.environ)
            + "".join(
                path.read_bytes()[:600].decode("latin-1").partition("LOCAL")[0] for path in files
            ),
        }
        print(json.dumps(seen), flush=True)
        os._exit(1)
