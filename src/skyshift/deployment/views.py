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
TRIES, SPARE_TRIES = 4, 60


@dataclass(frozen=True)
class View:
    pixels: Pixels
    altitude_m: float | None = None
    """Only for a conditioned model."""


def pick_views(model: Model, samples: Sequence[Sample], count: int) -> list[View]:
    """Up to `count`, at the model's resolution, from all over the samples and all over each."""
    random = np.random.default_rng(0)
    views: list[View] = []
    chosen = random.permutation(len(samples))[:count]
    for index in chosen:
        sample = samples[index]
        told = model.told(sample.altitude_m, sample.image.path or sample.name)
        size = size_at(sample.image, sample.gsd_m, model.card.gsd_m)
        image, sides = resized(for_windows(sample.image), size), np.minimum(size, SIDE)
        wanted = min(count // len(chosen), -(-size[0] * size[1] // SIDE**2))
        goal = len(views) + wanted
        # Most of a raster may be nodata, as beside a road or a river.
        places = random.random((TRIES * wanted + SPARE_TRIES * image.windowed, 2))
        for x, y in (places * (size - sides + 1)).astype(int).tolist():
            window = x, y, x + int(sides[0]), y + int(sides[1])
            if len(views) < goal and (pixels := image.read(window)).any():
                views.append(View(pixels, *told))
    if not views:
        raise SkyshiftError(
            f"{samples[0].image.path}: is black wherever it was tried. Give other imagery."
        )
    return views
