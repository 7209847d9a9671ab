"""Samples that show the same pixels of the same file."""

import os
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from skyshift.boxes import intersection
from skyshift.data.dataset import Sample

_WHOLE = (0, 0, np.inf, np.inf)


def apart_from(samples: Sequence[Sample], others: Sequence[Sample]) -> list[Sample]:
    """The samples that share no file, or no part of a raster, with any of `others`."""
    if not others:
        return list(samples)
    taken = defaultdict(list)
    for other in others:
        if other.image.path:
            taken[os.path.realpath(other.image.path)].append(_region(other))

    def is_apart(sample: Sample) -> bool:
        regions = sample.image.path and taken.get(os.path.realpath(sample.image.path))
        return not regions or not intersection(np.array([_region(sample)]), np.array(regions)).any()

    return list(filter(is_apart, samples))


def _region(sample: Sample) -> tuple[float, ...]:
    """A video's frames are strips that lie side by side, so that one is apart from the others."""
    image = getattr(sample.image, "source", sample.image)
    if (moment := getattr(image, "pts", None)) is not None:
        return moment, 0, moment + 1, 1
    return getattr(image, "region", None) or _WHOLE
