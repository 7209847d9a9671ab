"""Faster R-CNN's first stage: anchors, their scores, and the proposals that come of them."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn.functional import max_pool2d
from torchvision.models.detection.rpn import RPNHead
from torchvision.ops import clip_boxes_to_image

from skyshift.models.assignment import Grid, paired_iou, strongest_claim
from skyshift.models.dense import PRIOR_LOGIT, by_cell, dense_losses
from skyshift.models.fpn import strides_of
from skyshift.models.interface import Targets
from skyshift.models.spec import DetectorSpec

OBJECT_IOU, BACKGROUND_IOU = 0.5, 0.3
LEAST_ANCHORS = 4
"""Of each object, however little they overlap it."""
STEP = 0.25


def moved(boxes: Tensor, deltas: Tensor, step: float) -> Tensor:
    """`boxes` with their centres shifted and their sides scaled, in proportion to their size."""
    size = boxes[..., 2:] - boxes[..., :2]
    centre = boxes[..., :2] + size * (0.5 + step * deltas[..., :2])
    half = size / 2 * (2 * step * deltas[..., 2:]).clamp(max=4).exp()
    return torch.cat([centre - half, centre + half], -1)


@dataclass(frozen=True)
class AnchorOutputs:
    logits: Tensor
    """(B, A × ratios, 1)"""
    boxes: Tensor
    anchors: Tensor
    grid: Grid


class Proposer(nn.Module):
    reach: Tensor

    def __init__(self, spec: DetectorSpec) -> None:
        super().__init__()
        self.strides, self.density = strides_of(spec), spec.proposals
        root = torch.tensor(spec.anchor_ratios).sqrt()
        corners = torch.stack([-1 / root, -root, 1 / root, root], 1)
        self.register_buffer("reach", corners * spec.anchor_scale / 2, persistent=False)
        self.head = RPNHead(spec.channels, len(root))
        nn.init.constant_(self.head.cls_logits.bias, PRIOR_LOGIT)

    def forward(self, features: list[Tensor]) -> tuple[AnchorOutputs, Tensor]:
        """The outputs at every anchor, and the best of their boxes (B, N, 4), with no gradient."""
        grid, (scores, deltas) = Grid.of(features, self.strides), self.head(features)
        centres = grid.centres.repeat(1, 2)[:, None]
        anchors = (centres + self.reach * grid.strides[:, None]).flatten(0, 1)
        boxes = moved(anchors, by_cell(deltas).reshape(features[0].shape[0], -1, 4), STEP)
        logits = by_cell(scores).flatten(1)

        # Local peaks go first. That does the work of non-maximum suppression at a fixed shape,
        # which every runtime can take, and in time that grows only as the area does.
        peaks = by_cell(s >= max_pool2d(s.detach().amax(1, True), 3, 1, 1) for s in scores)
        rows, columns, stride = grid.levels[0]
        count = rows * columns * self.density // (128 // stride) ** 2
        best = (logits.detach() + 100 * (peaks.flatten(1) - 1)).topk(count).indices
        chosen = boxes.detach().gather(1, best[..., None].expand(-1, -1, 4)).nan_to_num()
        return (
            AnchorOutputs(logits[..., None], boxes, anchors, grid),
            clip_boxes_to_image(chosen, (rows * stride, columns * stride)),
        )


def anchor_losses(raw: AnchorOutputs, targets: Targets, excused: Tensor) -> dict[str, Tensor]:
    """`excused` (B, A) marks the cells that must not be taught as background."""
    images, count, _ = raw.logits.shape
    claim, owner = strongest_claim(
        lambda some: _claims(raw.anchors, targets.boxes[some]), targets, (images, count)
    )
    positive = claim >= OBJECT_IOU
    true, weights = targets.boxes[owner[positive]], targets.weights[owner[positive]]
    excused = excused.repeat_interleave(count // excused.shape[1], 1)
    counted = ((claim < BACKGROUND_IOU) & ~excused).float().masked_scatter_(positive, weights)
    return dense_losses(
        raw.logits[..., 0], positive.float(), counted, raw.boxes[positive], true, weights
    )


def _claims(anchors: Tensor, boxes: Tensor) -> Tensor:
    """(T, anchors): the overlap, plus one at each object's best few."""
    overlap = paired_iou(anchors, boxes[:, None])
    # A small object overlaps all the anchors around it alike, so distance breaks the tie.
    offset = anchors - boxes[:, None]
    apart = (offset[..., :2] + offset[..., 2:]).norm(dim=-1)
    own = (overlap / (1 + 1e-2 * apart)).topk(LEAST_ANCHORS).indices
    return overlap.scatter_add(1, own, torch.ones_like(own, dtype=overlap.dtype))
