"""JPEG, PNG and the like: decoded whole, and turned upright by their EXIF orientation."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image

from skyshift.data.dataset import Pixels, Window
from skyshift.data.imagery.memory import ArrayImage
from skyshift.data.imagery.tones import Mask
from skyshift.errors import SkyshiftError

PHOTO_SUFFIXES = frozenset({".jpg", ".jpeg", ".png", ".bmp", ".webp"})
# Naming them keeps a mislabelled file from decoders that start other programs, as EPS's does.
DECODERS = ("JPEG", "PNG", "BMP", "WEBP", "TIFF")
MAX_PHOTO_PIXELS = 1_000_000_000
# Pillow's own limit is below the largest scenes of DOTA.
Image.MAX_IMAGE_PIXELS = MAX_PHOTO_PIXELS

# EXIF orientation: whether to swap the axes, then the step along rows and along columns.
TURNS = {
    2: (False, 1, -1),
    3: (False, -1, -1),
    4: (False, -1, 1),
    5: (True, 1, 1),
    6: (True, 1, -1),
    7: (True, -1, -1),
    8: (True, -1, 1),
}


class PhotoImage:
    """A photo on disk. A `size` from the labels saves opening it, and is checked on reading."""

    __slots__ = ("_size", "path")
    windowed = False

    def __init__(self, path: Path, size: tuple[int, int] | None = None) -> None:
        self.path = path
        self._size = size

    @property
    def size(self) -> tuple[int, int]:
        if self._size is None:
            with _opened(self.path) as image:
                swapped = _turn(image)[0]
                self._size = (image.height, image.width) if swapped else image.size
        return self._size

    def read(self, window: Window | None = None) -> Pixels:
        return self.read_masked(window)[0]

    def read_masked(self, window: Window | None = None) -> tuple[Pixels, Mask | None]:
        with _opened(self.path) as image:
            decoded = from_pillow(image)
        check_size(self.path, decoded.size, self._size)
        self._size = decoded.size
        return decoded.read_masked(window)


def check_size(path: Path, actual: tuple[int, int], stated: tuple[int, int] | None) -> None:
    if stated is not None and tuple(stated) != actual:
        raise SkyshiftError(
            f"{path}: the image is {actual[0]} x {actual[1]} px upright, but its labels say "
            f"{stated[0]} x {stated[1]}. Use the images that were labelled, or correct the labels."
        )


def from_pillow(image: Image.Image) -> ArrayImage:
    swapped, row_step, column_step = _turn(image)
    array = _decode(image)
    return ArrayImage((array.swapaxes(0, 1) if swapped else array)[::row_step, ::column_step])


def _turn(image: Image.Image) -> tuple[bool, int, int]:
    # Pillow turns TIFFs itself. The base method is called because PNG's decodes the whole image.
    exif = {} if image.format == "TIFF" else Image.Image.getexif(image)
    return TURNS.get(exif.get(ExifTags.Base.Orientation, 1), (False, 1, 1))


def _decode(image: Image.Image) -> NDArray:
    tiles = getattr(image, "tile", None)
    if tiles and tiles[0].args in ("RGB;16B", "RGBA;16B") and getattr(image, "filename", ""):
        # Pillow keeps only the high byte of 16-bit colour, which leaves 12-bit data nearly black.
        deep = cv2.imdecode(np.fromfile(image.filename, np.uint8), cv2.IMREAD_UNCHANGED)  # type: ignore[attr-defined]
        if deep is None:
            raise OSError("its 16-bit data is damaged")
        return deep[..., [2, 1, 0, 3][: deep.shape[2]]]
    if image.mode not in ("RGB", "RGBA", "L", "LA", "F") and not image.mode.startswith("I"):
        image = image.convert("RGBA" if image.has_transparency_data else "RGB")
    return np.array(image)


@contextmanager
def _opened(path: Path) -> Iterator[Image.Image]:
    try:
        with warnings.catch_warnings(action="ignore"):
            image = Image.open(path, formats=DECODERS)
        with image:
            if image.width * image.height > MAX_PHOTO_PIXELS:
                raise Image.DecompressionBombError
            yield image
    except Image.DecompressionBombError as error:
        raise SkyshiftError(
            f"{path}: has more than the {MAX_PHOTO_PIXELS:,} pixels that are decoded at once. "
            "Convert it to a tiled GeoTIFF, which is read by window."
        ) from error
    except FileNotFoundError as error:
        raise SkyshiftError(f"{path}: no such image. Restore it, or correct the path.") from error
    except (OSError, SyntaxError, ValueError) as error:
        raise SkyshiftError(
            f"{path}: cannot be read as an image ({error}). Replace the file or remove it."
        ) from error
