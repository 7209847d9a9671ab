"""An image that is already in memory."""

import numpy as np
from numpy.typing import NDArray

from skyshift.data.dataset import Pixels, Window
from skyshift.data.imagery.tones import Mask, render
from skyshift.errors import SkyshiftError


def crop(array: NDArray, window: Window | None) -> NDArray:
    if window is None:
        return array
    x1, y1, x2, y2 = window
    return array[y1:y2, x1:x2]


class ArrayImage:
    """A grey, RGB or RGBA array, (H, W) or (H, W, C). Other types than uint8 are stretched."""

    path = None
    windowed = False

    def __init__(self, pixels: NDArray, valid: Mask | None = None) -> None:
        shaped = pixels.ndim == 2 or (pixels.ndim == 3 and pixels.shape[2] <= 4)
        if not shaped or not pixels.size or pixels.dtype.kind not in "buif":
            raise SkyshiftError(
                f"An array of shape {pixels.shape} and type {pixels.dtype} is not an image. "
                "Pass numbers as (height, width) or (height, width, 3), in RGB order."
            )
        self._pixels, own_mask = render(pixels)
        self._valid = own_mask if valid is None else valid

    @property
    def size(self) -> tuple[int, int]:
        return self._pixels.shape[1], self._pixels.shape[0]

    def read(self, window: Window | None = None) -> Pixels:
        return np.ascontiguousarray(crop(self._pixels, window))

    def read_masked(self, window: Window | None = None) -> tuple[Pixels, Mask | None]:
        return self.read(window), None if self._valid is None else crop(self._valid, window)
