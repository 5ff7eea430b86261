"""The ProMISe network, for inference and training alike."""

from typing import NamedTuple, Self

import torch
from torch import Tensor, nn

from clickvar_algorithm.promise.architecture import Architecture
from clickvar_algorithm.promise.decoder import Decoder
from clickvar_algorithm.promise.encoder import Encoder
from clickvar_algorithm.promise.layers import Folding
from clickvar_algorithm.promise.linear import Linear, Mlp
from clickvar_algorithm.promise.prompt_encoder import PromptEncoder


class Encoding(NamedTuple):
    """All that is known of a window before the clicks."""

    last_neck: Tensor
    unprompted: Tensor


class Network(nn.Module):
    """Windows are (batch, z, y, x), clicks (batch, click, zyx), logits (batch, class, z, y, x).

    For bfloat16, call it under `torch.autocast`.
    """

    def __init__(self, size: Architecture) -> None:
        super().__init__()
        self.size = size
        self.encoder = Encoder(size)
        self.prompt_encoder = PromptEncoder(size)
        self.decoder = Decoder(size)

    def encode(self, window: Tensor) -> Encoding:
        window = window.permute(0, 2, 3, 1).contiguous()
        *plain, last = self.encoder(window)
        return Encoding(last, self.decoder.unprompted(window, plain))

    def decode(self, encoding: Encoding, places: Tensor) -> Tensor:
        prompted = self.prompt_encoder(encoding.last_neck, places)
        logits: Tensor = self.decoder(encoding.unprompted, prompted)
        return logits.permute(0, 1, 4, 2, 3)

    def forward(self, window: Tensor, places: Tensor) -> Tensor:
        return self.decode(self.encode(window), places)

    def for_inference(self, device: torch.device, dtype: torch.dtype) -> Self:
        """Fold the weights once, in float32, and store those of the products in `dtype`."""
        self.requires_grad_(False)
        for module in self.modules():
            if isinstance(module, Folding):
                module.keep(device, dtype)
        for module in self.modules():
            if isinstance(module, nn.Linear | nn.Conv3d):
                module.to(device, dtype).to(memory_format=torch.channels_last_3d)
        for module in list(self.modules()):
            if isinstance(module, Linear | Mlp):
                module.pack()
        return self.to(device)
