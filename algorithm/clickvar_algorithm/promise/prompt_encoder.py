"""Mixes the clicks into the last neck's output."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from clickvar_algorithm.promise.architecture import Architecture
from clickvar_algorithm.promise.layers import channels_first
from clickvar_algorithm.promise.linear import Mlp

LAYERS = 2
GLOBAL_QUERIES = 10


class PlainAttention(nn.Module):
    def __init__(self, width: int, inner_width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.q_proj = nn.Linear(width, inner_width)
        self.k_proj = nn.Linear(width, inner_width)
        self.v_proj = nn.Linear(width, inner_width)
        self.out_proj = nn.Linear(inner_width, width)

    def forward(self, asking: Tensor, asked: Tensor) -> Tensor:
        query, key, value = (
            tokens.unflatten(2, (self.heads, -1)).transpose(1, 2)
            for tokens in (self.q_proj(asking), self.k_proj(asked), self.v_proj(asked))
        )
        mixed = functional.scaled_dot_product_attention(query, key, value)
        result: Tensor = self.out_proj(mixed.transpose(1, 2).flatten(2))
        return result


class PromptLayer(nn.Module):
    def __init__(self, size: Architecture) -> None:
        super().__init__()
        width = size.neck_width
        self.global_query = nn.Parameter(torch.empty(1, GLOBAL_QUERIES, width).uniform_(-0.2, 0.2))
        self.self_attn = PlainAttention(width, width, size.prompt_heads)
        self.norm1 = nn.LayerNorm(width)
        self.norm2 = nn.LayerNorm(width)
        self.mlp = Mlp(width, size.prompt_mlp_width, torch.relu)
        self.norm3 = nn.LayerNorm(width)
        self.cross_attn_image_to_token = PlainAttention(width, width // 2, size.prompt_heads)
        self.norm4 = nn.LayerNorm(width)

    def forward(self, image: Tensor, points: Tensor) -> tuple[Tensor, Tensor]:
        tokens = torch.cat([self.global_query.expand(len(points), -1, -1), points], 1)
        tokens = self.norm2(tokens + self.norm1(self.self_attn(tokens, tokens)))
        summary, points = tokens[:, :GLOBAL_QUERIES], tokens[:, GLOBAL_QUERIES:]
        summary = self.norm3(self.mlp(summary.clone(), summary))
        return self.norm4(image + self.cross_attn_image_to_token(image, summary)), points


class PromptEncoder(nn.Module):
    def __init__(self, size: Architecture) -> None:
        super().__init__()
        self.window = size.window
        self.layers = nn.ModuleList(PromptLayer(size) for _ in range(LAYERS))

    def forward(self, grid: Tensor, places: Tensor) -> Tensor:
        """`places` is (batch, click, 3): each click's (z, y, x) in voxels of the window."""
        z, y, x = ((places + 0.5) * (2 / self.window) - 1).unbind(2)
        where = torch.stack([z, x, y], 2)[:, None, None]  # the grid's axes, last first
        points = functional.grid_sample(channels_first(grid), where, align_corners=False)
        image, points = grid.flatten(1, 3), points.flatten(2).mT
        for layer in self.layers:
            image, points = layer(image, points)
        return image.view(grid.shape)
