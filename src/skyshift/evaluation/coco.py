"""COCO's average precision, computed by hotcoco."""

import warnings
from collections.abc import Sequence

import hotcoco
import numpy as np

from skyshift.boxes import Detections, Floats, area
from skyshift.data.classes import regions_by_class
from skyshift.data.dataset import Dataset, Sample
from skyshift.errors import SkyshiftError
from skyshift.evaluation.matching import EXCUSED, HIT, match
from skyshift.evaluation.pieces import pieces
from skyshift.evaluation.protocols import scored_pairs
from skyshift.evaluation.scores import ClassScores, Scores

COCO_CAP = 100
LOWEST_SCORE = 0.01
"""AP needs the weak detections too: run a model down to this score."""


def score(
    dataset: Dataset,
    detections: Sequence[Detections],
    *,
    threshold: float = 0.0,
    strict_coco: bool = False,
) -> Scores:
    """Score detections that are parallel to `dataset.samples`, with its class indices.

    Unlabelled samples are left out. `threshold` affects only precision and recall. Every
    detection counts, unless `strict_coco` asks for the best 100 of each image and class.
    """
    pairs = scored_pairs(dataset, detections)
    if not any(len(sample.boxes) for sample, _ in pairs):
        raise SkyshiftError(
            f"{dataset.path or 'The data'}: has no labelled objects to score against. Give "
            "labelled data; `skyshift inspect` shows what is read from it."
        )
    if all(isinstance(sample.id, int) for sample, _ in pairs):
        pairs.sort(key=lambda pair: pair[0].id or 0)  # pycocotools breaks ties in this order
    count = len(dataset.classes)
    if strict_coco:
        pairs = [(sample, _capped(found)) for sample, found in pairs]
    table = _precision_table([part for pair in pairs for part in pieces(*pair)], count)

    truths = np.bincount(np.concatenate([s.classes for s, _ in pairs]), minlength=count)
    kept = [(sample, found[found.scores >= threshold]) for sample, found in pairs]
    outcomes = np.concatenate([match(sample, found).outcomes for sample, found in kept])
    classes = np.concatenate([found.classes for _, found in kept])
    hits = np.bincount(classes[outcomes == HIT], minlength=count)
    reported = np.bincount(classes[outcomes != EXCUSED], minlength=count)
    per_class = {
        name: ClassScores(
            ap=_mean(table[:, :, k, 0]),
            ap50=_mean(table[0, :, k, 0]),
            ap75=_mean(table[5, :, k, 0]),
            precision=float(hits[k] / reported[k]) if reported[k] else None,
            recall=float(hits[k] / truths[k]) if truths[k] else None,
            boxes=int(truths[k]),
        )
        for k, name in enumerate(dataset.classes)
    }
    return Scores(
        ap=_mean(table[..., 0]) or 0.0,
        ap50=_mean(table[0, ..., 0]) or 0.0,
        ap75=_mean(table[5, ..., 0]) or 0.0,
        ap_small=_mean(table[..., 1]),
        ap_medium=_mean(table[..., 2]),
        ap_large=_mean(table[..., 3]),
        precision=float(hits.sum() / max(1, reported.sum())),
        recall=float(hits.sum() / truths.sum()),
        threshold=float(threshold),
        images=len(pairs),
        boxes=int(truths.sum()),
        detections=len(classes),
        per_class=per_class,
        curves={name: table[0, :, k, 0] for k, name in enumerate(dataset.classes) if truths[k]},
    )


def _capped(found: Detections) -> Detections:
    order = np.lexsort((-found.scores, found.classes))
    classes = found.classes[order]
    rank = np.arange(len(order)) - np.searchsorted(classes, classes)
    return found[np.sort(order[rank < COCO_CAP])]


def _precision_table(pairs: list[tuple[Sample, Detections]], count: int) -> Floats:
    """Precision by (IoU, recall, class, size band), with -1 where there are no objects."""
    truth = np.concatenate([_truth_rows(i, s, count) for i, (s, _) in enumerate(pairs, 1)])
    found = Detections.join([found for _, found in pairs])
    images = np.repeat(np.arange(1, len(pairs) + 1), [len(found) for _, found in pairs])
    labels = hotcoco.COCO.from_arrays(
        [{"id": i, "width": 1, "height": 1, "file_name": ""} for i in range(1, len(pairs) + 1)],
        [{"id": k + 1, "name": str(k)} for k in range(count)],
        truth[:, 0].astype(np.int64),
        truth[:, 1].astype(np.int64) + 1,
        _sides(truth[:, 4:]),
        area=truth[:, 3].copy(),
        iscrowd=truth[:, 2].astype(np.int64),
    )
    rows = np.column_stack([images, _sides(found.boxes), found.scores, found.classes + 1])
    with warnings.catch_warnings(action="ignore"):  # that the cap is not COCO's own
        evaluation = hotcoco.COCOeval(labels, labels.load_res(rows), "bbox")
        evaluation.params.max_dets = [max(1, *(len(found) for _, found in pairs))]
        evaluation.evaluate()
        evaluation.accumulate()
    return np.asarray((evaluation.eval or {})["precision"])[..., -1]


def _truth_rows(image: int, sample: Sample, count: int) -> Floats:
    """Rows of image, class, crowd, area and box. A region for any class is a crowd of each."""
    regions, excused = regions_by_class(sample, count)
    boxes = np.concatenate([sample.boxes, regions])
    rows = np.empty((len(boxes), 8))
    rows[:, 0], rows[:, 1] = image, np.concatenate([sample.classes, excused])
    rows[:, 2], rows[:, 3], rows[:, 4:] = (
        np.arange(len(boxes)) >= len(sample.boxes),
        area(boxes),
        boxes,
    )
    if sample.areas is not None:
        rows[: len(sample.boxes), 3] = sample.areas
    return rows


def _sides(boxes: Floats) -> Floats:
    """As x, y, width, height. Rounding gives back the very width that a file stated."""
    boxes = boxes.astype(float)
    return np.hstack([boxes[:, :2], (boxes[:, 2:] - boxes[:, :2]).round(10)])


def _mean(precisions: Floats) -> float | None:
    defined = precisions[precisions > -1]
    # COCO adds an epsilon to each divisor, which would leave a perfect score just under 1.
    return round(float(defined.mean()), 12) if defined.size else None
