"""Operations on token grids, which have the axes (batch, y, x, z, channel) throughout."""

from abc import ABC, abstractmethod
from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional

from clickvar_algorithm.promise import winograd
from clickvar_algorithm.promise.hardware import fastest_precision

# So many values of the stream, and a few times as many of the layers between, fit a CPU's cache.
PIECE_VALUES = 2048 * 768
WINOGRAD_FROM = 128  # with fewer channels, its transforms cost more than it saves

_INSTANCE_EPS = 1e-5


def channels_first(grid: Tensor) -> Tensor:
    return grid.permute(0, 4, 1, 2, 3)


def channels_last(grid: Tensor) -> Tensor:
    return grid.permute(0, 2, 3, 4, 1)


def suits_onednn(values: Tensor) -> bool:
    """Whether these are on a CPU for which oneDNN has kernels in their precision."""
    return (
        values.is_cpu
        and torch.backends.mkldnn.is_available()
        and (values.dtype == torch.float32 or fastest_precision(values.device) == "bfloat16")
    )


def _in_float32_on_onednn(grid: Tensor) -> bool:
    return suits_onednn(grid) and not torch.is_autocast_enabled("cpu")


def _suits_winograd(grid: Tensor, weight: Tensor) -> bool:
    return (
        _in_float32_on_onednn(grid)
        and not torch.is_grad_enabled()
        and len(grid) == 1
        and min(weight.shape[:2]) >= WINOGRAD_FROM
        and not any(side % winograd.TILE for side in grid.shape[1:4])
    )


def convolve(grid: Tensor, weight: Tensor, bias: Tensor | None = None, groups: int = 1) -> Tensor:
    """A zero-padded 3³ convolution."""
    if _suits_winograd(grid, weight) and bias is None and groups == 1:
        return winograd.convolve(grid[0], weight)[None]
    ones = [1, 1, 1]
    grid = channels_first(grid)
    if _in_float32_on_onednn(grid):
        # On small grids `conv3d` passes over oneDNN for a kernel that is ten times slower.
        return channels_last(torch.mkldnn_convolution(grid, weight, bias, ones, ones, ones, groups))
    return channels_last(functional.conv3d(grid, weight, bias, ones, ones, ones, groups))


def norm_relu(grid: Tensor) -> Tensor:
    """Instance norm, then ReLU. It may overwrite `grid`, unless gradients are recorded."""
    if len(grid) > 1:
        return channels_last(functional.group_norm(channels_first(grid), grid.shape[4])).relu()
    rows = grid.flatten(0, 3)
    if not rows.is_cpu or torch.is_grad_enabled():
        # For a batch of one it is a batch norm, which keeps the memory layout and the precision.
        return functional.batch_norm(rows, None, None, training=True).relu_().view(grid.shape)
    # The CPU kernel's own running sums are off by 1e-4 over a window; `sum` adds pairwise.
    pieces = rows.split(rows_a_piece(rows))
    mean = torch.stack([piece.float().sum(0) for piece in pieces]).sum(0) / len(rows)
    squares = torch.stack([(piece - mean).square_().sum(0) for piece in pieces]).sum(0)
    scale = (squares / len(rows) + _INSTANCE_EPS).rsqrt()
    for piece in pieces:
        torch.addcmul(-mean * scale, piece, scale, out=piece).relu_()
    return rows.view(grid.shape)


def rows_a_piece(rows: Tensor, multiple: int = 1) -> int:
    """How many of these tokens to work on at once. Pieces pay only in inference on a CPU."""
    if not rows.is_cpu or torch.is_grad_enabled():
        return len(rows)
    return max(PIECE_VALUES // rows.shape[1] // multiple, 1) * multiple


def in_pieces(layer: Callable[[Tensor], Tensor], grid: Tensor) -> Tensor:
    """A layer that takes each token alone. In pieces, its input is cast within the cache."""
    rows = grid.flatten(0, 3)
    outputs = [layer(piece) for piece in rows.split(rows_a_piece(rows))]
    return (torch.cat(outputs) if len(outputs) > 1 else outputs[0]).view(*grid.shape[:4], -1)


def cubic(inputs: int, outputs: int) -> nn.Conv3d:
    """Holds the weight of a 3³ convolution without bias."""
    return nn.Conv3d(inputs, outputs, 3, bias=False)


class Folding(nn.Module, ABC):
    """A layer that runs on tensors derived from its parameters.

    Training derives them at each step, so that gradients flow. Inference keeps them.
    """

    _kept: tuple[Tensor, ...] = ()

    @abstractmethod
    def fold(self) -> tuple[Tensor, ...]: ...

    def folded(self) -> tuple[Tensor, ...]:
        if self._kept:
            return self._kept
        with torch.autocast(next(self.parameters()).device.type, enabled=False):
            return self.fold()

    def keep(self, device: torch.device, dtype: torch.dtype) -> None:
        self._kept = tuple(tensor.to(device, dtype) for tensor in self.fold())
