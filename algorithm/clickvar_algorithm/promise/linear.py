"""Linear layers. In float32 inference on a CPU, wide ones run as oneDNN's 1 × 1 convolution.

That beats MKL's product, takes its weights ready packed, and does the next elementwise step while
the result is still in registers.
"""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from clickvar_algorithm.promise.layers import PIECE_VALUES, suits_onednn

PACKED_FROM = 384
_ONEDNN = torch.ops.mkldnn
_AS_PRODUCT = [0, 0], [1, 1], [1, 1], 1  # padding, stride, dilation, groups


def _as_image(rows: Tensor) -> Tensor:
    return rows.reshape(1, 1, -1, rows.shape[-1]).permute(0, 3, 1, 2)


def _as_rows(image: Tensor, like: Tensor) -> Tensor:
    return image.permute(0, 2, 3, 1).reshape(*like.shape[:-1], -1)


class Linear(nn.Linear):
    _packed: Tensor | None = None

    def pack(self) -> None:
        """Where that pays, keep the weight only in the order in which the kernel reads it."""
        wide = self.in_features >= PACKED_FROM
        if wide and suits_onednn(self.weight) and self.weight.dtype == torch.float32:
            kernel = self.weight[:, None, None].permute(0, 3, 1, 2)
            piece = 1, self.in_features, 1, PIECE_VALUES // self.in_features
            self._packed = _ONEDNN._reorder_convolution_weight(kernel, *_AS_PRODUCT, piece)
            del self.weight

    def forward(self, rows: Tensor, relu: bool = False) -> Tensor:
        if self._packed is None:
            product = super().forward(rows)
            return product.relu_() if relu else product
        operands = _as_image(rows), self._packed, self.bias, *_AS_PRODUCT
        image = _ONEDNN._convolution_pointwise(*operands, "relu" if relu else "none", [], None)
        return _as_rows(image, rows)

    def added_to(self, stream: Tensor, rows: Tensor) -> Tensor:
        """`stream + self(rows)`. In inference it may overwrite `stream`."""
        if self._packed is None:
            return stream + self.forward(rows)
        operands = _as_image(stream), _as_image(rows), self._packed, self.bias, *_AS_PRODUCT
        image = _ONEDNN._convolution_pointwise_.binary(*operands, "add", None, None, [], None)
        return _as_rows(image, rows)


class Mlp(nn.Module):
    def __init__(self, width: int, hidden: int, activation: Callable[[Tensor], Tensor]) -> None:
        super().__init__()
        self.lin1 = Linear(width, hidden)
        self.lin2 = Linear(hidden, width)
        self.activation = activation

    def forward(self, stream: Tensor, rows: Tensor) -> Tensor:
        """Its output for `rows`, added to `stream`."""
        return self.lin2.added_to(stream, self.activation(self.lin1(rows)))
