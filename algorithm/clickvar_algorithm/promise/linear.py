"""Linear layers. In inference on a CPU, wide ones run as oneDNN's 1 × 1 convolution.

That beats torch's own product, takes its weights ready packed, and does the next elementwise step
while the result is still in registers.
"""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from clickvar_algorithm.promise.layers import suits_onednn

PACKED_FROM = 384
HIDDEN_A_PART = 1024  # an MLP of 3,072 runs a few percent faster in such parts than whole
_ONEDNN = torch.ops.mkldnn
_AS_PRODUCT = [0, 0], [1, 1], [1, 1]  # padding, stride, dilation


def _as_image(rows: Tensor) -> Tensor:
    return rows.reshape(1, 1, -1, rows.shape[-1]).permute(0, 3, 1, 2)


def _as_rows(image: Tensor, like: Tensor) -> Tensor:
    return image.permute(0, 2, 3, 1).reshape(*like.shape[:-1], -1)


def _as_kernel(weight: Tensor) -> Tensor:
    return weight.contiguous().view(-1, 1, 1, weight.shape[-1]).permute(0, 3, 1, 2)


def products(rows: Tensor, weights: Tensor) -> Tensor:
    """(row, group, input) by (group, input, output) gives (row, group, output).

    `bmm` would first copy `rows` to put the groups first.
    """
    operands = _as_image(rows.flatten(1)), _as_kernel(weights)
    return _as_rows(functional.conv_transpose2d(*operands, groups=len(weights)), rows)


def sigmoid_of_products(rows: Tensor, weights: Tensor) -> Tensor:
    """(row, group, input) by (group, output, input) gives (row, group, output).

    The sigmoid takes the sums in float32, before they are rounded.
    """
    operands = _as_image(rows.flatten(1)), _as_kernel(weights), None, *_AS_PRODUCT, len(weights)
    return _as_rows(_ONEDNN._convolution_pointwise(*operands, "sigmoid", [], None), rows)


def _suits_packing(layer: nn.Linear) -> bool:
    return layer.in_features >= PACKED_FROM and suits_onednn(layer.weight)


@dataclass
class Packed:
    """Keeps its weight only in the order in which the kernel reads it.

    That order depends on the number of rows, so the first call sets it.
    """

    weight: Tensor
    bias: Tensor | None

    def __call__(self, rows: Tensor, relu: bool = False) -> Tensor:
        step = "relu" if relu else "none"
        return _as_rows(_ONEDNN._convolution_pointwise(*self._operands(rows), step, [], None), rows)

    def added_to(self, stream: Tensor, rows: Tensor) -> Tensor:
        if stream.dtype != self.weight.dtype:
            return stream.add_(self(rows))
        operands = _as_image(stream), *self._operands(rows)
        image = _ONEDNN._convolution_pointwise_.binary(*operands, "add", None, None, [], None)
        return _as_rows(image, rows)

    def _operands(self, rows: Tensor) -> tuple[object, ...]:
        image = _as_image(rows.to(self.weight.dtype))
        if not self.weight.is_mkldnn:
            kernel = _as_kernel(self.weight)
            self.weight = _ONEDNN._reorder_convolution_weight(kernel, *_AS_PRODUCT, 1, image.shape)
        return image, self.weight, self.bias, *_AS_PRODUCT, 1


class Linear(nn.Linear):
    _packed: Packed | None = None

    def pack(self) -> None:
        if _suits_packing(self):
            self._packed = Packed(self.weight, self.bias)
            del self.weight

    def forward(self, rows: Tensor, relu: bool = False) -> Tensor:
        if self._packed:
            return self._packed(rows, relu)
        product = super().forward(rows)
        return product.relu_() if relu else product

    def added_to(self, stream: Tensor, rows: Tensor) -> Tensor:
        """`stream + self(rows)`. In inference it may overwrite `stream`."""
        return self._packed.added_to(stream, rows) if self._packed else stream + self.forward(rows)


class Mlp(nn.Module):
    def __init__(self, width: int, hidden: int, activation: Callable[[Tensor], Tensor]) -> None:
        super().__init__()
        self.lin1 = nn.Linear(width, hidden)
        self.lin2 = nn.Linear(hidden, width)
        self.activation = activation
        self._parts: list[tuple[Packed, Packed]] = []

    def pack(self) -> None:
        """As a sum of narrower MLPs, in float32. In bfloat16 each term would be cast twice."""
        if _suits_packing(self.lin1):
            hidden = self.lin1.out_features
            size = HIDDEN_A_PART if self.lin1.weight.dtype == torch.float32 else hidden
            for start in range(0, hidden, size):
                part = slice(start, start + size)
                first = Packed(self.lin1.weight[part], self.lin1.bias[part])
                second = Packed(self.lin2.weight[:, part], None if start else self.lin2.bias)
                self._parts.append((first, second))
            del self.lin1, self.lin2

    def forward(self, stream: Tensor, rows: Tensor) -> Tensor:
        """`stream` plus the output for `rows`. It may overwrite `stream`, so they must differ."""
        if not self._parts:
            result: Tensor = stream + self.lin2(self.activation(self.lin1(rows)))
            return result
        for first, second in self._parts:
            stream = second.added_to(stream, self.activation(first(rows)))
        return stream
