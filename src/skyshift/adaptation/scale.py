"""How large the target's objects are beside the source's."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from skyshift.adaptation.survey import survey
from skyshift.boxes import Detections, area, longer_sides
from skyshift.data.dataset import Sample
from skyshift.data.imagery.resampling import resample_sample
from skyshift.inference.model import Model

ZOOMS = (1.0, 2.0, 0.5, 3.0, 0.25)
PROBE_MEGAPIXELS, MEASURED_MEGAPIXELS = 3, 16
FEWEST_OBJECTS, BEST_FEW = 12, 24
LIMITS = (0.2, 5.0)
MIXED = 6
"""A class's ninth decile of length over its first: about 2 for cars, and 10 for ships."""


@dataclass(frozen=True)
class Scale:
    ratio: float = 1.0
    evidence: str | None = None
    """What the ratio was worked out from; None if nothing told it."""


def zoomed(sample: Sample, zoom: float) -> Sample:
    """The sample as if flown that many times lower."""
    resampled = resample_sample(replace(sample, gsd_m=zoom), 1.0, 0.02)
    return replace(resampled, gsd_m=None, altitude_m=sample.altitude_m and sample.altitude_m / zoom)


def has_mixed_sizes(samples: Sequence[Sample]) -> bool:
    """Whether most objects are of a class that comes in very different sizes."""
    classes = np.concatenate([sample.classes for sample in samples])
    lengths = longer_sides(np.concatenate([sample.boxes for sample in samples]))
    mixed = 0
    for index in np.unique(classes):
        short, long = np.quantile(own := lengths[classes == index], [0.1, 0.9])
        mixed += len(own) * bool(long >= MIXED * short)
    return 2 * mixed > len(lengths)


def estimate_scale(model: Model, source: Sequence[Sample], target: Sequence[Sample]) -> Scale:
    """From ground resolution if both have it, else altitude, else the size of sure detections."""
    if all(2 * sum(bool(s.gsd_m) for s in part) > len(part) for part in (source, target)):
        return Scale(1.0, "ground resolution")
    # Where sizes are mixed, larger detections may only be larger ships.
    seen = None if has_mixed_sizes(source) else _from_detections(model, source, target)
    here, there = _altitude(source), _altitude(target)
    if here and there:
        ratio = float(np.clip(here / there, *LIMITS))
        # Another camera makes altitude misleading; the detections then disagree widely. They
        # lean towards the source's sizes, where the model is surest.
        if seen is None or 0.5 < ratio / seen < 1.7:
            return Scale(ratio, "altitude")
    return Scale(seen, "the size of detections") if seen else Scale()


def _altitude(samples: Sequence[Sample]) -> float | None:
    known = [s.altitude_m for s in samples if s.altitude_m and s.altitude_m > 0]
    return float(np.exp(np.log(known).mean())) if 2 * len(known) > len(samples) else None


def _from_detections(
    model: Model, source: Sequence[Sample], target: Sequence[Sample]
) -> float | None:
    probe = survey(target, PROBE_MEGAPIXELS)
    found = {
        zoom: Detections.join(list(model.detect_samples(zoomed(s, zoom) for s in probe)))
        for zoom in ZOOMS
    }

    def sureness(zoom: float) -> float:
        # The best few, not all: enlarged ground always holds more false alarms.
        return np.sort(found[zoom].scores)[-BEST_FEW:].sum() / BEST_FEW

    zoom = max(ZOOMS, key=lambda zoom: sureness(zoom) * (1.05 if zoom == 1 else 1))
    # Empty ground has a favourite zoom too, but its best boxes score below nearly all true ones.
    true = Detections.join(list(model.detect_samples(survey(source, PROBE_MEGAPIXELS)))).scores
    if len(true) and sureness(zoom) < 0.99 * np.quantile(true, 0.1):
        return None
    wider = (zoomed(sample, zoom) for sample in survey(target, MEASURED_MEGAPIXELS / max(1, zoom)))
    sure = Detections.join(
        list(model.detect_samples(wider, threshold=(4 * model.card.threshold + 1) / 5))
    )
    if len(sure) < FEWEST_OBJECTS:
        return None
    classes = np.concatenate([sample.classes for sample in source])
    sizes = np.sqrt(area(np.concatenate([sample.boxes for sample in source])))
    usual = {index: np.median(sizes[classes == index]) for index in np.unique(classes)}
    ratios = [
        size / usual[k]
        for size, k in zip(np.sqrt(area(sure.boxes)), sure.classes, strict=True)
        if k in usual
    ]
    return float(np.clip(np.median(ratios) / zoom, *LIMITS))
