"""SAM's image encoder, adapted to 3D."""

from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.utils.checkpoint import checkpoint

from clickvar_algorithm.promise.architecture import TOKEN_VOXELS, Architecture
from clickvar_algorithm.promise.attention import Attention, tiling
from clickvar_algorithm.promise.layers import Folding, convolve, cubic, in_pieces, rows_a_piece
from clickvar_algorithm.promise.linear import Linear, Mlp

PATCH = 16
REACH = TOKEN_VOXELS + 2  # the voxels on one axis that a patch of the upsampled window draws on
NORM_EPS = 1e-6
GROUP = 16


class Stem(Folding):
    """Upsampling, patch embedding and slice embedding, which are linear, as one convolution."""

    def __init__(self, size: Architecture) -> None:
        super().__init__()
        self.patch_embed = nn.Conv2d(3, size.width, PATCH)
        self.slice_embed = nn.Conv3d(size.width, size.width, (1, 1, PATCH), groups=size.width)
        self.pos_embed = nn.Parameter(torch.zeros(1, 2 * size.tokens, 2 * size.tokens, size.width))
        self.depth_embed = nn.Parameter(torch.ones(1, size.tokens, size.width))

    def fold(self) -> tuple[Tensor, ...]:
        assert self.patch_embed.bias is not None and self.slice_embed.bias is not None
        factor = PATCH // TOKEN_VOXELS
        voxels = torch.eye(REACH, device=self.pos_embed.device)[None]
        up = functional.interpolate(voxels, scale_factor=factor, mode="linear")[
            0, :, factor:-factor
        ]
        along_z = self.slice_embed.weight.flatten(1)
        in_plane = up @ self.patch_embed.weight.sum(1) @ up.T
        kernel = in_plane[..., None] * (along_z @ up.T)[:, None, None]
        bias = self.patch_embed.bias * along_z.sum(1) + self.slice_embed.bias
        plane = self.pos_embed[0].unflatten(1, (-1, 2)).unflatten(0, (-1, 2)).mean((1, 3))
        return kernel.flatten(1), plane[:, :, None] + bias, self.depth_embed[0]

    def keep(self, device: torch.device, dtype: torch.dtype) -> None:
        super().keep(device, torch.float32)

    def forward(self, window: Tensor) -> Tensor:
        kernel, plane, depth = self.folded()
        patches = functional.pad(window[:, None], [1] * 6, mode="replicate")[:, 0]
        for axis in 1, 2, 3:
            patches = patches.unfold(axis, REACH, TOKEN_VOXELS)
        with torch.autocast(window.device.type, enabled=False):
            return functional.linear(patches.flatten(4), kernel).add_(plane).add_(depth)


class Adapter(Folding):
    """In two halves, since only the first needs the whole grid at once."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.linear1 = Linear(width, width // 2)
        self.conv = nn.Conv3d(width // 2, width // 2, 3, groups=width // 2)
        self.linear2 = Linear(width // 2, width)

    def fold(self) -> tuple[Tensor, ...]:
        return (self._kernel(self.conv.weight.device),)

    def keep(self, device: torch.device, dtype: torch.dtype) -> None:
        self._kept = (self._kernel(device).to(device, dtype),)

    def _kernel(self, device: torch.device) -> Tensor:
        """On a GPU, diagonal groups of 16 channels run 15 times as fast as a depthwise kernel."""
        kernel = self.conv.weight
        if device.type == "cuda" and len(kernel) % GROUP == 0:
            diagonal = torch.eye(GROUP, device=kernel.device).repeat(len(kernel) // GROUP, 1)
            kernel = kernel * diagonal[:, :, None, None, None]
        return kernel.contiguous(memory_format=torch.channels_last_3d)

    def down(self, grid: Tensor) -> Tensor:
        hidden = in_pieces(partial(self.linear1, relu=True), grid)
        (kernel,) = self.folded()
        hidden = convolve(hidden, kernel, self.conv.bias, len(kernel) // kernel.shape[1])
        return hidden.flatten(0, 3).relu_()

    def up(self, hidden: Tensor) -> Tensor:
        return self.linear2.forward(hidden, relu=True)


class Block(nn.Module):
    """The stream doubles in each block, so it stays in float32 at any precision."""

    def __init__(self, size: Architecture, number: int) -> None:
        super().__init__()
        self.shifted = number % 2 == 0
        self.adapter = Adapter(size.width)
        self.norm1 = nn.LayerNorm(size.width, NORM_EPS)
        self.attn = Attention(size, size.position_rows[number])
        self.norm2 = nn.LayerNorm(size.width, NORM_EPS)
        self.mlp = Mlp(size.width, size.mlp_width, torch.ops.aten.gelu_)
        self.adapter_back = Adapter(size.width)

    def forward(self, grid: Tensor) -> Tensor:
        """Overwrites `grid`, unless gradients are recorded."""
        tiles = tiling(len(grid), grid.shape[1], self.attn.tile, self.shifted, grid.device)
        stream = grid.flatten(0, 3)
        mixed = torch.empty_like(stream) if torch.is_grad_enabled() else stream
        hidden = self.adapter.down(grid)
        size = rows_a_piece(stream, self.attn.tile**3)
        for start in range(0, len(stream), size):
            piece = slice(start, start + size)
            rows = tiles.rows[piece]
            tokens = stream.index_select(0, rows).add_(
                self.adapter.up(hidden.index_select(0, rows))
            )
            tokens = self.attn(tokens, self.norm1(tokens), tiles, piece)
            mixed.index_copy_(0, rows, self.mlp(tokens, self.norm2(tokens)))

        hidden = self.adapter_back.down(mixed.view(grid.shape))
        if torch.is_grad_enabled():
            return self.adapter_back.up(hidden).add(mixed, alpha=2).view(grid.shape)
        for tokens, part in zip(mixed.split(size), hidden.split(size), strict=True):
            torch.add(self.adapter_back.up(part), tokens, alpha=2, out=tokens)
        return mixed.view(grid.shape)


class Neck(nn.Module):
    def __init__(self, size: Architecture) -> None:
        super().__init__()
        self.conv1 = nn.Conv3d(size.width, size.neck_width, 1, bias=False)
        self.norm1 = nn.LayerNorm(size.neck_width, NORM_EPS)
        self.conv2 = cubic(size.neck_width, size.neck_width)
        self.norm2 = nn.LayerNorm(size.neck_width, NORM_EPS)

    def forward(self, grid: Tensor) -> Tensor:
        grid = self.norm1(
            in_pieces(partial(functional.linear, weight=self.conv1.weight.flatten(1)), grid)
        )
        result: Tensor = self.norm2(convolve(grid, self.conv2.weight))
        return result


class Encoder(nn.Module):
    def __init__(self, size: Architecture) -> None:
        super().__init__()
        self.necks_after = size.necks_after
        self.checkpointing = False
        self.stem = Stem(size)
        self.blocks = nn.ModuleList(Block(size, n) for n in range(len(size.position_rows)))
        self.necks = nn.ModuleList(Neck(size) for _ in size.necks_after)

    def forward(self, window: Tensor) -> list[Tensor]:
        """The necks' outputs for windows with the axes (batch, y, x, z)."""
        grid = self.stem(window)
        outputs: list[Tensor] = []
        for number, block in enumerate(self.blocks):
            grid = (
                checkpoint(block, grid, use_reentrant=False) if self.checkpointing else block(grid)
            )
            if number in self.necks_after:
                outputs.append(self.necks[len(outputs)](grid))
        return outputs
