"""Turns data sets into the array cache from which ProMISe trains."""

import json
import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from clickvar.common.console import progress, say
from clickvar.common.digests import digest
from clickvar.data.datasets import Dataset, open_dataset, read_splits
from clickvar.data.fingerprints import fingerprint
from clickvar.data.listing import Case
from clickvar.data.loading import LoadedCase, read_case
from clickvar.data.splits import plain_split
from clickvar.data.targets import ignored_voxels
from clickvar_algorithm.promise.architecture import Architecture
from clickvar_algorithm.promise.intensity import Intensity
from clickvar_algorithm.promise.resampling import Lattice
from clickvar_algorithm.promise.training.cache import FORMAT_VERSION, FULL, Cache, Entry
from clickvar_algorithm.promise.training.recipes import Recipe
from clickvar_contract import ClickvarError, Volume
from clickvar_contract.files import replacing
from clickvar_contract.volume import bounding_box

VALIDATION_SHARE = 0.1
TEST_SHARE = 0.2
SPLITS: tuple[Literal["train", "val"], ...] = ("train", "val")


def prepare(
    out: Path, data: list[Path], label: Sequence[str], recipe: Recipe, channel: Sequence[str] = ()
) -> None:
    """Fill `out` with all that the training loop reads. One that has begun must not change."""
    begun = (out / "state.pt").exists()
    advice = "repeat its command to resume it, or give another --out"
    if begun and (changes := Recipe.read(out / "recipe.json").conflicts(recipe)):
        raise ClickvarError(f"{out} holds a training with {', '.join(changes)}; {advice}")
    datasets = []
    for number, path in enumerate(data, 1):
        record = out / ("splits.json" if number == 1 else f"splits-{number}.json")
        datasets += split_for_training(path, label, recipe.seed, record, channel)
    cache = make_cache(out / "cache", datasets, recipe.architecture)
    if begun and (out / "cache/index.json").exists() and Cache.read(cache.folder) != cache:
        raise ClickvarError(f"{out} holds a training on other cases; {advice}")
    cache.write()
    recipe.write(out / "recipe.json")


def split_for_training(
    path: Path, label: Sequence[str], seed: int, record: Path, channel: Sequence[str] = ()
) -> list[Dataset]:
    """The training and the validation cases. A split that is drawn here is written to `record`."""
    splits = read_splits(path)
    if splits and any(ids for name, ids in splits.items() if plain_split(name) == "val"):
        return [open_dataset(path, split, label, channel) for split in SPLITS]

    pool = open_dataset(path, "train" if splits else "all", label, channel)
    ids = sorted((case.id for case in pool.cases), key=lambda name: digest(seed, name))
    tested = 0 if splits else int(len(ids) * TEST_SHARE)
    held = tested + math.ceil(len(ids) * VALIDATION_SHARE)
    if held >= len(ids):
        raise ClickvarError(f"{path}: expected at least 2 cases to train on, got {len(ids)}")
    drawn = {"train": sorted(ids[held:]), "val": sorted(ids[tested:held])}
    record.parent.mkdir(parents=True, exist_ok=True)
    with replacing(record) as partial:
        whole = (splits or {"test": sorted(ids[:tested])}) | drawn
        partial.write_text(json.dumps(whole, indent=1) + "\n")
    say(f"{pool.name} has no validation split, so a seeded one was written to {record}")
    return [
        replace(pool, split=split, cases=[case for case in pool.cases if case.id in drawn[split]])
        for split in SPLITS
    ]


def make_cache(folder: Path, datasets: list[Dataset], size: Architecture) -> Cache:
    """Resample each case that the folder lacks. A data set's `split` is `train` or `val`."""
    folder.mkdir(parents=True, exist_ok=True)
    cases = [(dataset, case) for dataset in datasets for case in dataset.cases]
    entries, tallies = [], []
    with progress() as bar:
        for dataset, case in bar.track(cases, description="Preparing the cases"):
            loaded, split = read_case(case), _role(dataset)
            for note in loaded.notes:
                say(f"note: {case.id}: {note}")
            if not loaded.structures:
                say(f"note: {case.id} is left out: {loaded.why_empty}")
                continue
            scan, label = (volume.reoriented("LPS") for volume in loaded.scan_and_label())
            scan_digest, ignored = scan.digest(), _ignored_voxels(loaded)
            masks = [mask.tight().digest() for mask in (label, ignored) if mask is not None]
            key = digest(FORMAT_VERSION, size.step_mm, size.smoothed, scan_digest, *masks)
            if not (folder / f"{key}.npz").exists():
                _write_case(case, scan, label, ignored, size, folder / key)
            entries.append(
                Entry(case.id, split, dataset.synthetic, key, scan_digest, fingerprint(scan))
            )
            if split == "train":
                tallies.append(np.unique(scan.array[label.array], return_counts=True))
    for split in set(map(_role, datasets)) - {entry.split for entry in entries}:
        raise ClickvarError(f"no case of the split {split} has the structure: each label is empty")
    trained = {entry.fingerprint: entry.id for entry in entries if entry.split == "train"}
    for entry in entries:
        if entry.split == "val" and entry.fingerprint in trained:
            raise ClickvarError(
                f"validation case {entry.id} has the scan of training case "
                + trained[entry.fingerprint]
            )
    values, counts = map(np.concatenate, zip(*tallies, strict=True))
    intensity = intensity_of(values.astype(np.float64), counts)
    return Cache(folder, size.step_mm, intensity, entries)


def _ignored_voxels(loaded: LoadedCase) -> Volume | None:
    """As LPS, if the case has any."""
    grid = loaded.scan.grid
    ignored = ignored_voxels(loaded.labels, loaded.source.structures.ignored)
    voxels = ignored.within(tuple(slice(0, size) for size in grid.shape))
    return None if voxels is None else Volume(voxels, grid).reoriented("LPS")


def _role(dataset: Dataset) -> Literal["train", "val"]:
    return SPLITS[plain_split(dataset.split or "") == "val"]


def intensity_of(values: NDArray[np.float64], counts: NDArray[np.int64]) -> Intensity:
    """Of foreground voxels that have each of `values` so many times."""
    low, high = np.percentile(values, [0.5, 99.5], weights=counts, method="inverted_cdf")
    mean = np.average(values, weights=counts)
    if low == high:
        raise ClickvarError(f"expected the scans to vary inside the labels, got {low:g} throughout")
    sd = math.sqrt(np.average((values - mean) ** 2, weights=counts))
    return Intensity(float(low), float(high), float(mean), sd)


def _write_case(
    case: Case, scan: Volume, label: Volume, ignored: Volume | None, size: Architecture, stem: Path
) -> None:
    ras = scan.reoriented("RAS")
    lattice = Lattice(ras.grid, size.step_mm, size.smoothed)

    def shares(mask: Volume) -> NDArray[np.uint8]:
        return np.rint(lattice.whole(mask.reoriented("RAS").array) * FULL).astype(np.uint8)

    coverage = shares(label)
    box = bounding_box(coverage)
    if box is None:
        raise ClickvarError(f"{case.id}: the label vanishes when resampled to {size.step_mm} mm")

    resampled = lattice.whole(ras.array)
    peak = float(max(resampled.max(), -resampled.min()))
    # Whole units suit CT, and compress well. Other scales are spread over all of int16.
    unit = 1.0 if 256 <= peak < 2**15 - 1 else peak / (2**15 - 1) or 1.0
    resampled /= unit
    with replacing(stem.with_suffix(".npy")) as path:
        np.save(path, np.rint(resampled, out=resampled).astype(np.int16))
    if ignored is not None:
        with replacing(stem.with_suffix(".ignored.npy")) as path:
            np.save(path, shares(ignored))
    with replacing(stem.with_suffix(".npz")) as path:
        start = [side.start for side in box]
        np.savez_compressed(path, unit=unit, label=coverage[box], label_start=start)
