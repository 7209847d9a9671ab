"""Judging candidate models without target labels."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from skyshift.boxes import Detections
from skyshift.data.dataset import Dataset, Sample
from skyshift.data.imagery.memory import ArrayImage
from skyshift.evaluation.coco import score
from skyshift.evaluation.matching import overlaps
from skyshift.evaluation.threshold import best_f1_threshold
from skyshift.inference.model import Model

WEAKEST, WEAKEST_COMPARED = 0.05, 0.1
MOST_DRIFT = 0.15
"""The share of its AP50 on held-out source images that a candidate may lose."""
LEAST_AGREEMENT = 0.8
"""Below this, a model has been chasing false alarms, however it compares with the first."""
LEAST_IF_UNFAMILIAR = 0.9
"""The same where nothing told the target's scale, so that it may hold no objects at all."""
CLOSE = 0.97
"""Agreements within this share of each other differ by noise."""
FEWEST, MOST = 0.3, 2.5
"""Objects that a candidate may find, for each one that its first teacher found."""
SLACK = 10
"""Added to both counts, so that a handful of objects raises no alarm."""


@dataclass(frozen=True)
class Evidence:
    threshold: float
    source_ap50: float | None
    """On held-out source images, at their own scale and at the target's."""
    agreement: float | None = None
    """F1 between the detections in target images and in their mirror images, weighted by score.

    A count at one threshold would swing with the few boxes that lie near it. A model that finds
    nothing gets zero.
    """
    objects: int | None = None
    """Found in those target images."""


def gather(model: Model, held_out: Dataset | None, target: Sequence[Sample]) -> Evidence:
    """With no source images, the model's threshold stays as it is."""
    evidence = Evidence(model.card.threshold, None)
    if held_out is not None:
        found = list(model.detect_samples(held_out.samples, threshold=WEAKEST))
        evidence = Evidence(
            best_f1_threshold(held_out, found, evidence.threshold), score(held_out, found).ap50
        )
    if not target:
        return evidence
    agreed, total, objects = 0.0, 0.0, 0
    lowest = min(WEAKEST_COMPARED, evidence.threshold)
    for sample in target:
        pixels = sample.image.read()
        detect = partial(model.detect, threshold=lowest, altitude_m=sample.altitude_m)
        plain, other = detect(ArrayImage(pixels)), _second_look(detect, pixels)
        rows, twins, _ = overlaps(plain.boxes, other.boxes, 0.5)
        alike = plain.classes[rows] == other.classes[twins]
        echo = np.zeros(len(plain))
        np.maximum.at(echo, rows[alike], other.scores[twins[alike]])
        agreed += float(plain.scores @ echo)
        total += float(plain.scores @ plain.scores + other.scores @ other.scores) / 2
        objects += int((plain.scores >= evidence.threshold).sum())
    return replace(evidence, agreement=agreed / total if objects else 0.0, objects=objects)


def find_fault(candidate: Evidence, unadapted: Evidence, teacher: Evidence | None) -> str | None:
    """What went wrong in self-training, in words for the user; None if nothing shows."""
    before, after = unadapted.source_ap50, candidate.source_ap50
    if before is not None and after is not None and after < before * (1 - MOST_DRIFT):
        return f"drift: AP50 on labelled images fell from {before:.1%} to {after:.1%}"
    if teacher is None or teacher.objects is None or candidate.objects is None:
        return None
    counts = f"it finds {candidate.objects} objects where its teacher found {teacher.objects}"
    growth = (candidate.objects + SLACK) / (teacher.objects + SLACK)
    if growth < FEWEST:
        return f"collapse: {counts}"
    return f"runaway count: {counts}" if growth > MOST else None


def choose(agreements: Sequence[float], faulty: Sequence[bool], unfamiliar: bool = False) -> int:
    """The last sound candidate that is close to the best and beats the first, unadapted one.

    Source AP only vetoes: a model that suits the target better often suits the source less.
    """
    sound = [index for index, fault in enumerate(faulty) if not fault]
    floor = LEAST_IF_UNFAMILIAR if unfamiliar else LEAST_AGREEMENT
    least = max(floor, CLOSE * max(agreements[index] for index in sound))
    return max(
        (i for i in sound if agreements[i] >= least and agreements[i] > agreements[0]), default=0
    )


def _second_look(detect: Callable[[ArrayImage], Detections], pixels: np.ndarray) -> Detections:
    """Detections in the image mirrored and moved off the cell grid, put back in its own frame."""
    shift = 5
    moved = np.pad(pixels[:, ::-1], ((shift, 0), (shift, 0), (0, 0)), mode="edge")
    found = detect(ArrayImage(moved))
    boxes = found.boxes - shift
    boxes[:, [0, 2]] = pixels.shape[1] - boxes[:, [2, 0]]
    return replace(found, boxes=boxes)
