"""Steering pseudo-labels by flags that say which chips hold an object."""

from dataclasses import replace

import numpy as np

from skyshift.boxes import Detections, Floats, area, intersection
from skyshift.data.dataset import Sample

SLACK = 1 / 6
"""Of a box's sides: how far its centre may lie from the object's, which the flag went by."""
VISIBLE = 0.25
"""People flag a chip that shows this share of an object, wherever its centre is."""


def holding(windows: Floats, points: Floats) -> np.ndarray:
    """(points, windows): whether the window holds the point."""
    return ((points[:, None] >= windows[:, :2]) & (points[:, None] < windows[:, 2:])).all(-1)


def steer(sample: Sample, found: Detections, sure: float) -> tuple[Detections, Floats]:
    """Drop the boxes in vacant chips, and make sure of the best box in each occupied one.

    Also returns the occupied chips in which nothing was found, which are no background.
    """
    centres = (found.boxes[:, :2] + found.boxes[:, 2:]) / 2
    reach = SLACK * (found.boxes[:, 2:] - found.boxes[:, :2])
    near = intersection(np.hstack([centres - reach, centres + reach]), sample.occupied) > 0
    # A whole image may be flagged as occupied, and some of its chips as vacant.
    vacant = holding(sample.vacant, centres).any(1)
    possible = ~vacant | (near & ~holding(sample.occupied, centres)).any(1)
    found, near = found[possible], near[possible]
    shown = intersection(found.boxes, sample.occupied) >= VISIBLE * area(found.boxes)[:, None]
    scores, unexplained = found.scores.copy(), []
    for index, window in enumerate(sample.occupied):
        if (shown[:, index] & (scores >= sure)).any():
            continue
        if near[:, index].any():
            best = np.argmax(scores * near[:, index])
            scores[best] = np.nextafter(scores.dtype.type(sure), 1)
        else:
            unexplained.append(window)
    return replace(found, scores=scores), np.reshape(unexplained, (-1, 4))
