"""Mean teachers: the weight average reads the weak view; the student learns the strong one."""

from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torchvision.ops import nms

from skyshift.boxes import Detections
from skyshift.inference.merging import suppress
from skyshift.models.devices import has_fast_bf16
from skyshift.models.interface import Detector
from skyshift.models.predictor import candidates
from skyshift.training.batch import collate, targets_of
from skyshift.training.component import Component, Step
from skyshift.training.crops import Crop
from skyshift.training.sampling import CropSampler

SHORTEST_SIDE = 4


class UnlabelledTarget(Component):
    """Adds the batch of target crops that teachers and discriminators work on."""

    def __init__(self, sampler: CropSampler, count: int, weight: float, ramp: float) -> None:
        super().__init__()
        self.sampler, self.count, self.weight, self.ramp = sampler, count, weight, ramp

    def prepare(self, step: Step) -> None:
        batch = collate(step.draw(self.sampler, self.count), step.device)
        weight = self.weight * (min(1, step.progress / self.ramp) if self.ramp else 1)
        step.batches["target"] = replace(batch, targets=None, weight=weight)


class HardTeacher(Component):
    """Turns the teacher's detections above `threshold` into labels; all else is background."""

    def __init__(self, threshold: float, sift: bool = False) -> None:
        super().__init__()
        self.threshold, self.sift = threshold, sift

    def prepare(self, step: Step) -> None:
        batch = step.batches["target"]
        side = batch.images.shape[-1]
        found = candidates(*step.teacher.decode(_teacher_output(step)), self.threshold, side, side)
        kept = [sifted(part) if self.sift else suppress(part, 0.5) for part in found]
        blank = np.zeros((0, 0, 3), np.uint8)
        batch.targets = targets_of([Crop(blank, k.boxes, k.classes) for k in kept], step.device)
        step.log["pseudo_labels_per_crop"] = len(batch.targets.boxes) / len(kept)


class SoftTeacher(Component):
    """Distils every output of the teacher, with no threshold."""

    def prepare(self, step: Step) -> None:
        self.output = _teacher_output(step)

    def loss(
        self, step: Step, student: Detector, features: dict[str, list[Tensor]]
    ) -> dict[str, Tensor]:
        terms = student.distillation_loss(student.head(features["target"]), self.output)
        return {
            f"target_{name}": step.batches["target"].weight * loss for name, loss in terms.items()
        }


def sifted(found: Detections) -> Detections:
    """Suppression across classes, less the boxes too thin to be objects."""
    rows = nms(*(torch.as_tensor(part).float() for part in (found.boxes, found.scores)), 0.5)
    kept = found[rows.numpy()]
    return kept[(kept.boxes[:, 2:] - kept.boxes[:, :2]).min(1) >= SHORTEST_SIDE]


@torch.no_grad()
def _teacher_output(step: Step) -> Any:
    batch = step.batches["target"]
    with torch.autocast(step.device.type, torch.bfloat16, enabled=has_fast_bf16(step.device)):
        return step.teacher.head(step.teacher.features(batch.images, batch.altitude))
