"""Cutting a very large scene into pieces that score as the whole does.

COCO scoring compares every detection of an image with every object, which for an orthomosaic
with 50,000 cars would need tens of gigabytes.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from skyshift.boxes import Detections, Ints
from skyshift.data.dataset import Sample
from skyshift.evaluation.matching import overlaps

MOST_PAIRS = 2_000_000
PIECE = 256
LEAST_IOU = 0.49
"""Just under COCO's lowest threshold: pairs below it never match."""


def pieces(sample: Sample, found: Detections) -> Iterator[tuple[Sample, Detections]]:
    """Parts of the scene between which no detection and object can match."""
    if len(found) * (len(sample.boxes) + len(sample.ignore)) <= MOST_PAIRS:
        yield sample, found
        return
    rows, objects, _ = overlaps(found.boxes, sample.boxes, LEAST_IOU)
    group = _groups(len(sample.boxes) + len(found), objects, rows + len(sample.boxes))
    sizes = np.bincount(group)
    piece = ((sizes.cumsum() - sizes) // PIECE)[group]
    count = int(piece.max()) + 1
    object_piece, found_piece = np.split(piece, [len(sample.boxes)])
    rows, regions, _ = overlaps(found.boxes, sample.ignore, LEAST_IOU, of_first=True)
    members = (_members(each, count) for each in (object_piece, found_piece, found_piece[rows]))
    for own, own_found, links in zip(*members, strict=True):
        near = np.unique(regions[links])
        part = replace(
            sample,
            boxes=sample.boxes[own],
            classes=sample.classes[own],
            areas=None if sample.areas is None else sample.areas[own],
            corners=None,
            ignore=sample.ignore[near],
            ignore_classes=sample.ignore_classes[near],
        )
        yield part, found[own_found]


def _groups(count: int, first: Ints, second: Ints) -> Ints:
    """For each of `count` things, the lowest index that a chain of links joins it to."""
    group = np.arange(count)
    while (group[first] != group[second]).any():
        lower = np.minimum(group[first], group[second])
        np.minimum.at(group, np.maximum(group[first], group[second]), lower)
        while (group[group] != group).any():
            group = group[group]
    return group


def _members(piece: Ints, count: int) -> list[Ints]:
    order = np.argsort(piece, kind="stable")
    return np.split(order, np.searchsorted(piece[order], np.arange(1, count)))
