"""Dice on the validation cases, with windows centred on the clicks as at inference."""

import numpy as np
import torch

from clickvar_algorithm.promise.intensity import Intensity
from clickvar_algorithm.promise.network import Network
from clickvar_algorithm.promise.resampling import window_box
from clickvar_algorithm.promise.training.cache import CachedCase
from clickvar_algorithm.promise.training.patches import ignored_in
from clickvar_algorithm.promise.windows import window_centre


@torch.no_grad()
def validation_dice(
    network: Network, cases: list[CachedCase], intensity: Intensity, click_counts: tuple[int, ...]
) -> dict[str, float]:
    """The mean for the real cases and for the synthetic ones, where there are any.

    It is measured on the lattice, and the clicks are the same in every epoch.
    """
    device = next(network.parameters()).device
    scores: dict[str, list[float]] = {}
    for number, case in enumerate(cases):
        random = np.random.default_rng(number)
        for count in sorted(set(click_counts)):
            prompts = random.choice(case.foreground, (click_counts.count(count), count))
            boxes = [window_box(window_centre(clicks), network.size.window) for clicks in prompts]
            cuts = torch.from_numpy(np.stack([case.cut(box, intensity.mean) for box in boxes]))
            cuts = cuts.to(device)
            values, coverage = cuts[:, 0], cuts[:, 1]
            places = prompts - np.array([[[side.start for side in box]] for box in boxes])
            logits = network(
                intensity.normalise(values), torch.from_numpy(places).float().to(device)
            )
            masks = (logits[:, 1] > logits[:, 0]) & ~ignored_in(cuts[:, 2:])
            shared = (masks & (coverage > 0.5)).sum((1, 2, 3))
            dice = 2 * shared / (masks.sum((1, 2, 3)) + len(case.foreground))
            scores.setdefault("synthetic" if case.entry.synthetic else "real", []).extend(
                dice.tolist()
            )
    return {kind: float(np.mean(values)) for kind, values in sorted(scores.items())}
