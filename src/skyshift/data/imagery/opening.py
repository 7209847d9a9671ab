"""The one way in for imagery: a path, a PIL image or an array becomes an `ImageSource`."""

import os
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from skyshift.data.dataset import ImageSource, Pixels, Window
from skyshift.data.imagery.memory import ArrayImage
from skyshift.data.imagery.photo import PHOTO_SUFFIXES, PhotoImage, from_pillow
from skyshift.data.imagery.raster import RASTER_SUFFIXES, RasterImage
from skyshift.data.imagery.tones import Mask
from skyshift.errors import SkyshiftError
from skyshift.files import StrPath

IMAGE_SUFFIXES = PHOTO_SUFFIXES | RASTER_SUFFIXES

ImageLike = StrPath | Image.Image | NDArray | ImageSource


def open_image(path: StrPath, size: tuple[int, int] | None = None) -> ImageSource:
    """A photo or a raster. The file is not touched until its size or pixels are asked for."""
    path = path if isinstance(path, Path) else Path(path)
    if path.suffix.lower() in RASTER_SUFFIXES:
        return RasterImage(path, size)
    return PhotoImage(path, size)


def as_image(image: ImageLike) -> ImageSource:
    if isinstance(image, str | os.PathLike):
        return open_image(image)
    if isinstance(image, Image.Image):
        return from_pillow(image)
    if isinstance(image, np.ndarray):
        return ArrayImage(image)
    if not hasattr(image, "windowed"):
        raise SkyshiftError(
            f"A {type(image).__name__} is not an image. Pass a path, a PIL image or a NumPy array."
        )
    return image


def read_masked(image: ImageSource, window: Window | None = None) -> tuple[Pixels, Mask | None]:
    """Pixels, and where they hold data; None if everywhere, or if the source cannot tell."""
    if hasattr(image, "read_masked"):
        return image.read_masked(window)
    return image.read(window), None


def for_windows(image: ImageSource) -> ImageSource:
    """The same image, decoded once if each window would otherwise decode all of it."""
    if getattr(image, "too_large_whole", False):
        return replace(image, source=for_windows(image.source))  # type: ignore[type-var, attr-defined]
    return image if image.windowed else ArrayImage(*read_masked(image))


def own_gsd(image: ImageSource) -> float | None:
    """The ground metres a pixel that a raster's georeference gives; None for anything else."""
    return getattr(image, "gsd_m", None)
