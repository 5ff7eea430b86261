"""The paper's training windows: centred on foreground or background with equal chance."""

import math
from typing import NamedTuple

import numpy as np
import torch
from monai.transforms.compose import Compose
from monai.transforms.intensity.dictionary import RandShiftIntensityd
from monai.transforms.spatial.dictionary import RandAffined, RandFlipd
from numpy.random import Generator
from torch import Tensor

from clickvar_algorithm.promise.intensity import Intensity
from clickvar_algorithm.promise.resampling import window_box
from clickvar_algorithm.promise.training.cache import CachedCase

FOREGROUND_CLICKS = 10
BACKGROUND_CLICKS = 20
SHIFT_HU = 20.0
TURN = math.radians(30)
ZOOM = 0.1
CUT_SIDES = 1.55  # enough that a window, turned and zoomed, stays inside what is cut from the scan


class Batch(NamedTuple):
    windows: Tensor  # (batch, z, y, x), normalised
    places: Tensor  # (batch, click, zyx)
    labels: Tensor  # (batch, z, y, x), boolean
    ignored: Tensor  # as `labels`: the voxels that are neither foreground nor background


def ignored_in(shares: Tensor) -> Tensor:
    """`shares` is a cut's third channel, as (..., 1, z, y, x), or (..., 0, z, y, x) without one."""
    return (shares > 0.5).any(-4)


class Patches:
    def __init__(
        self, cases: list[CachedCase], intensity: Intensity, side: int, device: torch.device
    ) -> None:
        self.cases, self.intensity, self.side, self.device = cases, intensity, side, device
        keys = ["scan", "label"]
        self.augment = Compose(
            [
                *(RandFlipd(keys, prob=0.5, spatial_axis=axis) for axis in range(3)),
                RandAffined(
                    keys,
                    spatial_size=[side] * 3,
                    prob=0.5,
                    rotate_range=(TURN, 0, 0),
                    scale_range=[ZOOM] * 3,
                    padding_mode="border",
                    device=device,
                ),
                RandShiftIntensityd("scan", SHIFT_HU, prob=0.5),
            ]
        )

    def batch(self, random: Generator, numbers: list[int]) -> Batch:
        """One window from each of these cases."""
        patches = [self._patch(random, self.cases[number]) for number in numbers]
        windows, labels, ignored = map(torch.stack, zip(*patches, strict=True))
        places = [self._clicks(random, label) for label in labels]
        # Where a batch has both kinds of window, those with ten clicks give each twice.
        most = max(map(len, places))
        places = [clicks.repeat(most // len(clicks), 1) for clicks in places]
        return Batch(windows, torch.stack(places), labels, ignored)

    def _patch(self, random: Generator, case: CachedCase) -> tuple[Tensor, Tensor, Tensor]:
        if random.random() < 0.5:
            centre = random.choice(case.foreground)
        else:
            centre = random.integers(case.scan.shape)
        box = window_box(tuple(centre.tolist()), round(self.side * CUT_SIDES))
        cut = torch.from_numpy(case.cut(box, padding=self.intensity.mean)).to(self.device)
        self.augment.set_random_state(int(random.integers(2**31)))
        patch = self.augment({"scan": cut[:1], "label": cut[1:]})
        window, shares = self.intensity.normalise(patch["scan"][0]), patch["label"]
        return window, shares[0] > 0.5, ignored_in(shares[1:])

    @staticmethod
    def _clicks(random: Generator, label: Tensor) -> Tensor:
        voxels, count = label.nonzero(), FOREGROUND_CLICKS
        if len(voxels) < FOREGROUND_CLICKS:
            voxels, count = (~label).nonzero(), BACKGROUND_CLICKS
        return voxels[np.asarray(random.integers(len(voxels), size=count))].float()
