"""Turning a teacher's detections into labels, and feeding them to the student."""

from collections.abc import Sequence

from skyshift.adaptation.pasting import paste
from skyshift.boxes import Detections
from skyshift.data.dataset import Sample
from skyshift.training.component import Step
from skyshift.training.crops import Crop
from skyshift.training.sampling import CropSampler
from skyshift.training.supervised import Supervised

PASTED_SHARE, MOST_PASTED = 0.7, 4


def pseudo_label(
    samples: Sequence[Sample], found: Sequence[Detections], sure: float, doubtful: float
) -> list[Sample]:
    """Scores from `sure` become objects; those from `doubtful` are taught as nothing at all."""
    labelled = []
    for sample, detections in zip(samples, found, strict=True):
        objects = detections[detections.scores >= sure]
        unsure = detections[(detections.scores < sure) & (detections.scores >= doubtful)]
        labelled.append(
            Sample(
                sample.name,
                sample.image,
                True,
                objects.boxes,
                objects.classes,
                unsure.boxes,
                unsure.classes,
            )
        )
    return labelled


class PseudoLabelled(Supervised):
    """Pseudo-labelled target crops, with objects from `donors` pasted on their free ground."""

    def __init__(
        self, sampler: CropSampler, count: int, weight: float, donors: CropSampler | None
    ) -> None:
        # What looks like a false alarm here may be an object that the teacher missed.
        super().__init__("target", sampler, count, weight, revisit=0)
        self.donors = donors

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
