"""Dice between a model's own masks, which needs no label."""

import numpy as np
from numpy.typing import NDArray

from clickvar_contract.packed import packed_rows


def pairwise_dice(masks: list[bytes | None], both_empty: float = 0.0) -> NDArray[np.float64]:
    """Between each two packed masks of one scan. None, a failed job, counts as empty."""
    distinct = {mask: place for place, mask in enumerate(dict.fromkeys(masks))}
    words = _on_shared_box(list(distinct))
    # Most words are the same in all masks: inside all of them, or outside.
    differ = (words != words[0]).any(axis=0)
    shared = np.bitwise_count(words[0, ~differ]).sum(dtype=np.int64)
    words = np.ascontiguousarray(words[:, differ])
    overlap = np.zeros((len(words), len(words)), np.int64)
    for i, row in enumerate(words):
        counts = np.bitwise_count(words[i:] & row).sum(axis=1, dtype=np.int64)
        overlap[i, i:] = overlap[i:, i] = counts + shared
    sizes = np.add.outer(overlap.diagonal(), overlap.diagonal())
    dice = np.divide(2 * overlap, sizes, out=np.full(sizes.shape, both_empty), where=sizes > 0)
    places = [distinct[mask] for mask in masks]
    return np.asarray(dice[np.ix_(places, places)])


def same_voxels(one: bytes, other: bytes) -> bool:
    """Equal masks may be packed into different bytes, even by one version of the compressor."""
    return one == other or bool(pairwise_dice([one, other], both_empty=1.0)[0, 1] == 1)


def agreement(masks: list[bytes | None]) -> list[float | None]:
    """Each mask's mean Dice with the others."""
    if len(masks) < 2:
        return [None] * len(masks)
    dice = pairwise_dice(masks)
    np.fill_diagonal(dice, 0)
    return list((dice.sum(axis=1) / (len(masks) - 1)).tolist())


def _on_shared_box(masks: list[bytes | None]) -> NDArray[np.uint64]:
    """One row of bits for each mask."""
    parts = {place: packed_rows(mask) for place, mask in enumerate(masks) if mask}
    parts = {place: part for place, part in parts.items() if part[1].any()}
    if not parts:
        return np.zeros((len(masks), 1), np.uint64)
    ends = np.array([[(side.start, side.stop) for side in box] for box, _ in parts.values()])
    corner = ends[:, :, 0].min(axis=0)
    shape = ends[:, :, 1].max(axis=0) - corner
    rows = np.zeros((len(masks), -(-shape.prod() // 8) * 8), np.uint8)
    for (place, (_, content)), box in zip(parts.items(), ends - corner[:, None], strict=True):
        rows[place, : shape.prod()].reshape(shape)[tuple(slice(*side) for side in box)] = content
    return rows.view(np.uint64)
