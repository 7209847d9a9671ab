"""Cutting one scaled, turned and mirrored square out of a sample, with its labels."""

import math
from dataclasses import dataclass, field

import cv2
import numpy as np

from skyshift.boxes import Floats, Ints, area, clip, envelope, longer_sides, no_boxes, no_classes
from skyshift.data.dataset import Pixels, Sample, Window
from skyshift.training.cache import ImageCache

LEAST_VISIBLE = 0.4
"""An object that a crop cuts to less than this share becomes an ignore region."""
LEAST_LENGTH = 4.0
ALIGNED_ASPECT = 1.7

_CORNERS = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]])
# Objects seldom fill their box's corners, so a turned box is fitted to this rounded outline.
_ROUNDED = np.concatenate([_CORNERS * [1, 0.41], _CORNERS * [0.41, 1]])


@dataclass(frozen=True)
class Crop:
    pixels: Pixels
    boxes: Floats = field(default_factory=no_boxes)
    classes: Ints = field(default_factory=no_classes)
    ignore: Floats = field(default_factory=no_boxes)
    ignore_classes: Ints = field(default_factory=no_classes)
    origin: "tuple[int, View] | None" = None
    """Which of its sampler's samples it was cut from, and how."""
    altitude_m: float | None = None


@dataclass(frozen=True)
class View:
    """Where a crop is centred in its image, and how it is posed."""

    centre: Floats
    scale: float = 1.0
    degrees: float = 0.0
    mirrored: bool = False

    def matrix(self, side: int) -> Floats:
        """The affine map (2, 3) from image to crop."""
        cos, sin = math.cos(math.radians(self.degrees)), math.sin(math.radians(self.degrees))
        linear = np.array([[cos, -sin], [sin, cos]]) * [-1 if self.mirrored else 1, 1] * self.scale
        return np.column_stack([linear, side / 2 - linear @ self.centre])

    def window(self, side: int, size: tuple[int, int]) -> Window:
        """The part of an image of `size` that the crop draws on."""
        turn = math.radians(self.degrees)
        reach = side / 2 / self.scale * (abs(math.cos(turn)) + abs(math.sin(turn))) + 2
        x, y = self.centre
        right, bottom = min(math.ceil(x + reach), size[0]), min(math.ceil(y + reach), size[1])
        return max(int(x - reach), 0), max(int(y - reach), 0), right, bottom


def cut(sample: Sample, view: View, side: int, cache: ImageCache) -> Crop:
    matrix = view.matrix(side)
    # Under quarter turns the box is exact, where oriented corners would overshoot a pointed hull.
    corners = sample.corners if view.degrees % 90 else None
    outlines = _outlines(sample.boxes, _ROUNDED) if corners is None else corners
    whole, regions = _moved(outlines, matrix), _moved(_outlines(sample.ignore, _CORNERS), matrix)
    boxes = clip(whole, side, side)
    clear = area(boxes) > LEAST_VISIBLE * area(whole)
    clear &= longer_sides(boxes) >= LEAST_LENGTH
    if view.degrees % 90 and sample.corners is None:
        # A squarish box may hold a long object lying askew, so its turned box cannot be known.
        sides = sample.boxes[:, 2:] - sample.boxes[:, :2]
        clear &= sides.max(1) >= ALIGNED_ASPECT * sides.min(1)
    ignore = np.concatenate([clip(regions, side, side), boxes[~clear]])
    ignore_classes = np.concatenate([sample.ignore_classes, sample.classes[~clear]])
    seen = area(ignore) > 0
    pixels = _warp(sample, view, matrix, side, cache)
    return Crop(pixels, boxes[clear], sample.classes[clear], ignore[seen], ignore_classes[seen])


def _outlines(boxes: Floats, shape: np.ndarray) -> Floats:
    low, high = boxes[:, None, :2], boxes[:, None, 2:]
    return (low + high) / 2 + (high - low) / 2 * shape


def _moved(outlines: Floats, matrix: Floats) -> Floats:
    return envelope(outlines @ matrix[:, :2].T + matrix[:, 2])


def _warp(sample: Sample, view: View, matrix: Floats, side: int, cache: ImageCache) -> Pixels:
    linear = matrix[:, :2]
    window = view.window(side, sample.image.size)
    pixels = cache.read(sample.image, window)
    low, high = np.reshape(window, (2, 2))
    shift = matrix[:, 2] + linear @ low
    if view.scale < 0.6:
        # Bilinear sampling alone would skip pixels, and alias.
        shrunk = np.maximum(np.round((high - low) * view.scale * 1.25), 1).astype(int)
        pixels = cv2.resize(pixels, shrunk.tolist(), interpolation=cv2.INTER_AREA)  # type: ignore[assignment]
        linear = linear * (high - low) / shrunk
    # OpenCV counts from the centre of the first pixel; boxes count from its corner.
    local = np.column_stack([linear, shift + linear.sum(1) / 2 - 0.5])
    return cv2.warpAffine(pixels, local, (side, side))  # type: ignore[return-value]
