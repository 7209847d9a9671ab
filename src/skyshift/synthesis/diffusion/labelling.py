"""Turning a detector's findings on generated images into labels, and telling which are doubtful."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from skyshift.boxes import Detections
from skyshift.console import track
from skyshift.data.dataset import Pixels, Sample, Window
from skyshift.data.imagery.opening import open_image
from skyshift.data.labels.points import squares
from skyshift.inference.journal import Journal
from skyshift.inference.model import Model

DOUBT = 0.4
"""A best-F1 score of 0.5 gives the 0.3 and 0.7 that AGenDA uses with YOLO."""
MOST_BORDERLINE_SHARE = 1 / 3
MOST_DETECTIONS = 100


def doubt_band(threshold: float) -> tuple[float, float]:
    """The scores below which a detection is surely false, and from which it is surely true."""
    return threshold * (1 - DOUBT), threshold + DOUBT * (1 - threshold)


def detect_all(
    model: Model, samples: Sequence[Sample], lowest: float, journal: Path
) -> dict[str, Detections]:
    """By sample's name, best first. What `journal` already holds is not done again."""
    log = Journal(journal)
    left = [sample for sample in samples if sample.name not in log.done]
    found = zip(left, model.detect_samples(left, threshold=lowest), strict=True)
    for sample, detections in track(found, "labelling", len(samples), len(samples) - len(left)):
        log.add(sample.name, detections[:MOST_DETECTIONS])
    return log.done


def with_labels(sample: Sample, found: Detections, point_size: float | None = None) -> Sample:
    size = sample.image.size
    boxes = squares(found.boxes, point_size, size, point_size) if point_size else found.boxes
    return replace(sample, labelled=True, boxes=boxes, classes=found.classes)


def judged(sample: Sample, found: Detections, threshold: float) -> tuple[Sample, bool]:
    """An image that should show objects, with its labels, and whether these are doubtful.

    They are if no detection is sure, or too many are borderline. A near miss is ignored in
    training, not taught as background.
    """
    low, high = doubt_band(threshold)
    found = found[found.scores >= low]
    missed = found[found.scores < threshold]
    labelled = with_labels(sample, found[found.scores >= threshold])
    doubtful = not len(found) or (found.scores < high).mean() > MOST_BORDERLINE_SHARE
    return replace(labelled, ignore=missed.boxes, ignore_classes=missed.classes), bool(doubtful)


@dataclass(frozen=True, slots=True)
class MapImage:
    """A file of stacked attention maps, of which `channels` are shown."""

    path: Path
    size: tuple[int, int]
    channels: tuple[int, ...]
    windowed = False

    def read(self, window: Window | None = None) -> Pixels:
        return open_image(self.path).read(window).take(self.channels, 2)
