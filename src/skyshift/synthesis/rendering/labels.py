"""Boxes from the engine's instance ids."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from skyshift.boxes import Floats
from skyshift.synthesis.rendering.camera import Camera
from skyshift.synthesis.rendering.shapes import SQUARE
from skyshift.synthesis.rendering.world import World

LEAST_SEEN = 0.35
"""Of the rectangle that an object stands on, which a whole hull fills to about 0.75."""
LEAST_PIXELS = 4


@dataclass(frozen=True)
class Label:
    instance: int
    kind: str
    box: Floats
    corners: Floats
    """The tightest rectangle that lies along the object's heading."""
    pixels: int
    clear: bool
    """False if it is mostly hidden or cut off, or too small to be told from a speck."""


def read_labels(ids: NDArray[np.uint16], world: World, camera: Camera) -> list[Label]:
    rows, columns = np.nonzero(ids)
    owners = ids[rows, columns]
    order = np.argsort(owners, kind="stable")
    instances, starts = np.unique(owners[order], return_index=True)
    masks = np.split(np.column_stack([columns, rows])[order] + 0.5, starts[1:])
    labels = []
    for instance, centres in zip(instances.tolist(), masks, strict=False):
        kind, body = world.objects[instance - 1]
        footprint = camera.project(np.c_[body.outline(), np.zeros(4)])
        ahead = footprint[1:3].sum(0) - footprint[[0, 3]].sum(0)
        x, y = ahead / np.hypot(*ahead)
        axes = np.array([[x, y], [-y, x]])
        # Along a slanting edge, the outermost pixel centres already lie on the outline.
        rim = max(0.15, 0.5 - 3 * min(abs(x), abs(y)))
        turned = centres @ axes.T
        low, high = turned.min(0) - rim, turned.max(0) + rim
        corners = ((low + high) / 2 + SQUARE * (high - low)) @ axes
        box = np.concatenate([centres.min(0) - 0.5, centres.max(0) + 0.5])
        whole = cv2.contourArea(footprint.astype(np.float32))
        clear = len(centres) >= max(LEAST_PIXELS, LEAST_SEEN * whole)
        labels.append(Label(instance, kind.name, box, corners, len(centres), clear))
    return labels
