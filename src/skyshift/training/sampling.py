"""Choosing which crops to train on. A step's choice depends only on its random generator."""

from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import replace

import numpy as np

from skyshift.boxes import Floats, Ints
from skyshift.data.dataset import Sample
from skyshift.training.cache import ImageCache
from skyshift.training.crops import Crop, View, cut
from skyshift.training.settings import CropSettings

Spot = tuple[int, float, float]
"""A sample's index in its sampler, and a point in its image."""

DECODED_PER_USED = 3
"""When the data outgrows the cache: pixels newly decoded for each pixel trained on."""
STEPS_A_PASS, MOST_DECODED = 1500, 8e6
"""Large photos change faster, so that a run sees them all, up to this many pixels a step."""


class _Pool:
    """A run of images that fits in `room` bytes, and slides along `members` as steps pass."""

    def __init__(self, members: Ints, pixels: float, room: float, used: int) -> None:
        self.members = members
        self.size = min(len(members), max(1, int(room / (3 * pixels))))
        self.complete = self.size == len(members)
        in_time = min(len(members) / STEPS_A_PASS, MOST_DECODED / pixels)
        self.turnover = max(DECODED_PER_USED * used / pixels, in_time)

    def at(self, step: int) -> Ints:
        places = int(step * self.turnover) + np.arange(self.size)
        return self.members[places % max(1, len(self.members))]


class CropSampler:
    """Draws crops from samples, many of them around an object, and rare classes more often.

    `zoom` enlarges every crop.
    """

    def __init__(
        self,
        samples: Sequence[Sample],
        settings: CropSettings,
        cache: ImageCache,
        zoom: float = 1.0,
    ) -> None:
        self.settings, self.cache, self.zoom = settings, cache, zoom
        self.samples = [samples[i] for i in np.random.default_rng(0).permutation(len(samples))]
        counts = np.bincount(np.concatenate([sample.classes for sample in self.samples]))
        self._rarity = 1 / np.sqrt(np.maximum(counts, 1))
        # The root keeps a few crowded images from taking most of the crops.
        self._interest = np.sqrt([self._rarity[sample.classes].sum() for sample in self.samples])

        sizes = [cache.pixels_held(sample.image) for sample in self.samples[:32]]
        pixels, room = float(np.mean(sizes)), cache.limit_bytes / 2
        everything, used = np.arange(len(samples)), settings.batch * settings.side**2
        self._anywhere = self._with_objects = _Pool(everything, pixels, room, used)
        if not self._anywhere.complete:
            # Images with objects may be so few that a single pool would often hold none.
            self._anywhere = _Pool(everything, pixels, room / 2, used // 2)
            self._with_objects = _Pool(np.flatnonzero(self._interest), pixels, room / 2, used // 2)

    def draw(
        self,
        count: int,
        step: int,
        rng: np.random.Generator,
        workers: Executor | None = None,
        spots: Sequence[Spot] = (),
    ) -> list[Crop]:
        """`count` crops, of which the first ones hold `spots`."""
        pool = self._with_objects.at(step)
        interest, rest = self._interest[pool], count - len(spots)
        aimed = min(rest, int(count * self.settings.object_share + rng.random())) * interest.any()
        places: list[tuple[int, Floats | None]] = [(i, np.array([x, y, x, y])) for i, x, y in spots]
        for index in rng.choice(pool, aimed, p=interest / interest.sum()) if aimed else ():
            odds = self._rarity[self.samples[index].classes]
            box = self.samples[index].boxes[rng.choice(len(odds), p=odds / odds.sum())]
            places.append((int(index), box))
        places += [
            (int(index), None) for index in rng.choice(self._anywhere.at(step), rest - aimed)
        ]
        origins = [(index, self._view(self.samples[index], at, rng)) for index, at in places]
        return list((workers.map if workers else map)(self._cut, origins))

    def _cut(self, origin: tuple[int, View]) -> Crop:
        sample = self.samples[origin[0]]
        crop = cut(sample, origin[1], self.settings.side, self.cache)
        # Shrinking every crop stands for flying higher.
        altitude_m = sample.altitude_m and sample.altitude_m / self.zoom
        return replace(crop, origin=origin, altitude_m=altitude_m)

    def _view(self, sample: Sample, box: Floats | None, rng: np.random.Generator) -> View:
        scale = self.zoom
        low, high = self.settings.scales
        if box is not None and (length := (box[2:] - box[:2]).max() * scale):
            # Large objects stay recognisable when shrunk further.
            low = np.clip(self.settings.smallest_length / length, low / 2.4, low)
        scale *= np.exp(rng.uniform(np.log(low), np.log(high)))
        size, half = np.array(sample.image.size), self.settings.side / scale / 2
        if box is None:
            centre = rng.uniform(0, size)
        else:
            centre = (box[:2] + box[2:]) / 2 + rng.uniform(-0.7, 0.7, 2) * half
        margin = np.minimum(half, size / 2)
        pose = rng.random()
        if pose < self.settings.upright_share:
            degrees = 0.0
        elif pose < 1 - self.settings.free_turn_share:
            degrees = 90.0 * rng.integers(4)
        else:
            degrees = rng.uniform(0, 360)
        return View(np.clip(centre, margin, size - margin), scale, degrees, rng.random() < 0.5)
