"""A bounded, evenly spread part of a data set, so that time does not grow with the archive."""

from collections.abc import Sequence

import numpy as np

from skyshift.boxes import holding
from skyshift.data.dataset import Sample
from skyshift.data.imagery.memory import ArrayImage
from skyshift.data.imagery.opening import for_windows
from skyshift.data.windows import Scene, grid_of

SIDE = 1024


def survey(samples: Sequence[Sample], megapixels: float) -> list[Sample]:
    """Samples in a fixed shuffled order, up to `megapixels`. A large image gives a few windows."""
    rng, left = np.random.default_rng(0), megapixels * 1e6
    chosen = []
    # A person's flags must not be lost to chance, so those samples come first.
    order = sorted(rng.permutation(len(samples)), key=lambda i: not len(_flags(samples[i])))
    flagged = sum(bool(len(_flags(sample))) for sample in samples)
    for done, index in enumerate(order):
        sample = samples[index]
        parts = [sample]
        if max(sample.image.size) > 1.5 * SIDE:
            sharing = (flagged if done < flagged else len(samples)) - done
            parts = _windows(sample, max(1, round(left / sharing / SIDE**2)), rng)
        chosen += parts
        left -= sum(np.prod(part.image.size) for part in parts)
        if left <= 0:
            break
    return chosen


def _flags(sample: Sample) -> np.ndarray:
    return np.concatenate([sample.occupied, sample.vacant])


def _windows(sample: Sample, most: int, rng: np.random.Generator) -> list[Sample]:
    """Windows with labelled objects come first, since scores rest on them."""
    grid = rng.permutation(np.array(grid_of(sample.image.size, SIDE)))
    objects = np.concatenate([sample.boxes, sample.occupied])
    centres = (objects[:, :2] + objects[:, 2:]) / 2
    empty = ~holding(grid, centres).any(0)
    scene, image, parts = Scene(sample), for_windows(sample.image), []
    for x1, y1, x2, y2 in grid[np.argsort(empty, kind="stable")[:most]].tolist():
        window = x1, y1, x2, y2
        parts.append(scene.window(window, ArrayImage(image.read(window).copy())))
    return parts
