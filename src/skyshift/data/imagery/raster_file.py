"""One open raster file: which bands are the picture, where it has data, and its one stretch."""

import os
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property, lru_cache
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from skyshift.data.dataset import Pixels
from skyshift.data.imagery.georeference import Georeference, known_crs
from skyshift.data.imagery.tones import (
    SURVEY_SIDE,
    Mask,
    Stretch,
    find_stretch,
    real_values,
    to_rgb,
)
from skyshift.errors import SkyshiftError, require

Region = tuple[float, float, float, float]
"""`x1, y1, x2, y2` in the file's own pixels."""

MAX_RASTER_PIXELS = 250_000_000_000
# GDAL's default is a share of the machine's memory, which a large scene would fill.
BLOCK_CACHE_BYTES = 128 << 20
# Naming them keeps out formats that merely point at other files or addresses.
DRIVERS = ["GTiff", "JP2OpenJPEG", "PNG", "JPEG"]
COLOURS = ("red", "green", "blue")


def open_file(path: Path) -> "RasterFile":
    """The file, kept open between reads. GDAL's handles cannot cross threads or forks."""
    try:
        status = path.stat()
    except FileNotFoundError as error:
        raise SkyshiftError(f"{path}: no such image. Restore it, or correct the path.") from error
    version = status.st_ino, status.st_size, status.st_mtime_ns
    return _open(path, version, os.getpid(), threading.get_ident())


@lru_cache(maxsize=32)
def _open(path: Path, *_key: object) -> "RasterFile":
    return RasterFile(path)


class RasterFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._rasterio = rasterio = require("rasterio", "geo", f"Reading {path}")
        if "GDAL_CACHEMAX" not in os.environ:
            rasterio.env.set_gdal_config("GDAL_CACHEMAX", BLOCK_CACHE_BYTES)
        # Listing the folder on each open would make a folder of chips quadratic.
        quick = rasterio.Env(GDAL_DISABLE_READDIR_ON_OPEN="TRUE")
        with self._reading(), quick, warnings.catch_warnings(action="ignore"):
            self._file = file = rasterio.io.DatasetReader(str(path.absolute()), driver=DRIVERS)
        self.size: tuple[int, int] = file.width, file.height
        if file.width * file.height > MAX_RASTER_PIXELS:
            raise SkyshiftError(
                f"{path}: {file.width:,} x {file.height:,} px is over the limit of "
                f"{MAX_RASTER_PIXELS:,} pixels. Split it, for example with gdal_retile."
            )
        if "complex" in file.dtypes[0]:
            raise SkyshiftError(f"{path}: holds complex numbers. Convert it to amplitude first.")
        self._tags = [tag.name for tag in file.colorinterp]
        self.bands = self._choose_bands()
        self._eight_bit = file.dtypes[0] == "uint8"
        self._palette = self._read_palette() if self._tags[0] == "palette" else None

    @cached_property
    def georeference(self) -> Georeference | None:
        file = self._file
        if file.transform.is_identity or file.transform.is_degenerate:
            return None
        crs = known_crs(file.crs.to_wkt()) if file.crs else None
        return Georeference(tuple(file.transform)[:6], crs)

    @cached_property
    def pixel_sides_m(self) -> tuple[float, float] | None:
        centre = self.size[0] / 2, self.size[1] / 2
        return self.georeference.pixel_sides_m(centre) if self.georeference else None

    @property
    def may_have_holes(self) -> bool:
        flags = [flag.name for flag in self._file.mask_flag_enums[0]]
        return flags != ["all_valid"] or "alpha" in self._tags or "float" in self._file.dtypes[0]

    def read(
        self, region: Region, size: tuple[int, int], smooth: bool = True
    ) -> tuple[NDArray, Mask, Mask | None]:
        """Raw bands (H, W, C), where they hold data, and where they equal an 8-bit nodata value.

        The last is kept apart because such a value is also a colour: a white car, a black shadow.
        """
        bands = self._read(self.bands, region, size, smooth and self._palette is None)
        valid = self._unmasked(bands, region, size)
        blank = self._equals_nodata(bands)
        if blank is not None and not self._eight_bit:
            return bands, valid & ~blank, None
        return bands, valid, blank

    def render(self, bands: NDArray, valid: Mask) -> Pixels:
        if self._palette is not None:
            return to_rgb(self._palette[bands[..., 0]], valid, None)
        return to_rgb(bands, valid, None if self._eight_bit else self._stretch)

    def _choose_bands(self) -> list[int]:
        described = [(text or "").strip().lower() for text in self._file.descriptions]
        for names in (described, self._tags):
            if set(COLOURS) <= set(names):
                return [names.index(colour) + 1 for colour in COLOURS]
        others = [index for index, tag in enumerate(self._tags, 1) if tag != "alpha"] or [1]
        return others[:3] if len(others) >= 3 else others[:1]

    def _read_palette(self) -> NDArray[np.uint8]:
        palette = np.zeros((1 << 16, 3), np.uint8)
        for index, colour in self._file.colormap(1).items():
            palette[index] = colour[:3]
        return palette

    @cached_property
    def _alpha(self) -> int | None:
        if "alpha" not in self._tags[1:]:
            return None
        index = self._tags.index("alpha", 1) + 1
        # GDAL tags any fourth 8-bit band as alpha unless told otherwise, infrared included.
        # A true mask is mostly one value where it is not zero.
        values = self._read([index], *self._survey, smooth=False)
        values = values[values > 0]
        return index if not values.size or np.mean(values == values.max()) > 0.5 else None

    @cached_property
    def _stretch(self) -> Stretch:
        return find_stretch(*self.read(*self._survey, smooth=False)[:2])

    @property
    def _survey(self) -> tuple[Region, tuple[int, int]]:
        width, height = self.size
        return (0, 0, width, height), (min(width, SURVEY_SIDE), min(height, SURVEY_SIDE))

    def _unmasked(self, bands: NDArray, region: Region, size: tuple[int, int]) -> Mask:
        valid = real_values(bands)
        if self._alpha:
            valid &= self._read([self._alpha], region, size, smooth=False)[..., 0] > 0
        if [flag.name for flag in self._file.mask_flag_enums[0]] == ["per_dataset"]:
            with self._reading():
                window = self._window(region)
                valid &= self._file.read_masks(1, window=window, out_shape=size[::-1]) > 0
        return valid

    def _equals_nodata(self, bands: NDArray) -> Mask | None:
        nodata = self._file.nodata
        if nodata is None:
            return None
        if self._eight_bit:
            colour = np.full(bands.shape[2], float(nodata))
            return np.asarray(cv2.inRange(bands, colour, colour)) > 0
        with np.errstate(over="ignore"):
            return (bands == nodata).all(-1)

    def _read(
        self, indexes: list[int], region: Region, size: tuple[int, int], smooth: bool
    ) -> NDArray:
        methods = self._rasterio.enums.Resampling
        # GDAL fills the array through its strides, which saves interleaving the bands afterwards.
        bands = np.empty((size[1], size[0], len(indexes)), self._file.dtypes[0])
        with self._reading():
            self._file.read(
                indexes,
                out=bands.transpose(2, 0, 1),
                window=self._window(region),
                resampling=methods.bilinear if smooth else methods.nearest,
            )
        return bands

    def _window(self, region: Region) -> object:
        x1, y1 = max(region[0], 0), max(region[1], 0)
        x2, y2 = min(region[2], self.size[0]), min(region[3], self.size[1])
        return self._rasterio.windows.Window(x1, y1, x2 - x1, y2 - y1)

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (self._rasterio.errors.RasterioError, OSError) as error:
            raise SkyshiftError(
                f"{self.path}: cannot be read as a raster ({error.__cause__ or error}). "
                "Replace the file or remove it."
            ) from error
