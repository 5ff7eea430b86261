"""A 3³ convolution with an eighth of the multiplications, by Winograd's minimal filtering.

Along one axis, 4 outputs of a 3-tap kernel draw on 6 inputs. Taken as polynomials, they follow from
6 products at 6 points. So a tile of 4³ outputs costs 6³ products in place of 4³ × 27, and at each
point the sum over channels is one matrix product. The rounding error is about 2e-6 in float32; in
bfloat16 it would swamp the result.
"""

from itertools import product

import torch
from torch import Tensor
from torch.nn import functional

TILE = 4
_TAPS = 3
_SPAN = TILE + _TAPS - 1
_ROW = 8 * TILE  # so that a bar of tiles stays in the cache
_POINTS = (0, 2 / 3, -2 / 3, 3 / 2, -3 / 2)  # and infinity; a third of the error of 0, ±1, ±2


def _at_points(terms: int) -> Tensor:
    """Takes a polynomial's coefficients to its values."""
    finite = torch.vander(torch.tensor(_POINTS, dtype=torch.float64), terms, increasing=True)
    return torch.cat([finite, torch.eye(terms)[-1:]])


def _on_three_axes(matrix: Tensor, values: Tensor) -> Tensor:
    """Apply the matrix to each of the first three axes; the others are flattened."""
    rows, columns = matrix.shape
    for axis in range(3):
        values = matrix.float().contiguous() @ values.reshape(rows**axis, columns, -1)
    return values


def _tiles(bar: Tensor, side: int) -> Tensor:
    """A view with the axes (y, x, z within a tile; x, z of the tile; channel)."""
    return bar.unfold(1, side, TILE).unfold(2, side, TILE).permute(0, 4, 5, 1, 2, 3)


def convolve(grid: Tensor, weight: Tensor) -> Tensor:
    """Zero-padded, of a grid (y, x, z, channel) whose sides are multiples of `TILE`."""
    on_input, on_output = _at_points(_SPAN).inverse().T, _at_points(TILE).T
    outputs, inputs = weight.shape[:2]
    kernels = _on_three_axes(_at_points(_TAPS), weight.permute(2, 3, 4, 1, 0))
    result = grid.new_empty(*grid.shape[:3], outputs)
    height, width = grid.shape[:2]
    for y, x in product(range(0, height, TILE), range(0, width, _ROW)):
        bar = grid[max(y - 1, 0) : y + TILE + 1, max(x - 1, 0) : x + _ROW + 1]
        borders = x == 0, x + _ROW >= width, y == 0, y + TILE >= height
        tiles = _tiles(functional.pad(bar, (0, 0, 1, 1, *map(int, borders))), _SPAN)
        points = _on_three_axes(on_input, tiles).view(_SPAN**3, -1, inputs)
        points = points @ kernels.view(_SPAN**3, inputs, outputs)
        target = _tiles(result[y : y + TILE, x : x + _ROW], TILE)
        target.copy_(_on_three_axes(on_output, points).view(target.shape))
    return result
