"""Showing an image, and its labels, at another ground resolution."""

import math
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from PIL import Image

from skyshift.data.dataset import ImageSource, Pixels, Sample, Window
from skyshift.data.imagery.opening import own_gsd, read_masked
from skyshift.data.imagery.raster import RasterImage
from skyshift.data.imagery.tones import Mask
from skyshift.errors import SkyshiftError

# Training varies the scale by more than this, and resampling would only blur.
TOLERANCE = 0.1
MAX_ENLARGEMENT = 8
MOST_ENLARGED_PIXELS = 50_000_000


@dataclass(frozen=True, slots=True)
class ResizedImage:
    """Any image at another size. Its windows agree with the whole."""

    source: ImageSource
    size: tuple[int, int]

    @property
    def path(self) -> Path | None:
        return self.source.path

    @property
    def windowed(self) -> bool:
        return self.source.windowed

    @property
    def too_large_whole(self) -> bool:
        """Whether to hold the source, and enlarge only the windows that are asked for."""
        return math.prod(self.size) > max(MOST_ENLARGED_PIXELS, math.prod(self.source.size))

    def read(self, window: Window | None = None) -> Pixels:
        return self.read_masked(window)[0]

    def read_masked(self, window: Window | None = None) -> tuple[Pixels, Mask | None]:
        x1, y1, x2, y2 = window or (0, 0, *self.size)
        scale = np.divide(self.source.size, self.size)
        start, end = scale * (x1, y1), np.minimum(scale * (x2, y2), self.source.size)
        reach = np.ceil(scale) + 1  # of the filter
        first = np.maximum(np.floor(start - reach), 0)
        last = np.minimum(np.ceil(end + reach), self.source.size)
        left, top, right, bottom = (int(edge) for edge in (*first, *last))
        pixels, valid = read_masked(self.source, (left, top, right, bottom))
        size, box = (x2 - x1, y2 - y1), (*(start - first), *(end - first))
        if valid is not None:
            valid = np.array(Image.fromarray(valid).resize(size, Image.Resampling.NEAREST, box))
        return np.array(Image.fromarray(pixels).resize(size, Image.Resampling.BILINEAR, box)), valid


def check_gsd(gsd_m: float | None) -> None:
    if gsd_m is not None and not 0 < gsd_m < math.inf:
        raise SkyshiftError(f"--gsd is {gsd_m}. Give ground metres a pixel, such as 0.125.")


def size_at(
    image: ImageSource, gsd_m: float | None, wanted_m: float | None, tolerance: float = TOLERANCE
) -> tuple[int, int]:
    """The size that gives `image` square pixels of `wanted_m`; its own if either is unknown.

    A `gsd_m` that is given counts for more than the image's georeference.
    """
    check_gsd(gsd_m)
    if wanted_m is None or (gsd_m := gsd_m or own_gsd(image)) is None:
        return image.size
    across, down = getattr(image, "pixel_sides_m", None) or (1, 1)
    aspect = math.sqrt(across / down)
    factors = gsd_m * aspect / wanted_m, gsd_m / aspect / wanted_m
    if gsd_m / wanted_m > MAX_ENLARGEMENT:
        raise SkyshiftError(
            f"{image.path or 'The image'}: its pixels of {gsd_m:.3g} m are over {MAX_ENLARGEMENT} "
            f"times the {wanted_m:.3g} m that is needed, too coarse to show the same objects. "
            "Use finer imagery or, if its resolution is misread, pass --gsd in metres a pixel."
        )
    if all(abs(factor - 1) <= tolerance for factor in factors):
        return image.size
    width, height = image.size
    return max(1, round(width * factors[0])), max(1, round(height * factors[1]))


def resized(image: ImageSource, size: tuple[int, int]) -> ImageSource:
    if size == image.size:
        return image
    # GDAL can answer from a raster's overviews.
    return image.view(size=size) if isinstance(image, RasterImage) else ResizedImage(image, size)


def with_own_gsd(sample: Sample) -> Sample:
    """The sample with its raster's ground resolution, unless it was given one."""
    return (
        sample if sample.gsd_m or not (own := own_gsd(sample.image)) else replace(sample, gsd_m=own)
    )


def resample_sample(sample: Sample, wanted_m: float | None, tolerance: float = TOLERANCE) -> Sample:
    """The sample as a model of `wanted_m` metres a pixel sees it in detection."""
    if wanted_m is None or not (sample.gsd_m or own_gsd(sample.image)):
        return sample
    size = size_at(sample.image, sample.gsd_m, wanted_m, tolerance)
    if size == sample.image.size:
        return sample
    scale = np.divide(size, sample.image.size)
    return replace(
        sample,
        image=resized(sample.image, size),
        boxes=sample.boxes * np.tile(scale, 2),
        ignore=sample.ignore * np.tile(scale, 2),
        occupied=sample.occupied * np.tile(scale, 2),
        vacant=sample.vacant * np.tile(scale, 2),
        corners=None if sample.corners is None else sample.corners * scale,
        areas=None if sample.areas is None else sample.areas * scale.prod(),
        gsd_m=wanted_m,
    )
