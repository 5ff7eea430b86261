"""The array cache: training cases on the network's lattice, with axes (z, y, x) as RAS."""

import json
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Literal, Self

import numpy as np
from numpy.typing import NDArray

from clickvar_algorithm.promise.intensity import Intensity
from clickvar_algorithm.promise.resampling import overlap, within
from clickvar_contract import ClickvarError
from clickvar_contract.files import replacing
from clickvar_contract.grid import Box

FORMAT_VERSION = 1
FULL = 255  # a label's value in a voxel that lies wholly inside it


@dataclass(frozen=True)
class Entry:
    """`key` names the case's two files. `digest` is that of its scan, stored as LPS.

    `fingerprint` names the scan's values alone. An older cache lacks it.
    """

    id: str
    split: Literal["train", "val"]
    synthetic: bool
    key: str
    digest: str
    fingerprint: str = field(default="", compare=False)


@dataclass(frozen=True)
class CachedCase:
    """`KEY.npy` is the scan in int16, to be mapped; `KEY.npz` has the label's box, and the rest.

    A case with ignored voxels also has `KEY.ignored.npy`, of the scan's shape.
    """

    folder: Path
    entry: Entry

    @cached_property
    def scan(self) -> NDArray[np.int16]:
        array: NDArray[np.int16] = np.load(self.folder / f"{self.entry.key}.npy", mmap_mode="r")
        return array

    @cached_property
    def _ignored(self) -> NDArray[np.uint8] | None:
        path = self.folder / f"{self.entry.key}.ignored.npy"
        return np.load(path, mmap_mode="r") if path.exists() else None

    @cached_property
    def _rest(self) -> tuple[float, NDArray[np.uint8], Box]:
        with np.load(self.folder / f"{self.entry.key}.npz") as saved:
            label, start = saved["label"], saved["label_start"].tolist()
            box = tuple(slice(at, at + size) for at, size in zip(start, label.shape, strict=True))
            return float(saved["unit"]), label, box

    @property
    def label_box(self) -> Box:
        return self._rest[2]

    @cached_property
    def foreground(self) -> NDArray[np.int64]:
        """The label's voxels. One too small to cover half a voxel keeps those it covers most."""
        _, label, box = self._rest
        least = min(FULL // 2 + 1, label.max())
        return np.add(np.argwhere(label >= least), [side.start for side in box], dtype=np.int64)

    def cut(self, box: Box, padding: float) -> NDArray[np.float32]:
        """Two channels: the scan's values, and the share of each voxel that the label covers.

        A case with ignored voxels has their share as a third.
        """
        unit, label, label_box = self._rest
        channels = 2 if self._ignored is None else 3
        cut = np.zeros((channels, *(side.stop - side.start for side in box)), np.float32)
        cut[0] = padding
        if part := overlap(box, tuple(slice(0, size) for size in self.scan.shape)):
            cut[0][within(part, box)] = self.scan[part] * np.float32(unit)
            if self._ignored is not None:
                cut[2][within(part, box)] = self._ignored[part] / np.float32(FULL)
        if part := overlap(box, label_box):
            cut[1][within(part, box)] = label[within(part, label_box)] / np.float32(FULL)
        return cut


@dataclass(frozen=True)
class Cache:
    folder: Path
    step_mm: float
    intensity: Intensity
    entries: list[Entry]

    def cases(self, split: str) -> list[CachedCase]:
        return [CachedCase(self.folder, entry) for entry in self.entries if entry.split == split]

    @property
    def index(self) -> str:
        fields = {"format_version": FORMAT_VERSION} | asdict(self)
        del fields["folder"]
        return json.dumps(fields, indent=1)

    def write(self) -> None:
        with replacing(self.folder / "index.json") as path:
            path.write_text(self.index)

    @classmethod
    def read(cls, folder: Path) -> Self:
        fields = json.loads((folder / "index.json").read_bytes())
        if fields["format_version"] != FORMAT_VERSION:
            raise ClickvarError(
                f"{folder} has format version {fields['format_version']}, expected "
                f"{FORMAT_VERSION}; make it again with `clickvar train --prepare-only`"
            )
        entries = [Entry(**entry) for entry in fields["entries"]]
        return cls(folder, fields["step_mm"], Intensity(**fields["intensity"]), entries)
