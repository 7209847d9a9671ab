"""The default detector: one stage, no anchors, a decoupled head shared by all pyramid levels."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from skyshift.models.assignment import Grid, assign, ignored
from skyshift.models.backbone import Backbone
from skyshift.models.dense import PRIOR_LOGIT, branch, by_cell, dense_losses, soft_losses
from skyshift.models.interface import Detector, Targets
from skyshift.models.neck import Pyramid
from skyshift.models.spec import DetectorSpec

PRIOR_SIZE = 3.0
"""A box starts out this many cells wide."""


@dataclass(frozen=True)
class CellOutputs:
    logits: Tensor
    """(B, A, C)"""
    shapes: Tensor
    """(B, A, 4): the centre's offset in cells, and the log of the size."""
    grid: Grid

    def boxes(self) -> Tensor:
        # An offset, unlike distances to the edges, lets a cell describe an object beside it.
        centre = self.grid.centres + self.shapes[..., :2] * self.grid.strides
        half = self.shapes[..., 2:].clamp(max=5).exp() * (PRIOR_SIZE / 2 * self.grid.strides)
        return torch.cat([centre - half, centre + half], -1)


class Yolo(Detector[CellOutputs]):
    def __init__(self, spec: DetectorSpec, classes: int, download: bool = False) -> None:
        super().__init__()
        self.channels = spec.channels
        self.backbone = Backbone(spec, download)
        self.pyramid = Pyramid(self.backbone.channels, self.backbone.strides, spec.channels)
        self.size_multiple = self.pyramid.strides[-1]
        self.classify = branch(spec.channels, classes, PRIOR_LOGIT)
        self.locate = branch(spec.channels, 4, 0.0)

    def stem(self) -> list[nn.Module]:
        return self.backbone.stem()

    def levels(self, images: Tensor) -> list[Tensor]:
        return self.pyramid(self.backbone(images), *images.shape[-2:])

    def head(self, features: list[Tensor]) -> CellOutputs:
        logits, shapes = (by_cell(map(part, features)) for part in (self.classify, self.locate))
        return CellOutputs(logits, shapes, Grid.of(features, self.pyramid.strides))

    def decode(self, raw: CellOutputs) -> tuple[Tensor, Tensor]:
        return raw.boxes(), raw.logits.sigmoid()

    def loss(self, raw: CellOutputs, targets: Targets) -> dict[str, Tensor]:
        boxes = raw.boxes()
        objects, cells, quality = assign(raw.grid, boxes, raw.logits, targets)
        image, weights = targets.image[objects], targets.weights[objects]
        positives = image, cells, targets.classes[objects]
        wanted = torch.zeros_like(raw.logits).index_put_(positives, quality)
        counted = (~ignored(raw.grid, targets, len(boxes), wanted.shape[-1])).float()
        counted.index_put_(positives, weights)
        return dense_losses(
            raw.logits,
            wanted,
            counted,
            boxes[image, cells],
            targets.boxes[objects],
            quality * weights,
        )

    def distillation_loss(self, raw: CellOutputs, teacher: CellOutputs) -> dict[str, Tensor]:
        return soft_losses(raw.logits, raw.boxes(), teacher.logits, teacher.boxes())
