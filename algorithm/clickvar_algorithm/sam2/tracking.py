"""Follows the clicked structure from slice to slice."""

from functools import lru_cache, partial
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from transformers import Sam2VideoInferenceSession, Sam2VideoModel

from clickvar_algorithm.sam2.slices import Slices
from clickvar_contract import Clicks, Volume

CACHE_BYTES = 1 << 30
_EMBEDDING_BYTES_A_PIXEL = 16
_STRUCTURE = 1


class Tracker:
    """One scan. It stands in for the library's cache, which would need every picture at once."""

    def __init__(self, network: Sam2VideoModel, slices: Slices) -> None:
        self._network = network
        self.slices = slices
        kept = CACHE_BYTES // (_EMBEDDING_BYTES_A_PIXEL * slices.side_px**2)
        self.get_vision_features = lru_cache(kept)(partial(_embed, network, slices))

    def segment(self, clicks: Clicks) -> Volume:
        """Start on each slice with a foreground click, and go both ways until a mask is empty."""
        volume = self.slices.volume
        count = volume.grid.shape[0]
        session = Sam2VideoInferenceSession(
            video=torch.empty(count, 0),
            inference_device=self._network.device,
            inference_state_device=self._network.device,
            dtype=torch.float32,
        )
        session.cache = self  # type: ignore[assignment]
        prompts = self._prompts(clicks)
        starts = sorted(index for index, prompt in prompts.items() if prompt["point_labels"].any())
        masks = {index: self._mask(session, index, prompts[index]) for index in starts}
        for step in (1, -1):
            for start in starts:
                index = start
                while masks[index].any() and 0 <= (index := index + step) < count:
                    if index in masks:
                        break
                    masks[index] = self._mask(session, index, reverse=step < 0)
                    if index in prompts:  # background clicks alone correct what was followed
                        masks[index] = self._mask(session, index, prompts[index], step < 0)
        first, last = min(masks, default=0), max(masks, default=0)
        box = volume.cropped(
            (slice(first, last + 1), *map(partial(slice, 0), volume.grid.shape[1:]))
        )
        array = np.zeros(box.grid.shape, bool)
        for index, mask in masks.items():
            array[index - first] = mask
        return Volume(array, box.grid)

    def _prompts(self, clicks: Clicks) -> dict[int, dict[str, torch.Tensor]]:
        indices, pixels = self.slices.place(clicks.points_mm)
        labels = torch.tensor(clicks.is_foreground, dtype=torch.int32)
        on_slice = {index: torch.tensor(indices) == index for index in indices}
        return {
            index: {"point_coords": pixels[on][None, None], "point_labels": labels[on][None, None]}
            for index, on in on_slice.items()
        }

    def _mask(
        self,
        session: Sam2VideoInferenceSession,
        index: int,
        prompt: dict[str, torch.Tensor] | None = None,
        reverse: bool = False,
    ) -> NDArray[np.bool_]:
        if prompt:
            session.add_point_inputs(session.obj_id_to_idx(_STRUCTURE), index, prompt)
            session.obj_with_new_inputs = [_STRUCTURE]
        logits = self._network(session, frame_idx=index, reverse=reverse).pred_masks
        return self.slices.mask(logits[0, 0])


def _embed(network: Sam2VideoModel, slices: Slices, index: int) -> dict[str, Any]:
    """Always one slice a call, so that no digit depends on what else was embedded."""
    found: Any = network.get_image_features(slices.picture(index).to(network.device))
    # Only the coarsest positions are used, and the others are most of the bytes.
    positions = found.fpn_position_encoding[-1:]
    return {"vision_feats": found.fpn_hidden_states, "vision_pos_embeds": positions}
