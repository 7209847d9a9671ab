"""Faster R-CNN, on a feature pyramid or, as ViTDet, on a plain transformer."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, pad
from torchvision.models.detection.faster_rcnn import TwoMLPHead
from torchvision.ops import clip_boxes_to_image

from skyshift.models.assignment import ignored, paired_iou, strongest_claim
from skyshift.models.dense import SEEN, box_loss, loss_divisor, soft_losses
from skyshift.models.fpn import SIZE_MULTIPLE, Fpn
from skyshift.models.interface import Detector, Targets
from skyshift.models.proposals import OBJECT_IOU, AnchorOutputs, Proposer, anchor_losses, moved
from skyshift.models.regions import BINS, Atlas
from skyshift.models.spec import DetectorSpec
from skyshift.models.vit import SimplePyramid

STEP = 0.1
COPIES, JITTER = 3, 0.14
"""Each true box joins the proposals so many times, with its edges moved by up to this share."""
POOLED_ANCHORS = 3.5
"""A level pools boxes up to this many times its anchors' side: 112 px on P2 at scale 8."""


@dataclass(frozen=True)
class TwoStageOutputs:
    first: AnchorOutputs
    atlas: Atlas
    proposals: Tensor
    """(B, N, 4)"""
    logits: Tensor
    """(B, N, C + 1), background last."""
    boxes: Tensor


class FasterRcnn(Detector[TwoStageOutputs]):
    size_multiple = SIZE_MULTIPLE

    def __init__(self, spec: DetectorSpec, classes: int, download: bool = False) -> None:
        super().__init__()
        self.channels, self.classes = spec.channels, classes
        self.most_cells = POOLED_ANCHORS * spec.anchor_scale
        self.body = SimplePyramid(spec, download) if spec.kind == "vitdet" else Fpn(spec, download)
        self.proposer = Proposer(spec)
        self.describe = TwoMLPHead(spec.channels * BINS**2, spec.roi_width)
        self.classify = nn.Linear(spec.roi_width, classes + 1)
        self.locate = nn.Linear(spec.roi_width, 4)

    def stem(self) -> list[nn.Module]:
        return self.body.backbone.stem()

    def levels(self, images: Tensor) -> list[Tensor]:
        return self.body(images)

    def head(self, features: list[Tensor]) -> TwoStageOutputs:
        first, proposals = self.proposer(features)
        atlas = Atlas.of(features, self.proposer.strides)
        return TwoStageOutputs(first, atlas, proposals, *self._refine_each(atlas, proposals))

    def decode(self, raw: TwoStageOutputs) -> tuple[Tensor, Tensor]:
        return raw.boxes, raw.logits.softmax(-1)[..., :-1]

    def loss(self, raw: TwoStageOutputs, targets: Targets) -> dict[str, Tensor]:
        (images, count, _), grid = raw.proposals.shape, raw.first.grid
        rows, columns, stride = grid.levels[0]
        excused = ignored(grid, targets, images, self.classes)
        claim, owner = strongest_claim(
            lambda some: paired_iou(raw.proposals[targets.image[some]], targets.boxes[some, None]),
            targets,
            (images, count),
        )
        positive = claim >= OBJECT_IOU

        # Early on, few proposals are good enough to learn from.
        copied = torch.arange(len(targets.boxes), device=owner.device).repeat(COPIES)
        copies = clip_boxes_to_image(
            _jittered(targets.boxes[copied]), (rows * stride, columns * stride)
        )
        logits, boxes = self._refine(raw.atlas, copies, targets.image[copied])
        logits = torch.cat([raw.logits[positive], logits])
        boxes = torch.cat([raw.boxes[positive], boxes])
        objects = torch.cat([owner[positive], copied])
        weights = targets.weights[objects]
        missed = cross_entropy(logits, targets.classes[objects], reduction="none") * weights

        # Any other proposal is background, or of a class that is ignored at its centre.
        x, y = ((raw.proposals[..., :2] + raw.proposals[..., 2:]) / 2 // stride).long().unbind(-1)
        cells = y.clamp(max=rows - 1) * columns + x.clamp(max=columns - 1)
        allowed = pad(excused.take_along_dim(cells[..., None], 1), (0, 1), value=True)
        alarms = raw.logits.logsumexp(-1) - raw.logits.where(allowed, -torch.inf).logsumexp(-1)
        return _named(
            anchor_losses(raw.first, targets, excused.any(-1)),
            missed.sum() + alarms[~positive].sum(),
            box_loss(boxes, targets.boxes[objects], weights),
            loss_divisor(weights, images),
        )

    def distillation_loss(
        self, raw: TwoStageOutputs, teacher: TwoStageOutputs
    ) -> dict[str, Tensor]:
        # The two second stages can be compared only on the same regions.
        logits, boxes = self._refine_each(raw.atlas, teacher.proposals)
        wanted = teacher.logits.softmax(-1)
        confidence = 1 - wanted[..., -1]
        seen = confidence > SEEN
        return _named(
            soft_losses(
                raw.first.logits, raw.first.boxes, teacher.first.logits, teacher.first.boxes
            ),
            cross_entropy(logits.flatten(0, 1), wanted.flatten(0, 1), reduction="sum"),
            box_loss(boxes[seen], teacher.boxes[seen], confidence[seen]),
            # As in `loss`, where every object comes with its copies.
            loss_divisor((1 + COPIES) * confidence[seen], len(logits)),
        )

    def _refine(self, atlas: Atlas, regions: Tensor, image: Tensor) -> tuple[Tensor, Tensor]:
        described = self.describe(atlas.pool(regions, image, self.most_cells))
        boxes = moved(regions, self.locate(described).float(), STEP)
        return self.classify(described).float(), boxes

    def _refine_each(self, atlas: Atlas, proposals: Tensor) -> tuple[Tensor, Tensor]:
        images, count, _ = proposals.shape
        image = torch.arange(images, device=proposals.device)[:, None].expand(-1, count)
        logits, boxes = self._refine(atlas, proposals.flatten(0, 1), image.flatten())
        return logits.reshape(images, count, -1), boxes.reshape(images, count, 4)


def _jittered(boxes: Tensor) -> Tensor:
    sides = (boxes[:, 2:] - boxes[:, :2]).repeat(1, 2)
    return boxes + sides * torch.empty_like(boxes).uniform_(-JITTER, JITTER)


def _named(
    first: dict[str, Tensor], classes: Tensor, boxes: Tensor, divisor: Tensor
) -> dict[str, Tensor]:
    second = {"class": classes / divisor, "box": boxes / divisor}
    return {f"proposal_{name}": loss for name, loss in first.items()} | second
