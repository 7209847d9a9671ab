"""Which detections hit which objects, by COCO's rule."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from skyshift.boxes import Detections, Floats, Ints, area, intersection
from skyshift.data.dataset import ANY_CLASS, Sample

HIT, FALSE_ALARM, EXCUSED = 1, 0, -1
BLOCK = 256


@dataclass(frozen=True)
class Match:
    outcomes: NDArray[np.int8]
    """For each detection: `HIT`, `FALSE_ALARM`, or `EXCUSED` by an ignore region."""
    found: NDArray[np.bool_]
    """For each true box, whether a detection hit it."""


def match(sample: Sample, detections: Detections, iou: float = 0.5) -> Match:
    """Best score first, each detection takes the free object of its class that it overlaps most.

    One that gets none is excused if the share `iou` of its area lies in one ignore region.
    """
    outcomes = np.full(len(detections), FALSE_ALARM, np.int8)
    found = np.zeros(len(sample.boxes), bool)
    if len(sample.ignore):
        rows, regions, _ = overlaps(detections.boxes, sample.ignore, iou, of_first=True)
        excuses = sample.ignore_classes[regions]
        outcomes[rows[(excuses == ANY_CLASS) | (excuses == detections.classes[rows])]] = EXCUSED
    rows, objects, shares = overlaps(detections.boxes, sample.boxes, iou)
    order = np.lexsort((-objects, -shares, rows, -detections.scores[rows]))
    order = order[(detections.classes[rows] == sample.classes[objects])[order]]
    for row, target in zip(rows[order].tolist(), objects[order].tolist(), strict=True):
        if outcomes[row] != HIT and not found[target]:
            outcomes[row], found[target] = HIT, True
    return Match(outcomes, found)


def overlaps(
    first: Floats, second: Floats, least: float, *, of_first: bool = False
) -> tuple[Ints, Ints, Floats]:
    """Indices into `first` and `second`, and IoU, of the pairs with an IoU of `least` or more.

    With `of_first`, the shared area is divided by the first box's area, not by the union.
    """
    parts: list[tuple[Ints, Ints, Floats]] = [
        (np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0))
    ]
    for rows, columns in _neighbourhoods(
        first, second, np.arange(len(first)), np.arange(len(second))
    ):
        a, b = first[rows].astype(float), second[columns].astype(float)
        shared = intersection(a, b)
        whole = area(a)[:, None] if of_first else area(a)[:, None] + area(b) - shared
        shares = shared / np.maximum(whole, 1e-12)
        i, j = np.nonzero(shares >= least)
        parts.append((rows[i], columns[j], shares[i, j]))
    rows, columns, shares = map(np.concatenate, zip(*parts, strict=True))
    return rows, columns, shares


def _neighbourhoods(
    first: Floats, second: Floats, rows: Ints, columns: Ints
) -> Iterator[tuple[Ints, Ints]]:
    """Halve a large scene until its parts are small, so that no matrix of all pairs is made."""
    if len(rows) * len(columns) <= BLOCK**2 or len(rows) == 1:
        if len(rows) and len(columns):
            yield rows, columns
        return
    corners, others = first[rows, :2], second[columns]
    along = corners[:, np.ptp(corners, axis=0).argmax()]
    for half in np.array_split(rows[along.argsort()], 2):
        low, high = first[half, :2].min(0), first[half, 2:].max(0)
        near = ((others[:, :2] < high) & (others[:, 2:] > low)).all(1)
        yield from _neighbourhoods(first, second, half, columns[near])
