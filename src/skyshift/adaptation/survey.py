"""A bounded, evenly spread part of a data set, so that time does not grow with the archive."""

from collections.abc import Sequence

import numpy as np

from skyshift.data.dataset import Sample
from skyshift.data.imagery.memory import ArrayImage
from skyshift.data.imagery.opening import for_windows
from skyshift.data.windows import Scene, grid_of

SIDE = 1024


def survey(samples: Sequence[Sample], megapixels: float) -> list[Sample]:
    """Samples in a fixed shuffled order, up to `megapixels`. A large image gives a few windows."""
    rng, left = np.random.default_rng(0), megapixels * 1e6
    chosen = []
    for done, index in enumerate(rng.permutation(len(samples))):
        sample = samples[index]
        parts = [sample]
        if max(sample.image.size) > 1.5 * SIDE:
            parts = _windows(sample, max(1, round(left / (len(samples) - done) / SIDE**2)), rng)
        chosen += parts
        left -= sum(np.prod(part.image.size) for part in parts)
        if left <= 0:
            break
    return chosen


def _windows(sample: Sample, most: int, rng: np.random.Generator) -> list[Sample]:
    """Windows with labelled objects come first, since scores rest on them."""
    grid = rng.permutation(np.array(grid_of(sample.image.size, SIDE)))
    centres = (sample.boxes[:, None, :2] + sample.boxes[:, None, 2:]) / 2
    empty = ~((centres >= grid[:, :2]) & (centres < grid[:, 2:])).all(-1).any(0)
    scene, image, parts = Scene(sample), for_windows(sample.image), []
    for x1, y1, x2, y2 in grid[np.argsort(empty, kind="stable")[:most]].tolist():
        window = x1, y1, x2, y2
        parts.append(scene.window(window, ArrayImage(image.read(window).copy())))
    return parts
