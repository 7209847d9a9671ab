"""Turning a teacher's detections into labels, and feeding them to the student."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from skyshift.adaptation.pasting import paste
from skyshift.adaptation.presence import steer
from skyshift.boxes import Detections, holding, longer_sides
from skyshift.data.dataset import ANY_CLASS, Sample
from skyshift.training.component import Step
from skyshift.training.crops import Crop
from skyshift.training.sampling import CropSampler, Spot
from skyshift.training.supervised import Supervised

PASTED_SHARE, MOST_PASTED = 0.7, 4


def pseudo_label(
    samples: Sequence[Sample],
    found: Sequence[Detections],
    sure: float,
    doubtful: float,
    longest: float = np.inf,
) -> list[Sample]:
    """Scores from `sure` become objects; those from `doubtful` are taught as nothing at all.

    Nor is an object with a side over `longest`.
    """
    labelled = []
    for sample, detections in zip(samples, found, strict=True):
        detections, unexplained = steer(sample, detections, sure)
        taught = (detections.scores >= sure) & (longer_sides(detections.boxes) <= longest)
        objects, unsure = detections[taught], detections[~taught & (detections.scores >= doubtful)]
        labelled.append(
            replace(
                sample,
                labelled=True,
                boxes=objects.boxes,
                classes=objects.classes,
                ignore=np.concatenate([unsure.boxes, unexplained]),
                ignore_classes=np.append(unsure.classes, np.full(len(unexplained), ANY_CLASS)),
            )
        )
    return labelled


class PseudoLabelled(Supervised):
    """Pseudo-labelled target crops, with objects from `donors` pasted on their free ground."""

    def __init__(
        self, sampler: CropSampler, count: int, weight: float, donors: CropSampler | None
    ) -> None:
        super().__init__("target", sampler, count, weight)
        self.revisit *= any(len(sample.vacant) for sample in sampler.samples)
        self.donors = donors

    def is_background(self, spot: Spot) -> bool:
        # Elsewhere, what looks like a false alarm may be an object that the teacher missed.
        return bool(holding(self.sampler.samples[spot[0]].vacant, np.array([spot[1:]])).any())

    def draw(self, step: Step) -> list[Crop]:
        crops = super().draw(step)
        if self.donors is None:
            return crops
        donors = step.draw(self.donors, -(-len(crops) // 3))
        return [
            paste(crop, donors[i % len(donors)], MOST_PASTED, step.rng)
            if step.rng.random() < PASTED_SHARE
            else crop
            for i, crop in enumerate(crops)
        ]
