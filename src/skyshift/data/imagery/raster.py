"""GeoTIFF and other rasters, read by window at any resolution."""

import math
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from skyshift.data.dataset import Pixels, Window
from skyshift.data.imagery.georeference import Georeference
from skyshift.data.imagery.memory import crop
from skyshift.data.imagery.photo import check_size
from skyshift.data.imagery.raster_file import RasterFile, Region, open_file
from skyshift.data.imagery.tones import Mask

RASTER_SUFFIXES = frozenset({".tif", ".tiff", ".jp2"})

# A patch of the nodata colour that is no longer than this is an object, not a hole.
LONGEST_PATCH_M = 30
LONGEST_PATCH_PX = 400


@dataclass(frozen=True, slots=True)
class RasterImage:
    """A raster, or a region of one shown at any size."""

    path: Path
    shown_size: tuple[int, int] | None = None
    """With no region, this is only what the labels state, and is checked on reading."""
    region: Region | None = None

    @property
    def windowed(self) -> bool:
        return True

    @property
    def size(self) -> tuple[int, int]:
        return self.shown_size or open_file(self.path).size

    @property
    def georeference(self) -> Georeference | None:
        whole = open_file(self.path).georeference
        return whole and whole.view(self._origin, self._scale)

    @property
    def pixel_sides_m(self) -> tuple[float, float] | None:
        """A pixel's ground width and height at the scene's centre. In degrees they differ."""
        sides = open_file(self.path).pixel_sides_m
        return sides and (sides[0] * self._scale[0], sides[1] * self._scale[1])

    @property
    def gsd_m(self) -> float | None:
        sides = self.pixel_sides_m
        return math.sqrt(sides[0] * sides[1]) if sides else None

    def view(
        self, window: Window | None = None, size: tuple[int, int] | None = None
    ) -> "RasterImage":
        """A window of this image as an image of its own, resampled to `size` if given."""
        x1, y1, x2, y2 = window = window or (0, 0, *self.size)
        return RasterImage(self.path, size or (x2 - x1, y2 - y1), self._in_file(window))

    def data_share(self, window: Window) -> float:
        """How much of the window is not nodata, from a coarse look."""
        file = open_file(self.path)
        if not file.may_have_holes:
            return 1.0
        _, valid, blank = file.read(self._in_file(window), (64, 64), smooth=False)
        return float((valid if blank is None else valid & ~blank).mean())

    def read(self, window: Window | None = None) -> Pixels:
        return self.read_masked(window)[0]

    def read_masked(self, window: Window | None = None) -> tuple[Pixels, Mask | None]:
        file = open_file(self.path)
        if self.region is None:
            check_size(self.path, file.size, self.shown_size)
        x1, y1, x2, y2 = window = window or (0, 0, *self.size)
        bands, valid, blank = file.read(self._in_file(window), (x2 - x1, y2 - y1))
        if blank is not None and blank.any():
            valid &= ~self._holes(file, window, blank)
        return file.render(bands, valid), None if valid.all() else valid

    def _holes(self, file: RasterFile, window: Window, blank: Mask) -> Mask:
        """The patches of the nodata colour that are long or touch the scene's edge.

        Looking as far beyond the window as a patch may be long makes every window agree.
        """
        gsd_m = self.gsd_m
        reach = min(LONGEST_PATCH_PX, math.ceil(LONGEST_PATCH_M / gsd_m) if gsd_m else math.inf)
        x1, y1, x2, y2 = window
        if blank.all() and max(x2 - x1, y2 - y1) > reach:
            return blank
        origin, scale = np.array(self._origin), np.array(self._scale)
        first = np.maximum(np.subtract((x1, y1), reach), np.ceil(-origin / scale - 1e-6))
        last = np.minimum(np.add((x2, y2), reach), np.floor((file.size - origin) / scale + 1e-6))
        left, top, right, bottom = (int(edge) for edge in (*first, *last))
        size = right - left, bottom - top
        around = file.read(self._in_file((left, top, right, bottom)), size)[2]
        _, patches, stats, _ = cv2.connectedComponentsWithStats(np.asarray(around, np.uint8))
        start, extent = stats[:, :2], stats[:, 2:4]
        is_hole = ((start == 0) | (start + extent == size) | (extent > reach)).any(1)
        is_hole[0] = False
        return is_hole[crop(patches, (x1 - left, y1 - top, x2 - left, y2 - top))]

    @property
    def _origin(self) -> tuple[float, float]:
        return self.region[:2] if self.region else (0, 0)

    @property
    def _scale(self) -> tuple[float, float]:
        if self.region is None:
            return 1, 1
        x1, y1, x2, y2 = self.region
        return (x2 - x1) / self.size[0], (y2 - y1) / self.size[1]

    def _in_file(self, window: Window) -> Region:
        (left, top), (across, down) = self._origin, self._scale
        x1, y1, x2, y2 = window
        return left + x1 * across, top + y1 * down, left + x2 * across, top + y2 * down
