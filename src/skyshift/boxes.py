"""Box geometry. A box is float `x1, y1, x2, y2` in pixels from the image's top-left corner."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating]
Ints = NDArray[np.integer]


def no_boxes() -> Floats:
    return np.zeros((0, 4))


def no_classes() -> Ints:
    return np.zeros(0, np.int64)


@dataclass(frozen=True)
class Detections:
    """What a detector found in one image: boxes (N, 4), scores (N,) and class indices (N,)."""

    boxes: Floats = field(default_factory=no_boxes)
    scores: Floats = field(default_factory=lambda: np.zeros(0))
    classes: Ints = field(default_factory=no_classes)

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, keep: NDArray | slice) -> "Detections":
        return Detections(self.boxes[keep], self.scores[keep], self.classes[keep])

    @staticmethod
    def join(parts: "list[Detections]") -> "Detections":
        if not parts:
            return Detections()
        return Detections(
            np.concatenate([part.boxes for part in parts]),
            np.concatenate([part.scores for part in parts]),
            np.concatenate([part.classes for part in parts]),
        )


def longer_sides(boxes: Floats) -> Floats:
    return (boxes[:, 2:] - boxes[:, :2]).max(1)


def area(boxes: Floats) -> Floats:
    return (boxes[:, 2] - boxes[:, 0]) * (boxes[:, 3] - boxes[:, 1])


def intersection(a: Floats, b: Floats) -> Floats:
    """Shared area of every pair, (len(a), len(b))."""
    sides = np.minimum(a[:, None, 2:], b[None, :, 2:]) - np.maximum(a[:, None, :2], b[None, :, :2])
    return sides.clip(0).prod(-1)


def holding(windows: Floats, points: Floats) -> NDArray[np.bool_]:
    """Whether each window holds each point, (len(points), len(windows))."""
    inside = (points[:, None] >= windows[:, :2]) & (points[:, None] < windows[:, 2:])
    return np.asarray(inside.all(-1))


def iou(a: Floats, b: Floats) -> Floats:
    """Intersection over union of every pair, (len(a), len(b))."""
    shared = intersection(a, b)
    return shared / np.maximum(area(a)[:, None] + area(b)[None] - shared, 1e-9)


def clip(boxes: Floats, width: float, height: float) -> Floats:
    return np.clip(boxes, 0, [width, height, width, height])


def envelope(corners: Floats) -> Floats:
    """The upright boxes around polygons (N, K, 2)."""
    return np.concatenate([corners.min(1), corners.max(1)], axis=1)
