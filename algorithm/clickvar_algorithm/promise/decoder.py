"""From the necks' outputs and the window to logits.

The wide convolution that joins the branches is a sum over its inputs, and only the last branch
sees the clicks. `unprompted` computes the rest of the sum, which can be kept for a window.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from clickvar_algorithm.promise.architecture import Architecture
from clickvar_algorithm.promise.layers import (
    Folding,
    channels_first,
    channels_last,
    convolve,
    cubic,
    norm_relu,
    rows_a_piece,
)

_SLAB = 8


class TwoConvolutions(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.conv1 = cubic(inputs, outputs)
        self.conv2 = cubic(outputs, outputs)

    def forward(self, grid: Tensor) -> Tensor:
        grid = norm_relu(convolve(grid, self.conv1.weight))
        return norm_relu(convolve(grid, self.conv2.weight))


def _doubled(grid: Tensor, kernel: Tensor, y_padding: int = 1) -> Tensor:
    padding = y_padding, 1, 1
    return channels_last(
        functional.conv_transpose3d(channels_first(grid), kernel, stride=2, padding=padding)
    )


def _add_doubled(total: Tensor, grid: Tensor, kernel: Tensor) -> None:
    """A large grid goes in slabs, since fresh memory for the whole result is slow to come by."""
    rows, height = grid.flatten(0, 3), grid.shape[1]
    if rows_a_piece(rows) >= len(rows):
        total += _doubled(grid, kernel)
        return
    padded = functional.pad(grid, (0, 0, 0, 0, 0, 0, 1, 1))
    for y in range(0, height, _SLAB):
        total[:, 2 * y : 2 * (y + _SLAB)] += _doubled(padded[:, y : y + _SLAB + 2], kernel, 3)


class Decoder(Folding):
    def __init__(self, size: Architecture) -> None:
        super().__init__()
        branch, width, count = size.branch_width, size.decoder_width, len(size.necks_after)
        self.branches = nn.ModuleList(
            TwoConvolutions(size.neck_width, branch) for _ in range(count)
        )
        self.ups = nn.ModuleList(nn.ConvTranspose3d(branch, branch, 2, 2) for _ in range(count))
        self.features = TwoConvolutions(1, width)
        self.join = cubic(count * branch + width + 1, width)
        self.classify = nn.Conv3d(width, 2, 3, bias=False)
        self._joined_widths = [branch] * count + [width, 1]

    def fold(self) -> tuple[Tensor, ...]:
        """Each `up` and its share of `join`, as one transposed convolution: 8 taps in place of 27.

        The ups' biases become a kernel on a grid of ones, whose zero padding gives the borders.
        """
        *shares, on_features, on_window = self.join.weight.split(self._joined_widths, 1)
        kernels, on_ones = [], torch.zeros_like(on_window)
        for up, share in zip(self.ups, shares, strict=True):
            assert isinstance(up, nn.ConvTranspose3d)
            kernels.append(functional.conv3d(up.weight, share, padding=2))
            on_ones = on_ones + torch.einsum("ocyxz,c->oyxz", share, up.bias)[:, None]
        return tuple(
            kernel.contiguous(memory_format=torch.channels_last_3d)
            for kernel in (on_features, torch.cat([on_window, on_ones], 1), *kernels)
        )

    def unprompted(self, window: Tensor, necks: list[Tensor]) -> Tensor:
        """`necks` are all but the last."""
        on_features, on_window, *on_branches = self.folded()
        halved = channels_last(functional.avg_pool3d(window[:, None], 2))
        total = convolve(self.features(halved), on_features)
        total += convolve(functional.pad(halved, (0, 1), value=1.0), on_window)
        for number, neck in enumerate(necks):
            _add_doubled(total, self.branches[number](neck), on_branches[number])
        return total

    def forward(self, unprompted: Tensor, prompted: Tensor) -> Tensor:
        """Logits with the axes (batch, class, y, x, z), in float32."""
        total = _doubled(self.branches[-1](prompted), self.folded()[-1]).add_(unprompted)
        logits = channels_first(convolve(norm_relu(total), self.classify.weight))
        return functional.interpolate(
            logits.float().contiguous(), scale_factor=2, mode="trilinear", align_corners=True
        )
