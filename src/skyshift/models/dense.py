"""What heads that answer at every cell of the pyramid share: layers, layout and losses."""

from collections.abc import Iterable

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits
from torchvision.ops import distance_box_iou_loss

BOX_WEIGHT, EDGE_WEIGHT = 2.0, 1.5
PRIOR_LOGIT = -5.0
SEEN = 0.1
"""A teacher's box is worth learning from this score."""


def branch(channels: int, outputs: int, bias: float, convs: int = 1) -> nn.Sequential:
    last = nn.Conv2d(channels, outputs, 1)
    assert last.bias is not None
    nn.init.constant_(last.bias, bias)
    layers: list[nn.Module] = []
    for _ in range(convs):
        layers += [nn.Conv2d(channels, channels, 3, padding=1), nn.ReLU(inplace=True)]
    return nn.Sequential(*layers, last)


def by_cell(maps: Iterable[Tensor]) -> Tensor:
    """One map (B, C, H, W) a level, as float32 (B, A, C) in the order of `Grid`."""
    return torch.cat([level.permute(0, 2, 3, 1).flatten(1, 2) for level in maps], 1).float()


def loss_divisor(weights: Tensor, images: int) -> Tensor:
    # The floor keeps a batch of nearly pure background from giving a huge step.
    return weights.sum().clamp(min=images)


def box_loss(boxes: Tensor, true: Tensor, weights: Tensor) -> Tensor:
    # IoU alone favours large boxes while their place is unsure; the edge term does not.
    edges = (boxes - true).abs() / (true[:, 2:] - true[:, :2]).clamp(min=4).repeat(1, 2)
    errors = distance_box_iou_loss(boxes, true) + EDGE_WEIGHT * edges.mean(1)
    return BOX_WEIGHT * (errors * weights).sum()


def dense_losses(
    logits: Tensor,
    wanted: Tensor,
    counted: Tensor | None,
    boxes: Tensor,
    true: Tensor,
    weights: Tensor,
) -> dict[str, Tensor]:
    """The first three are of every cell, (B, A, C); the others of the positives alone."""
    total = loss_divisor(weights, len(logits))
    return {
        "class": binary_cross_entropy_with_logits(logits, wanted, counted, reduction="sum") / total,
        "box": box_loss(boxes, true, weights) / total,
    }


def soft_losses(
    logits: Tensor, boxes: Tensor, teacher_logits: Tensor, teacher_boxes: Tensor
) -> dict[str, Tensor]:
    """Learn a teacher's scores at every cell, and its boxes where it sees something."""
    wanted = teacher_logits.sigmoid()
    confidence = wanted.amax(-1)
    seen = confidence > SEEN
    return dense_losses(logits, wanted, None, boxes[seen], teacher_boxes[seen], confidence[seen])
