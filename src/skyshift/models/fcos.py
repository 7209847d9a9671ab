"""FCOS: each cell near an object's centre gives its distance to the four edges."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits
from torchvision.ops import box_area, generalized_box_iou_loss, sigmoid_focal_loss

from skyshift.models.assignment import Grid, ignored, strongest_claim
from skyshift.models.dense import PRIOR_LOGIT, SEEN, branch, by_cell, loss_divisor, soft_losses
from skyshift.models.fpn import SIZE_MULTIPLE, Fpn, strides_of
from skyshift.models.interface import Detector, Targets
from skyshift.models.spec import DetectorSpec

CENTRE_RADIUS = 1.5
LEVEL_REACH = (4, 8)
"""In cells: a level learns the objects whose furthest edge lies this far off."""
PRIOR_DISTANCE = 2.0


@dataclass(frozen=True)
class FcosOutputs:
    logits: Tensor
    """(B, A, C)"""
    boxes: Tensor
    centreness: Tensor
    """(B, A) logits."""
    grid: Grid


class Fcos(Detector[FcosOutputs]):
    size_multiple = SIZE_MULTIPLE

    def __init__(self, spec: DetectorSpec, classes: int, download: bool = False) -> None:
        super().__init__()
        self.channels, self.strides = spec.channels, strides_of(spec)
        self.body = Fpn(spec, download)
        # No group norm: its statistics are the whole image's, so a tile would differ from a crop.
        self.classify = branch(spec.channels, classes, PRIOR_LOGIT, spec.head_convs)
        self.locate = branch(spec.channels, 5, 0.0, spec.head_convs)

    def stem(self) -> list[nn.Module]:
        return self.body.backbone.stem()

    def levels(self, images: Tensor) -> list[Tensor]:
        return self.body(images)

    def head(self, features: list[Tensor]) -> FcosOutputs:
        grid, located = Grid.of(features, self.strides), by_cell(map(self.locate, features))
        distances = located[..., :4].clamp(max=5).exp() * (PRIOR_DISTANCE * grid.strides)
        corners = [grid.centres - distances[..., :2], grid.centres + distances[..., 2:]]
        logits = by_cell(map(self.classify, features))
        return FcosOutputs(logits, torch.cat(corners, -1), located[..., 4], grid)

    def decode(self, raw: FcosOutputs) -> tuple[Tensor, Tensor]:
        return raw.boxes, raw.logits.sigmoid() * raw.centreness.sigmoid()[..., None]

    def loss(self, raw: FcosOutputs, targets: Targets) -> dict[str, Tensor]:
        images, count, classes = raw.logits.shape
        claim, owner = strongest_claim(
            lambda some: _claims(raw.grid, targets.boxes[some]), targets, (images, count)
        )
        image, cells = claim.nonzero(as_tuple=True)
        objects = owner[image, cells]
        true, weights = targets.boxes[objects], targets.weights[objects]
        positives = image, cells, targets.classes[objects]
        wanted = torch.zeros_like(raw.logits).index_put_(positives, torch.ones_like(weights))
        counted = (~ignored(raw.grid, targets, images, classes)).float()
        counted.index_put_(positives, weights)

        distances = _distances(raw.grid.centres[cells], true).clamp(min=0.5).unflatten(1, (2, 2))
        centreness = (distances.amin(1) / distances.amax(1)).prod(1).sqrt()
        sums = {
            "class": (sigmoid_focal_loss(raw.logits, wanted) * counted).sum(),
            "box": (generalized_box_iou_loss(raw.boxes[image, cells], true) * weights).sum(),
            "centreness": binary_cross_entropy_with_logits(
                raw.centreness[image, cells], centreness, weights, reduction="sum"
            ),
        }
        return {name: value / loss_divisor(weights, images) for name, value in sums.items()}

    def distillation_loss(self, raw: FcosOutputs, teacher: FcosOutputs) -> dict[str, Tensor]:
        confidence = teacher.logits.sigmoid().amax(-1)
        weights = confidence * (confidence > SEEN)
        centreness = binary_cross_entropy_with_logits(
            raw.centreness, teacher.centreness.sigmoid(), weights, reduction="sum"
        )
        losses = soft_losses(raw.logits, raw.boxes, teacher.logits, teacher.boxes)
        return losses | {"centreness": centreness / loss_divisor(weights, len(weights))}


def _distances(points: Tensor, boxes: Tensor) -> Tensor:
    return torch.cat([points - boxes[..., :2], boxes[..., 2:] - points], -1)


def _claims(grid: Grid, boxes: Tensor) -> Tensor:
    """(T, A): above zero at the cells that may learn each object, and higher for a smaller one."""
    strides = grid.strides[:, 0]
    distances = _distances(grid.centres, boxes[:, None])
    off_centre = (distances[..., :2] - distances[..., 2:]).abs().amax(-1) / (2 * strides)
    reach = distances.amax(-1) / strides
    fits = (reach > LEVEL_REACH[0]) | (strides == strides[0])
    fits &= (reach <= LEVEL_REACH[1]) | (strides == strides[-1])
    # An object too thin to hold a cell's centre still has the cell that it lies in.
    near = (distances.amin(-1) > 0) & (off_centre <= CENTRE_RADIUS) | (off_centre <= 0.5)
    allowed = fits & near
    # One whose size lies between two levels may fit neither; it takes its nearest cell.
    nearest = (off_centre + (reach / LEVEL_REACH[1]).log2().abs()).argmin(1, True)
    allowed |= torch.zeros_like(allowed).scatter_(1, nearest, ~allowed.any(1, True))
    return allowed / (1 + box_area(boxes)[:, None])
