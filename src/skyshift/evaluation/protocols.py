"""What some data sets ask to have done to detections before they are scored."""

from collections.abc import Sequence
from dataclasses import replace

from skyshift.boxes import Detections
from skyshift.data.dataset import ANY_CLASS, Dataset, Sample
from skyshift.data.labels.points import squares
from skyshift.data.labels.visdrone import mostly_covered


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
