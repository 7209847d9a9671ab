"""The result of scoring. Every figure is a fraction, and None where nothing defines it."""

from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from skyshift.boxes import Floats

RECALLS = np.linspace(0, 1, 101)


@dataclass(frozen=True)
class ClassScores:
    ap: float | None
    ap50: float | None
    ap75: float | None
    precision: float | None
    recall: float | None
    boxes: int


@dataclass(frozen=True)
class BandScores(ClassScores):
    """Of all classes, in the images of one altitude band."""

    images: int
    from_m: float | None
    to_m: float | None


@dataclass(frozen=True)
class Scores:
    ap: float
    """COCO's mean over IoU 0.50 to 0.95, and over the classes that have objects."""
    ap50: float
    ap75: float
    ap_small: float | None
    ap_medium: float | None
    ap_large: float | None
    precision: float
    """Of the detections that score `threshold` or more, at IoU 0.5; 0 if there are none."""
    recall: float
    threshold: float
    images: int
    boxes: int
    detections: int
    """How many score `threshold` or more."""
    per_class: dict[str, ClassScores]
    curves: dict[str, Floats] = field(repr=False, compare=False)
    """For each class that has objects, its precision at IoU 0.5 at each of `RECALLS`."""
    per_band: dict[str, BandScores] = field(default_factory=dict)
    """Empty unless some images have an altitude."""
    point_size: float | None = None
    """Where centres were scored: the side in pixels of the square about each."""

    def as_dict(self) -> dict[str, Any]:
        """Everything but the curves, ready for JSON."""
        return {key: value for key, value in asdict(self).items() if key != "curves"}
