"""A teacher that is better than its student: one model, looking at an image in several ways."""

from dataclasses import replace

import cv2
import numpy as np

from skyshift.boxes import Detections
from skyshift.data.dataset import Sample
from skyshift.evaluation.matching import overlaps
from skyshift.inference.merging import suppress
from skyshift.inference.model import Model

SAME_OBJECT_IOU = 0.45
FAINTEST = 0.05


def detect_in_views(model: Model, sample: Sample, zooms: tuple[float, ...]) -> Detections:
    """As it is, and mirrored at each zoom. The sample must be at the model's resolution."""
    pixels = sample.image.read()
    size = np.array(sample.image.size)
    views = [model.detect(pixels, threshold=FAINTEST, altitude_m=sample.altitude_m)]
    for zoom in zooms:
        shown = np.ceil(size * zoom).astype(int)
        smoothing = cv2.INTER_CUBIC if zoom > 1 else cv2.INTER_AREA
        mirrored = cv2.resize(pixels[:, ::-1], shown.tolist(), interpolation=smoothing)
        altitude_m = sample.altitude_m and sample.altitude_m / zoom
        found = model.detect(mirrored, threshold=FAINTEST, altitude_m=altitude_m)
        boxes = found.boxes * np.tile(size / shown, 2)
        boxes[:, [0, 2]] = size[0] - boxes[:, [2, 0]]
        views.append(replace(found, boxes=boxes))
    return fuse(views)


def fuse(views: list[Detections]) -> Detections:
    """For each object, the mean of the views' best scores, and their boxes weighted by those."""
    objects = suppress(Detections.join(views), SAME_OBJECT_IOU)
    scores, boxes = np.zeros(len(objects)), np.zeros((len(objects), 4))
    for view in views:
        rows, twins, _ = overlaps(objects.boxes, view.boxes, SAME_OBJECT_IOU)
        alike = np.flatnonzero(objects.classes[rows] == view.classes[twins])
        best_first = alike[np.argsort(-view.scores[twins[alike]], kind="stable")]
        seen, first = np.unique(rows[best_first], return_index=True)
        best = view[twins[best_first[first]]]
        scores[seen] += best.scores
        boxes[seen] += best.boxes * best.scores[:, None]
    return Detections(boxes / scores[:, None], scores / len(views), objects.classes)
