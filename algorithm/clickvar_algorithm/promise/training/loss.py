"""The paper's loss: Dice, cross-entropy, and the difference of edge maps."""

import torch
from monai.losses.dice import DiceCELoss
from torch import Tensor

EDGE_WEIGHT = 10.0

_region_loss = DiceCELoss(
    include_background=False, to_onehot_y=True, softmax=True, lambda_dice=0.5, lambda_ce=0.5
)


def segmentation_loss(logits: Tensor, labels: Tensor, ignored: Tensor) -> Tensor:
    """`logits` is (batch, class, z, y, x); the others are boolean, without the class axis.

    An ignored voxel counts as rightly predicted background, so it adds no loss and no gradient.
    """
    background = logits.new_tensor([0, -1000]).view(2, 1, 1, 1)
    logits, target = torch.where(ignored[:, None], background, logits).contiguous(), labels.float()
    errors = (edges(logits.softmax(1)[:, 1]) - edges(target)).square().mean((1, 2, 3))
    region: Tensor = _region_loss(logits, target[:, None])
    return region + EDGE_WEIGHT * (errors * labels.any((1, 2, 3))).mean()


def edges(masks: Tensor) -> Tensor:
    """How far each voxel is from the mean of its 5 × 5 neighbours in the axial plane."""
    places = torch.arange(masks.shape[-1], device=masks.device)
    band = ((places[:, None] - places).abs() <= 2) / 5  # quicker than avg_pool2d
    return (masks - band @ masks @ band).abs()
