"""Tiles of real imagery as a model sees them, to calibrate, check and time an export on."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from skyshift.data.dataset import Pixels, Sample
from skyshift.data.imagery.opening import for_windows
from skyshift.data.imagery.resampling import resized, size_at
from skyshift.errors import SkyshiftError
from skyshift.inference.model import Model

SIDE = 512
TRIES = 4


@dataclass(frozen=True)
class View:
    pixels: Pixels
    told: tuple[float, ...]
    """The altitude, if the model takes one."""


def pick_views(model: Model, samples: Sequence[Sample], count: int) -> list[View]:
    """Up to `count`, at the model's resolution, from all over the samples and all over each."""
    random, views = np.random.default_rng(0), []
    chosen = random.permutation(len(samples))[:count]
    for index in chosen:
        sample = samples[index]
        told = model.told(sample.altitude_m, sample.image.path or sample.name)
        size = size_at(sample.image, sample.gsd_m, model.card.gsd_m)
        image, sides = resized(for_windows(sample.image), size), np.minimum(size, SIDE)
        wanted = min(count // len(chosen), -(-size[0] * size[1] // SIDE**2))
        goal = len(views) + wanted
        # Much of a raster may be nodata.
        for x, y in random.integers(size - sides + 1, size=(TRIES * wanted, 2)).tolist():
            if (
                len(views) < goal
                and (pixels := image.read((x, y, x + sides[0], y + sides[1]))).any()
            ):
                views.append(View(pixels, told))
    if not views:
        raise SkyshiftError(f"{samples[0].image.path}: is all black. Give other imagery as --data.")
    return views
