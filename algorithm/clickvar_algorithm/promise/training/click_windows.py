"""Training windows centred on their clicks, as at inference, with strong augmentation.

A whole batch is made at once on the training device, since a small network would otherwise wait
for its data.
"""

import math
from typing import Any

import numpy as np
import torch
from monai.networks.layers.simplelayers import GaussianFilter
from monai.transforms.utils import create_rotate, create_scale, create_shear
from numpy.random import Generator
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from clickvar_algorithm.promise.intensity import Intensity
from clickvar_algorithm.promise.resampling import grown, overlap
from clickvar_algorithm.promise.training.cache import CachedCase
from clickvar_algorithm.promise.training.patches import Batch, ignored_in
from clickvar_algorithm.promise.training.recipes import Recipe

CLICK_COUNTS = (1, 1, 1, 1, 2, 3, 5, 5, 5, 10, 20, 100)
EDGE_CLICK_SHARE = 0.2
KNOTS = 5  # of the elastic warp, on each axis
WARP_SIDES = 0.02  # the SD of a knot's move, as a share of the window's side


class Source:
    """The part of a case that a window can reach, on the device."""

    def __init__(self, case: CachedCase, side: int, device: torch.device) -> None:
        box = overlap(grown(case.label_box, side), tuple(slice(0, n) for n in case.scan.shape))
        assert box is not None
        cut = case.cut(box, padding=0)
        self.values = torch.from_numpy(cut).to(device)[None]
        self.shape = np.array(cut.shape[1:])
        self.foreground = case.foreground - [along.start for along in box]
        coverage = cut[1][tuple(self.foreground.T)]
        self.edge = self.foreground[coverage <= max(0.9, coverage.min())]

    def sampled(self, where: Tensor) -> Tensor:
        """Mirrored at the scan's sides, so that they tell nothing of where the lesion is."""
        return functional.grid_sample(
            self.values, where[None], padding_mode="reflection", align_corners=False
        )

    def scaled(self, voxels: NDArray[np.float64]) -> NDArray[np.float64]:
        """As `grid_sample` takes them."""
        scaled: NDArray[np.float64] = (2 * voxels + 1) / self.shape - 1
        return scaled[..., ::-1]


class ClickWindows:
    def __init__(
        self, cases: list[CachedCase], intensity: Intensity, recipe: Recipe, device: torch.device
    ) -> None:
        self.intensity, self.recipe, self.device = intensity, recipe, device
        self.side = recipe.architecture.window
        self.sources = [Source(case, self.side, device) for case in cases]
        along = np.linspace(0, self.side - 1, KNOTS) - self.side // 2
        self.knots = np.stack(np.meshgrid(along, along, along, indexing="ij"), -1)
        self.blur = GaussianFilter(3, 0.7, truncated=1.5).to(device)

        synthetic = np.array([case.entry.synthetic for case in cases])
        shares = np.where(synthetic, recipe.synthetic_share, 1 - recipe.synthetic_share)
        chances = shares / np.where(synthetic, synthetic.sum(), (~synthetic).sum()) + 1e-12
        self.chances = chances / chances.sum()

    def batch(self, random: Generator, numbers: list[int]) -> Batch:
        """As many windows as `numbers`; it draws its own cases, to balance real and synthetic."""
        size, clicks = len(numbers), random.choice(CLICK_COUNTS)
        pasted = random.binomial(size, self.recipe.paste_share)
        drawn = random.choice(len(self.sources), size + pasted, p=self.chances)
        sources = [self.sources[number] for number in drawn]
        plans = [self._plan(random, source, clicks, n >= size) for n, source in enumerate(sources)]
        knots, places = (self._tensor(np.stack(part)) for part in zip(*plans, strict=True))
        wheres = self._smooth(knots.movedim(-1, 1)).movedim(1, -1)
        cuts = [source.sampled(at) for source, at in zip(sources, wheres, strict=True)]
        both = torch.cat([cut[:, :2] for cut in cuts])
        unmirrored = wheres[:size].abs().amax(-1)[:, None] <= 1
        values, coverage = both[:size, :1], both[:size, 1:] * unmirrored
        # Some lesions move into the tissue beside another case's lesion.
        values[:pasted] = torch.lerp(both[size:, :1], values[:pasted], coverage[:pasted])
        ignored = torch.cat([ignored_in(cut[:, 2:]) for cut in cuts[size:] + cuts[pasted:size]])

        windows = self.intensity.normalise(self._shaded(random, values, coverage))[:, 0]
        labels = coverage[:, 0] > 0.5
        scanned = self._field_of_view(random, labels)
        return Batch(
            windows * scanned, places[:size], labels & scanned, ignored & scanned & ~labels
        )

    def _plan(
        self, random: Generator, source: Source, clicks: int, aside: bool
    ) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Where the window's knots lie in the source, and the clicks in the window."""
        zoom = np.exp(random.uniform(-0.3, 0.4) + random.uniform(-0.2, 0.2, 3))
        angles = random.uniform(-math.pi, math.pi), *random.normal(0, 0.25, 2)
        to_source = (
            create_rotate(3, angles)
            @ create_shear(3, random.normal(0, 0.07, 6).tolist())
            @ create_scale(3, (zoom * random.choice([-1, 1], 3)).tolist())
        )[:3, :3]
        voxels = source.edge if random.random() < EDGE_CLICK_SHARE else source.foreground
        points = random.choice(voxels, clicks) + random.uniform(-0.5, 0.5, (clicks, 3))
        points = points @ np.linalg.inv(to_source).T
        centre = (points.min(0) + points.max(0)) / 2 + random.uniform(-0.75, 0.25, 3)
        if aside:
            way = random.normal(size=3)
            centre += way / np.linalg.norm(way) * self.side * random.uniform(0.3, 0.5)
        moves = random.normal(0, WARP_SIDES * self.side, self.knots.shape)
        moves -= moves[KNOTS // 2, KNOTS // 2, KNOTS // 2]
        knots = (centre + self.knots + moves) @ to_source.T
        return source.scaled(knots), np.rint(points - centre) + self.side // 2

    def _shaded(self, random: Generator, values: Tensor, coverage: Tensor) -> Tensor:
        """Varies sharpness, noise, contrast and level, in units of the lesions' SD."""
        size, mean, sd = len(values), self.intensity.mean, self.intensity.sd
        sharpness, noise, gain, level, contrast = self._tensor(
            [
                random.uniform(-0.5, 1.5, size),
                random.uniform(-0.1, 0.2, size).clip(0) * sd,
                np.exp(random.normal(0, 0.15, size)),
                random.normal(0, 0.25 * sd, size),
                random.normal(0, self.recipe.contrast_sd * sd, size)
                * random.integers(2, size=size),
            ]
        ).view(5, size, 1, 1, 1, 1)
        fields = self._smooth(self._tensor(random.normal(0, 0.1 * sd, (size, 2, 7, 7, 7))))
        values = values - mean + fields[:, :1] + coverage * (contrast + fields[:, 1:])
        values = torch.lerp(values, self.blur(values), -sharpness)
        dice = torch.Generator(self.device).manual_seed(int(random.integers(2**63)))
        grain = torch.randn(values.shape, generator=dice, device=self.device)
        return torch.addcmul(values * gain + (level + mean), grain, noise)

    def _field_of_view(self, random: Generator, labels: Tensor) -> Tensor:
        """A random box outside which the window is padding. It seldom cuts the lesion."""
        along = torch.arange(self.side, device=self.device)
        margins = self._tensor(random.uniform(-0.02, 0.75, (3, 2, len(labels), 1)) * self.side)
        inside: list[Tensor] = []
        for others, (before, after) in zip([(2, 3), (1, 3), (1, 2)], margins, strict=True):
            reached = labels.any(others) | (along == self.side // 2)
            first = torch.where(reached, along, self.side).amin(1, keepdim=True)
            last = torch.where(reached, along, 0).amax(1, keepdim=True)
            inside.append((along >= first - before) & (along <= last + after))
        z, y, x = inside
        return z[:, :, None, None] & y[:, None, :, None] & x[:, None, None, :]

    def _smooth(self, coarse: Tensor) -> Tensor:
        """Trilinear interpolation of the last three axes to the window, as matrix products."""
        knots = torch.eye(coarse.shape[-1], device=self.device)[None]
        along = functional.interpolate(knots, self.side, mode="linear", align_corners=True)[0]
        for _ in range(3):
            coarse = coarse.movedim(-3, -1) @ along
        return coarse

    def _tensor(self, values: Any) -> Tensor:
        return torch.from_numpy(np.asarray(values, np.float32)).to(self.device, non_blocking=True)
