import pytest
import torch
from torch.nn import functional

from clickvar_algorithm.promise import winograd


@pytest.mark.parametrize("sides", [(4, 4, 4), (8, 12, 4), (4, 32, 8), (12, 36, 4), (8, 64, 16)])
def test_it_equals_the_direct_convolution(sides):
    torch.manual_seed(0)
    grid, weight = torch.randn(*sides, 5), torch.randn(3, 5, 3, 3, 3)
    expected = functional.conv3d(grid.movedim(3, 0).double(), weight.double(), padding=1)
    error = winograd.convolve(grid, weight) - expected.movedim(0, 3)
    assert error.abs().max() < 3e-5 * expected.std()
