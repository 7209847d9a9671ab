"""Pasting source objects on target ground, which gives true labels in the target's context."""

from dataclasses import replace

import cv2
import numpy as np

from skyshift.boxes import area, intersection
from skyshift.training.crops import Crop

SHORTEST = 20
"""Smaller objects are told from clutter by where they stand, which pasting would unteach."""
MARGIN = 0.15
"""Of an object's shorter side: the rim over which its patch fades into the ground."""


def paste(ground: Crop, donor: Crop, most: int, rng: np.random.Generator) -> Crop:
    """Put up to `most` of the donor's objects on free ground. Crops are of one size."""
    side, pixels = len(ground.pixels), ground.pixels.copy()
    boxes, classes = ground.boxes, ground.classes
    for index in rng.permutation(len(donor.boxes))[:most]:
        box = donor.boxes[index]
        rim = int(max(2, MARGIN * (box[2:] - box[:2]).min()))
        window = np.round(box + np.array([-rim, -rim, rim, rim])).astype(int)
        if (box[2:] - box[:2]).max() < SHORTEST or window.min() < 0 or window.max() > side:
            continue
        # A patch that holds much of a neighbour would teach that neighbour as background.
        others = np.concatenate([np.delete(donor.boxes, index, 0), donor.ignore])
        if (intersection(box[None], others) > 0.4 * area(others)).any():
            continue
        size = window[2:] - window[:2]
        shift = np.tile(rng.integers(0, side - size + 1) - window[:2], 2)
        if intersection((window + shift)[None], np.concatenate([boxes, ground.ignore])).any():
            continue
        _blend(_part(pixels, window + shift), _part(donor.pixels, window), rim)
        boxes = np.concatenate([boxes, (box + shift)[None]])
        classes = np.append(classes, donor.classes[index])
    return replace(ground, pixels=pixels, boxes=boxes, classes=classes)


def _part(pixels: np.ndarray, window: np.ndarray) -> np.ndarray:
    return pixels[window[1] : window[3], window[0] : window[2]]


def _blend(ground: np.ndarray, patch: np.ndarray, rim: int) -> None:
    rows, columns = (np.minimum(np.arange(n), np.arange(n)[::-1]) + 0.5 for n in patch.shape[:2])
    opacity = (np.minimum.outer(rows, columns) / (1.5 * rim)).clip(0, 1).astype(np.float32)
    # Matching the rim's colour to the ground hides the seam, which would give the object away.
    edge = (opacity < 0.6).view(np.uint8)
    tint = np.subtract(cv2.mean(ground, edge), cv2.mean(patch, edge))[:3]
    ground[:] = (ground + opacity[..., None] * (patch + tint - ground)).clip(0, 255)
