"""Operations on token grids, which have the axes (batch, y, x, z, channel) throughout."""

from abc import ABC, abstractmethod
from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional

from clickvar_algorithm.promise import winograd

# So many values of the stream, and a few times as many of the layers between, fit a CPU's cache.
PIECE_VALUES = 2048 * 768
# With fewer channels, these methods cost more than they save.
PACKED_FROM = 384
WINOGRAD_FROM = 128

_INSTANCE_EPS = 1e-5
_ONEDNN = torch.ops.mkldnn


def channels_first(grid: Tensor) -> Tensor:
    return grid.permute(0, 4, 1, 2, 3)


def channels_last(grid: Tensor) -> Tensor:
    return grid.permute(0, 2, 3, 4, 1)


def _suits_onednn(values: Tensor) -> bool:
    """Whether this is float32 work on a CPU. In bfloat16, torch picks oneDNN by itself."""
    return (
        values.is_cpu
        and not torch.is_autocast_enabled("cpu")
        and torch.backends.mkldnn.is_available()
    )


def _suits_winograd(grid: Tensor, weight: Tensor) -> bool:
    return (
        _suits_onednn(grid)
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
    if _suits_onednn(grid):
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


def in_pieces(step: Callable[[slice], Tensor], rows: Tensor, out: Tensor | None = None) -> Tensor:
    """The results of `step` on slices that cover `rows`, joined. `out` may be reused for them."""
    size = rows_a_piece(rows)
    first = step(slice(0, size))
    if size >= len(rows):
        return first
    joined = first.new_empty(len(rows), first.shape[1]) if out is None else out
    joined[:size] = first
    for start in range(size, len(rows), size):
        joined[start : start + size] = step(slice(start, start + size))
    return joined


def cubic(inputs: int, outputs: int) -> nn.Conv3d:
    """Holds the weight of a 3³ convolution without bias."""
    return nn.Conv3d(inputs, outputs, 3, bias=False)


class Linear(nn.Linear):
    """Once packed, it runs as oneDNN's 1 × 1 convolution, which beats MKL's product."""

    _AS_PRODUCT = [0, 0], [1, 1], [1, 1], 1  # padding, stride, dilation, groups
    _packed: Tensor | None = None

    def pack(self) -> None:
        """Where that pays, keep the weight only in the order in which the kernel reads it."""
        wide = self.in_features >= PACKED_FROM
        if wide and _suits_onednn(self.weight) and self.weight.dtype == torch.float32:
            kernel = self.weight[:, None, None].permute(0, 3, 1, 2)
            piece = 1, self.in_features, 1, 2048
            self._packed = _ONEDNN._reorder_convolution_weight(kernel, *self._AS_PRODUCT, piece)
            del self.weight

    def forward(self, rows: Tensor) -> Tensor:
        if self._packed is None:
            return super().forward(rows)
        image = rows.reshape(1, 1, -1, self.in_features).permute(0, 3, 1, 2)
        product: Tensor = _ONEDNN._convolution_pointwise(
            image, self._packed, self.bias, *self._AS_PRODUCT, "none", [], ""
        )
        return product.permute(0, 2, 3, 1).reshape(*rows.shape[:-1], -1)


class Mlp(nn.Module):
    def __init__(self, width: int, hidden: int, activation: Callable[[Tensor], Tensor]) -> None:
        super().__init__()
        self.lin1 = Linear(width, hidden)
        self.lin2 = Linear(hidden, width)
        self.activation = activation

    def forward(self, rows: Tensor) -> Tensor:
        result: Tensor = self.lin2(self.activation(self.lin1(rows)))
        return result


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
