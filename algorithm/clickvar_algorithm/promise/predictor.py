"""From a scan and clicks to a mask."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from clickvar_algorithm.promise.hardware import PRECISIONS, computing_in
from clickvar_algorithm.promise.intensity import Intensity
from clickvar_algorithm.promise.network import Encoding, Network
from clickvar_algorithm.promise.resampling import Lattice, overlap, resample, window_box, within
from clickvar_algorithm.promise.windows import lattice_voxels, window_centre
from clickvar_contract import ClickvarError, Volume
from clickvar_contract.grid import Box
from clickvar_contract.volume import bounding_box


@dataclass(frozen=True, eq=False)
class Scan:
    """A view of a scan's voxels as RAS, and its lattice."""

    voxels: NDArray[Any]
    lattice: Lattice

    def resampled(self, box: Box, device: torch.device) -> Tensor:
        if self.lattice.smoothed:
            return torch.from_numpy(self._coarse[box]).to(device)
        step = self.lattice.from_scan(box)
        voxels = self.voxels[step.source]
        values = torch.from_numpy(voxels.astype(voxels.dtype.newbyteorder("="), order="C"))
        return _resampled(values.to(device).float(), step.matrices)

    @cached_property
    def _coarse(self) -> NDArray[np.float32]:
        """A smoothed lattice is small, and each of its windows reads much of the scan."""
        return self.lattice.whole(self.voxels)


def _resampled(values: Tensor, matrices: list[NDArray[np.float32]]) -> Tensor:
    result: Tensor = resample(values, [torch.from_numpy(m).to(values.device) for m in matrices])
    return result


class Predictor:
    """Keeps the last window's encoding, so that other clicks with the same centre cost little.

    `released` repeats the two departures of the authors' test script from their training.
    """

    def __init__(
        self,
        network: Network,
        intensity: Intensity,
        device: torch.device,
        precision: str,
        released: bool = False,
    ) -> None:
        self.network = network.for_inference(device, PRECISIONS[precision])
        self.intensity, self.device = intensity, device
        self.precision, self.released = precision, released
        self._last: tuple[Scan, Box, Encoding] | None = None

    def prepare(self, scan: Volume) -> Scan:
        ras, size = scan.reoriented("RAS"), self.network.size
        return Scan(ras.array, Lattice(ras.grid, size.step_mm, size.smoothed))

    @torch.inference_mode()
    def mask(self, scan: Scan, points_mm: NDArray[np.float64]) -> Volume:
        """The mask, on a box of the scan as RAS."""
        lattice = scan.lattice
        if found := self.probability(scan, points_mm):
            box, values = found
            # Interpolation exceeds 0.5 only beside a voxel that does.
            if likely := bounding_box((values > 0.5).cpu().numpy()):
                near = tuple(
                    slice(max(side.start - 1, 0) + at.start, min(side.stop + 1 + at.start, at.stop))
                    for side, at in zip(likely, box, strict=True)
                )
                if step := lattice.to_scan(near, self.released):
                    mask = _resampled(values[within(near, box)], step.matrices) > 0.5
                    return Volume(mask.cpu().numpy(), lattice.grid.cropped(step.target))
        return Volume(np.zeros((1, 1, 1), bool), lattice.grid.cropped((slice(0, 1),) * 3))

    @torch.inference_mode()
    def probability(self, scan: Scan, points_mm: NDArray[np.float64]) -> tuple[Box, Tensor] | None:
        """The box of the lattice that the clicks' window covers, if any, and the values in it."""
        voxels = lattice_voxels(scan.lattice.grid, points_mm, scan.lattice.step_mm)
        window = window_box(window_centre(voxels), self.network.size.window)
        inside = overlap(window, scan.lattice.box)
        if inside is None:
            return None
        if self.released:
            voxels = voxels[:, [1, 2, 0]]
        places = torch.from_numpy(voxels - [side.start for side in window]).float().to(self.device)
        encoding = self._encoding(scan, window, inside)
        with computing_in(self.device, self.precision):
            logits = self.network.decode(encoding, places[None])[0]
        margin = (logits[1] - logits[0])[within(inside, window)]
        if not margin.sum().isfinite():
            raise ClickvarError("the scan or the weights hold values that are not finite")
        return inside, margin.contiguous().sigmoid_()

    def _encoding(self, scan: Scan, window: Box, inside: Box) -> Encoding:
        if self._last is None or self._last[:2] != (scan, window):
            self._last = None  # frees it before the next is made
            values = torch.zeros([self.network.size.window] * 3, device=self.device)
            resampled = scan.resampled(inside, self.device)
            values[within(inside, window)] = self.intensity.normalise(resampled)
            with computing_in(self.device, self.precision):
                self._last = scan, window, self.network.encode(values[None])
        return self._last[2]
