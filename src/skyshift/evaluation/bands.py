"""Scores by altitude band."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from skyshift.boxes import Detections
from skyshift.data.altitude_bands import BAND_NAMES, band_of
from skyshift.data.dataset import Dataset, Sample
from skyshift.evaluation.coco import score
from skyshift.evaluation.scores import BandScores, Scores

UNKNOWN = "unknown"


def with_bands(
    whole: Scores,
    dataset: Dataset,
    detections: Sequence[Detections],
    bands: tuple[float, float],
    strict_coco: bool = False,
) -> Scores:
    """`whole`, the scores of all the detections, with those of each band that has images."""
    members: dict[str, list[tuple[Sample, Detections]]] = defaultdict(list)
    for sample, found in zip(dataset.samples, detections, strict=True):
        if sample.labelled:
            band = UNKNOWN if sample.altitude_m is None else band_of(sample.altitude_m, bands)
            members[band].append((sample, found))
    if members.keys() == {UNKNOWN}:
        return whole
    edges = (0.0, *bands, None)
    limits = {name: edges[index : index + 2] for index, name in enumerate(BAND_NAMES)}
    per_band = {}
    for name, (low, high) in {**limits, UNKNOWN: (None, None)}.items():
        if name not in members:
            continue
        samples, parts = zip(*members[name], strict=True)
        boxes, scores = sum(len(sample.boxes) for sample in samples), whole
        if boxes and len(members) > 1:
            part = replace(dataset, samples=samples)
            scores = score(part, parts, threshold=whole.threshold, strict_coco=strict_coco)
        figures = {
            key: getattr(scores, key) if boxes else None
            for key in ("ap", "ap50", "ap75", "precision", "recall")
        }
        per_band[name] = BandScores(
            **figures, boxes=boxes, images=len(samples), from_m=low, to_m=high
        )
    return replace(whole, per_band=per_band)
