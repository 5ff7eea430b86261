"""Clicks that people made, for the strategy `recorded`."""

from itertools import compress
from pathlib import Path

import numpy as np

from clickvar.data.click_files import read_clicks
from clickvar.data.targets import Target
from clickvar_contract import ClickvarError, Grid, Prompt

_SUFFIXES = (".mrk.json", ".json", ".fcsv")


def read_recordings(folder: Path, case: str, grid: Grid) -> list[Prompt]:
    """One recording in `folder/CASE.json`, or several in `folder/CASE/`, ordered by name."""
    own = folder / case
    candidates = own.iterdir() if own.is_dir() else [folder / (case + end) for end in _SUFFIXES]
    files = sorted(
        path
        for path in candidates
        if path.is_file() and path.name.lower().endswith(_SUFFIXES) and path.name[0] != "."
    )
    if not files:
        raise ClickvarError(
            f"no recorded clicks for {case}: expected {own}.mrk.json, .json or .fcsv, "
            f"or such files in {own}/"
        )
    return [read_prompt_on(path, grid) for path in files]


def read_prompt_on(path: Path, grid: Grid) -> Prompt:
    """Read a click file, and refuse one that cannot belong to this scan."""
    clicks = read_clicks(path)
    if not clicks.is_foreground.any():
        raise ClickvarError(f"{path} holds no foreground click")
    from_middle = np.abs(grid.to_indices(clicks.points_mm) - (np.array(grid.shape) - 1) / 2)
    outside = (from_middle > np.array(grid.shape) / 2 + 1e-3).any(axis=1)
    if outside.any():
        raise ClickvarError(
            f"{path}: the click at {clicks.points_mm[outside][0].tolist()} (LPS, mm) lies "
            f"outside the scan [{grid}]"
        )
    return Prompt.of_clicks(clicks)


def by_target(recordings: list[Prompt], targets: list[Target]) -> dict[str, list[Prompt]]:
    """Each goes to the target that its foreground clicks lie nearest to; to all such, in a tie."""
    if len(targets) == 1:
        return {targets[0].name: recordings}
    from scipy.spatial import KDTree

    distances_mm = []
    for target in targets:
        voxels = KDTree(target.mask.grid.to_points_mm(np.argwhere(target.mask.array)))
        distances_mm.append([np.mean(voxels.query(one.foreground_mm)[0]) for one in recordings])
    is_nearest = np.array(distances_mm) <= np.min(distances_mm, axis=0) + 1e-6
    return {
        target.name: list(compress(recordings, nearest))
        for target, nearest in zip(targets, is_nearest, strict=True)
    }
