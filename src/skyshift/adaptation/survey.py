"""A bounded, evenly spread part of a data set, so that time does not grow with the archive."""

from collections.abc import Sequence

import numpy as np

from skyshift.data.dataset import Sample
from skyshift.data.imagery.memory import ArrayImage
from skyshift.data.imagery.opening import for_windows
from skyshift.data.labels.collector import upright_corners
from skyshift.data.windows import Scene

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
    xs, ys = (np.linspace(0, n, -(-n // SIDE) + 1).astype(int) for n in sample.image.size)
    grid = [
        (xs[i], ys[j], xs[i + 1], ys[j + 1]) for j in range(len(ys) - 1) for i in range(len(xs) - 1)
    ]
    scene, image, parts = Scene(sample), for_windows(sample.image), []
    for x1, y1, x2, y2 in rng.permutation(grid)[:most].tolist():
        corners = upright_corners(np.array([[x1, y1, x2, y2]], float))[0]
        pixels = ArrayImage(image.read((x1, y1, x2, y2)).copy())
        parts.append(scene.part(f"{sample.name}@{x1},{y1}", pixels, corners))
    return parts
