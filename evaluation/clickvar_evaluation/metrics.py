"""The scores of many masks against one label."""

from collections.abc import Iterable

import numpy as np

from clickvar_contract import Grid, Volume
from clickvar_evaluation.comparison import PreparedLabel
from clickvar_evaluation.measures import METRICS, chosen_metrics


class Scores(dict[str, float]):
    """By the metric's name, also as attributes. One that was not asked for is None."""

    def __getattr__(self, name: str) -> float | None:
        if name not in METRICS:
            raise AttributeError(name)
        return self.get(name)


class Scorer:
    """Prepares a label once. A mask may be any box of the label's grid."""

    def __init__(
        self,
        label: Volume,
        tolerance_mm: float,
        hd95: bool = False,
        metrics: Iterable[str] = (),
        grid: Grid | None = None,
    ) -> None:
        """`metrics` are any besides Dice and NSD. With `grid`, the label may be a box of it."""
        self.grid = grid or label.grid
        self._label = PreparedLabel(label, tolerance_mm, self.grid)
        self._metrics = {name: METRICS[name] for name in chosen_metrics(metrics, hd95)}
        self.worst = Scores({name: one.worst(self.grid) for name, one in self._metrics.items()})
        """What an empty mask or a failed job scores."""

    def score(self, mask: Volume) -> Scores:
        pair = self._label.compare(mask)
        if pair is None:
            return self.worst
        return Scores({name: metric.measure(pair) for name, metric in self._metrics.items()})


def warm_up() -> None:
    """Compile every kernel into Numba's cache, or load it from there."""
    voxel = Volume(np.ones((1, 1, 1), bool), Grid((1, 1, 1)))
    Scorer(voxel, 1.0, metrics=METRICS).score(voxel)
