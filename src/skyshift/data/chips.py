"""Cutting a scene into small squares, on a grid or at random places and angles."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import product

import cv2
import numpy as np

from skyshift.boxes import Floats
from skyshift.data.dataset import ImageSource, Pixels, Sample, Window
from skyshift.data.imagery.memory import crop
from skyshift.data.imagery.opening import for_windows
from skyshift.data.imagery.raster import RasterImage
from skyshift.data.imagery.resampling import ResizedImage
from skyshift.data.listing import stem_of
from skyshift.data.windows import Scene, ignored_share

LEAST_USABLE = 0.5
"""A chip without objects is dropped if less of it than this has data and is not ignored."""

_UNIT_SQUARE = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) / 2


@dataclass(frozen=True, slots=True)
class ChipImage:
    """A square of `scene` at the scene's own scale, black where it runs past the edge."""

    scene: ImageSource
    centre: tuple[float, float]
    side: int
    degrees: float = 0.0
    path = None
    windowed = False

    @property
    def size(self) -> tuple[int, int]:
        return self.side, self.side

    @property
    def corners(self) -> Floats:
        """In the scene's pixels, clockwise from the chip's top left."""
        cos, sin = math.cos(math.radians(self.degrees)), math.sin(math.radians(self.degrees))
        return self.side * _UNIT_SQUARE @ [[cos, sin], [-sin, cos]] + self.centre

    @property
    def surroundings(self) -> Window:
        """The scene's pixels that it is made from."""
        corners, margin = self.corners, 1 if self.degrees else 0
        low = np.maximum(np.floor(corners.min(0)) - margin, 0)
        high = np.minimum(np.ceil(corners.max(0)) + margin, self.scene.size)
        return int(low[0]), int(low[1]), int(high[0]), int(high[1])

    def read(self, window: Window | None = None) -> Pixels:
        around, corners = self.surroundings, self.corners
        axes = np.column_stack([corners[1] - corners[0], corners[3] - corners[0]]) / self.side
        # OpenCV counts from the centre of the first pixel; boxes count from its corner.
        origin = corners[0] - around[:2] + axes.sum(1) / 2 - 0.5
        pixels = cv2.warpAffine(
            _ready(self.scene).read(around),  # type: ignore[arg-type]
            np.column_stack([axes, origin]),
            self.size,
            flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
            borderMode=cv2.BORDER_REPLICATE if self.degrees else cv2.BORDER_CONSTANT,
        )
        return crop(pixels, window)


@lru_cache(maxsize=1)
def _ready(scene: ImageSource) -> ImageSource:
    """Chips are read scene by scene, so a photo is decoded once for all of them."""
    if isinstance(scene, ResizedImage):
        return replace(scene, source=for_windows(scene.source))
    return for_windows(scene)


def on_grid(scene: ImageSource, side: int, step: int) -> Iterator[ChipImage]:
    """Chips that cover the scene. The last of each row and column is moved back to fit."""
    xs, ys = ([*range(0, n - side, step), max(0, n - side)] for n in scene.size)
    for y, x in product(ys, xs):
        yield ChipImage(scene, (x + side / 2, y + side / 2), side)


def at_random(
    scene: ImageSource, side: int, count: int, rotate: bool, random: np.random.Generator
) -> Iterator[ChipImage]:
    """Up to `count` chips wholly inside the scene; one at an angle that cannot fit is not made."""
    for _ in range(count):
        degrees = random.uniform(0, 360) if rotate else 0.0
        span = np.ptp(ChipImage(scene, (0, 0), side, degrees).corners[:, 0])
        if span <= min(scene.size):
            room = np.subtract(scene.size, span)
            start = random.uniform(0, room) if rotate else random.integers(0, room + 1)
            x, y = (start + span / 2).tolist()
            yield ChipImage(scene, (x, y), side, degrees)


def labelled_chip(
    scene: Scene, image: ChipImage, number: int, square: float | None
) -> Sample | None:
    """The chip with its labels and presence flag; None if it shows too little to be of use.

    With `square`, each box becomes a square of that side about the object's centre.
    """
    x, y = (round(value) for value in image.centre)
    turn = f"_r{image.degrees:.0f}" if image.degrees else ""
    name = f"{number:06}_{stem_of(scene.sample.name)}_x{x}_y{y}{turn}.png"
    chip = scene.part(name, image, image.corners, square)
    if not len(chip.boxes):
        source = image.scene
        data = source.data_share(image.surroundings) if isinstance(source, RasterImage) else 1
        if min(data, 1 - ignored_share(chip)) < LEAST_USABLE:
            return None
    # The rim of an object, or an ignore region, leaves open whether the chip has one.
    if not chip.labelled or (len(chip.ignore) and not len(chip.boxes)):
        return chip
    whole = np.array([[0.0, 0, *image.size]])
    return replace(chip, occupied=whole) if len(chip.boxes) else replace(chip, vacant=whole)
