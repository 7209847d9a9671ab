"""The figures that `inspect` reports of a data set."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np

from skyshift.boxes import Floats, area, longer_sides, no_boxes
from skyshift.data.classes import class_counts
from skyshift.data.dataset import Dataset, Sample
from skyshift.data.imagery.opening import own_gsd
from skyshift.data.labels.collector import slanted
from skyshift.errors import SkyshiftError

SIZE_BANDS = {"small": (0, 32**2), "medium": (32**2, 96**2), "large": (96**2, np.inf)}


def summarise(dataset: Dataset) -> dict[str, Any]:
    """Counts, and the least, median and greatest of each measure (None where none is known)."""
    samples = dataset.samples
    boxes = all_boxes(dataset)
    counts = np.array([len(sample.boxes) for sample in samples], int)
    widths, heights, gsd = np.reshape([_measures(sample) for sample in samples], (-1, 3)).T
    splits: dict[str, Counter[str]] = {}
    for sample in samples:
        if sample.split:
            splits.setdefault(sample.split, Counter()).update(images=1, boxes=len(sample.boxes))
    return {
        "format": dataset.format,
        "images": len(samples),
        "boxes": len(boxes),
        "ignored": sum(len(sample.ignore) for sample in samples),
        "classes": dict(zip(dataset.classes, class_counts(dataset).tolist(), strict=True)),
        "unlabelled": sum(not sample.labelled for sample in samples),
        "background": sum(sample.labelled and not len(sample.boxes) for sample in samples),
        "splits": {name: dict(tally) for name, tally in splits.items()},
        "sequences": len({sample.sequence for sample in samples} - {None}),
        "oriented": any(slanted(sample.corners) for sample in samples),
        "point_size": dataset.point_size,
        "sizes": {
            band: int(((low <= area(boxes)) & (area(boxes) < high)).sum())
            for band, (low, high) in SIZE_BANDS.items()
        },
        "ranges": {
            "image_width": _spread(widths),
            "image_height": _spread(heights),
            "boxes_per_image": _spread([len(s.boxes) for s in samples if s.labelled]),
            "object_px": _spread(longer_sides(boxes)),
            "object_m": _spread(longer_sides(boxes) * np.repeat(gsd, counts)),
            "gsd_m": _spread(gsd),
            "altitude_m": _spread([s.altitude_m for s in samples if s.altitude_m is not None]),
        },
    }


def all_boxes(dataset: Dataset) -> Floats:
    return np.concatenate([no_boxes(), *(sample.boxes for sample in dataset.samples)])


def relative_boxes(samples: Iterable[Sample]) -> Floats:
    """Each box's centre x and y, width and height, as shares of its image's sides."""
    parts = (s.boxes / np.tile(s.image.size, 2) for s in samples if len(s.boxes))
    low, high = np.hsplit(np.concatenate([no_boxes(), *parts]), 2)
    return np.hstack([(low + high) / 2, high - low])


def _measures(sample: Sample) -> tuple[float, float, float]:
    try:
        return *sample.image.size, sample.gsd_m or own_gsd(sample.image) or np.nan
    except SkyshiftError:
        return np.nan, np.nan, np.nan  # a missing or damaged image is among the findings


def _spread(values: Floats | list[Any]) -> dict[str, float] | None:
    known = np.asarray(values, float)
    if not len(known := known[~np.isnan(known)]):
        return None
    figures = np.percentile(known, [0, 50, 100]).round(6).tolist()
    return dict(zip(("min", "median", "max"), figures, strict=True))
