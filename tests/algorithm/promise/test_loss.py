import math

import pytest
import torch

from clickvar_algorithm.promise.training.loss import edges, segmentation_loss


def test_edges_lie_within_the_axial_plane():
    mask = torch.zeros(1, 3, 9, 9)
    mask[0, 1, 4, 4] = 1
    expected = torch.zeros_like(mask)
    expected[0, 1, 2:7, 2:7] = 1 / 25
    expected[0, 1, 4, 4] = 24 / 25
    torch.testing.assert_close(edges(mask), expected)


def test_the_terms_have_the_papers_weights_and_edges_count_only_with_foreground():
    labels, undecided = torch.zeros(1, 4, 10, 10, dtype=torch.bool), torch.zeros(1, 2, 4, 10, 10)
    ignored = torch.zeros_like(labels)
    loss = segmentation_loss(undecided, labels, ignored).item()
    assert loss == pytest.approx(0.5 + 0.5 * math.log(2))

    labels[0, :2, :5] = True
    dice = 2 * 50 / (200 + 100)
    edge = (edges(torch.full(labels.shape, 0.5)) - edges(labels.float())).square().mean().item()
    expected = 0.5 * (1 - dice) + 0.5 * math.log(2) + 10 * edge
    assert segmentation_loss(undecided, labels, ignored).item() == pytest.approx(expected)
