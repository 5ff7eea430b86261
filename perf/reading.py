"""Reading a 512 × 512 × 700 CT and its float32 label, as MSD stores them, beside other readers."""

import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import nibabel as nib
import numpy as np
import SimpleITK as sitk

from clickvar.data.datasets import open_dataset
from clickvar.data.listing import Case
from clickvar.data.loading import load_case
from clickvar_contract import Grid, Volume
from clickvar_contract.images import write_image
from perf.row import Row

SHAPE = (700, 512, 512)


def _ours(image: Path, label: Path) -> object:
    return load_case(Case("large", image, label))


def _simpleitk(image: Path, label: Path) -> object:
    return sitk.ReadImage(image), sitk.ReadImage(label)


def _nibabel(image: Path, label: Path) -> object:
    return [np.asanyarray(nib.Nifti1Image.from_filename(path).dataobj) for path in (image, label)]


READERS = {"clickvar": _ours, "SimpleITK": _simpleitk, "nibabel": _nibabel}


def measure(data: Path) -> list[Row]:
    with tempfile.TemporaryDirectory() as folder:
        paths = [str(Path(folder, name)) for name in ("image.nii.gz", "label.nii.gz")]
        # Each step has a process of its own, since a child inherits its parent's peak memory.
        command = [sys.executable, "-m", __name__]
        subprocess.run([*command, str(data), *paths], check=True)
        found = {
            name: json.loads(subprocess.check_output([*command, name, *paths])) for name in READERS
        }
    ours = found.pop("clickvar")
    return [
        Row(
            f"Read a 512 × 512 × 700 CT and its label (.nii.gz): {what}",
            form.format(ours[what]),
            ", ".join(f"{name} {form.format(peer[what])}" for name, peer in found.items()),
            "below both",
            all(ours[what] < peer[what] for peer in found.values()),
        )
        for what, form in (("CPU time", "{:.2f} s"), ("peak memory", "{:.0f} MB"))
    ]


def _write(data: Path, image: Path, label: Path) -> None:
    """A real CT repeated to fill the volume, and its one tumour."""
    scan, mask = load_case(open_dataset(data / "data/sarcoma-ct").cases[0])
    padding = [(0, wanted - size) for wanted, size in zip(SHAPE, scan.grid.shape, strict=True)]
    # Neighbouring copies differ by an offset, or the file would pack far better than a real one.
    tiled = np.pad(scan.array, padding, "wrap") + np.arange(512, dtype=np.int16) // 37 % 7 * 3
    write_image(image, Volume(tiled, Grid(SHAPE)))
    write_image(label, Volume(np.pad(mask.array, padding).astype(np.float32), Grid(SHAPE)))


def _time(name: str, image: Path, label: Path) -> None:
    start = time.process_time()
    READERS[name](image, label)
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(json.dumps({"CPU time": time.process_time() - start, "peak memory": peak_mb}))


if __name__ == "__main__":
    if sys.argv[1] in READERS:
        _time(sys.argv[1], *map(Path, sys.argv[2:]))
    else:
        _write(*map(Path, sys.argv[1:]))
