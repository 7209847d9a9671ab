"""Steering pseudo-labels by flags that say which chips hold an object."""

from dataclasses import replace

import numpy as np

from skyshift.boxes import Detections, Floats, Ints, area, holding, intersection
from skyshift.data.dataset import Sample
from skyshift.data.windows import BoxIndex

SLACK = 1 / 6
"""Of a box's sides: how far its centre may lie from the object's, which the flag went by."""
VISIBLE = 0.25
"""People flag a chip that shows this share of an object, wherever its centre is."""


def steer(sample: Sample, found: Detections, sure: float) -> tuple[Detections, Floats]:
    """Drop the boxes in vacant chips, and make sure of the best box in each occupied one.

    Also returns the occupied chips in which nothing was found, which are no background.
    """
    boxes, index = found.boxes, BoxIndex(found.boxes)
    centres, reach = (boxes[:, :2] + boxes[:, 2:]) / 2, SLACK * (boxes[:, 2:] - boxes[:, :2])
    cores = np.hstack([centres - reach, centres + reach])

    def centred_in(window: Floats) -> Ints:
        rows = index.near(window)
        return rows[holding(window[None], centres[rows])[:, 0]]

    def nearly_in(window: Floats) -> Ints:
        rows = index.near(window)
        return rows[intersection(cores[rows], window[None])[:, 0] > 0]

    possible = np.ones(len(found), bool)
    for window in sample.vacant:
        possible[centred_in(window)] = False
    for window in sample.occupied:
        # Not those inside: a whole image may be flagged as occupied, and its chips as vacant.
        possible[np.setdiff1d(nearly_in(window), centred_in(window))] = True
    scores, unexplained = found.scores * possible, []
    for window in sample.occupied:
        rows = index.near(window)
        shown = intersection(boxes[rows], window[None])[:, 0] >= VISIBLE * area(boxes[rows])
        if (scores[rows[shown]] >= sure).any():
            continue
        if scores[rows := nearly_in(window)].any():
            scores[rows[scores[rows].argmax()]] = 1
        else:
            unexplained.append(window)
    return replace(found, scores=scores)[possible], np.reshape(unexplained, (-1, 4))
