"""What some data sets ask to have done to detections before they are scored."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from skyshift.boxes import Detections
from skyshift.data.dataset import ANY_CLASS, Dataset, Sample
from skyshift.data.labels.points import as_points, square_side, squares
from skyshift.data.labels.visdrone import mostly_covered
from skyshift.errors import SkyshiftError

PROTOCOLS = ("boxes", "points")


def check_protocol(protocol: str | None, radius: float | None, point_size: float | None) -> None:
    if protocol not in (None, *PROTOCOLS):
        raise SkyshiftError(f"--protocol {protocol} is unknown. Use {' or '.join(PROTOCOLS)}.")
    if radius is not None and (protocol != "points" or point_size):
        raise SkyshiftError("--radius is for --protocol points, in place of --point-size.")
    if radius is not None and not 0.5 <= radius < math.inf:
        raise SkyshiftError(
            f"--radius is {radius}. Give the circle's radius in pixels, such as 12."
        )


def by_centres(
    dataset: Dataset, detections: Sequence[Detections], radius: float | None, gsd_m: float | None
) -> tuple[Dataset, Sequence[Detections]]:
    """Labels and detections as the squares that stand for a decision circle of `radius` pixels.

    Without a radius, labels that are points already keep their own square.
    """
    side = (radius is None and dataset.point_size) or square_side(radius, gsd_m)
    boxes = np.concatenate([sample.boxes for sample in dataset.samples])
    if len(boxes) and np.allclose(np.median(boxes[:, 2:] - boxes[:, :2], 0), side, atol=0.01):
        # LINZ's and UGRC's own files hold the squares, without saying so.
        dataset = replace(dataset, point_size=side)
    was = dataset.point_size
    found = [
        replace(part, boxes=squares(part.boxes, side, sample.image.size, was))
        if len(part)
        else part
        for sample, part in zip(dataset.samples, detections, strict=True)
    ]
    return as_points(dataset, side), found


def _as_scored(dataset: Dataset, sample: Sample, found: Detections) -> Detections:
    if not len(found):
        return found
    if side := dataset.point_size:
        # A tight box around a car overlaps its label's square too little ever to match it.
        found = replace(found, boxes=squares(found.boxes, side, sample.image.size, was=side))
    if dataset.format == "visdrone":
        regions = sample.ignore[sample.ignore_classes == ANY_CLASS]
        found = found[~mostly_covered(found.boxes, regions)]
    return found


def scored_pairs(
    dataset: Dataset, detections: Sequence[Detections]
) -> list[tuple[Sample, Detections]]:
    """Each labelled sample with its detections, as they are to be scored."""
    pairs = zip(dataset.samples, detections, strict=True)
    return [(s, _as_scored(dataset, s, found)) for s, found in pairs if s.labelled]
