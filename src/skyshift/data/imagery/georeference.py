"""Where a raster's pixels lie on the Earth."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from skyshift.boxes import Floats
from skyshift.errors import require

WGS84 = "EPSG:4326"


@lru_cache(maxsize=32)
def _transformer(source: str, target: str) -> Any:
    pyproj = require("pyproj", "geo", "Working with map coordinates")
    return pyproj.Transformer.from_crs(source, target, always_xy=True)


def reproject(points: Floats, source: str, target: str) -> Floats:
    """Points (..., 2), easting or longitude first, from one coordinate system to another."""
    if source == target or not points.size:
        return points
    x, y = points.reshape(-1, 2).T.tolist()
    return np.stack(_transformer(source, target).transform(x, y), -1).reshape(points.shape)


@lru_cache(maxsize=32)
def known_crs(text: str) -> str | None:
    """`text`, if it names a system with a longitude and latitude, as a local site grid has not."""
    pyproj = require("pyproj", "geo", "Working with map coordinates")
    try:
        datum = pyproj.CRS(text).geodetic_crs
    except pyproj.exceptions.CRSError:
        return None
    # GeoPackage has a placeholder that looks like degrees.
    return None if datum is None or datum.name.startswith("Undefined") else text


@dataclass(frozen=True)
class Georeference:
    """Points are (..., 2) arrays; pixel (0, 0) is the top-left corner of the top-left pixel."""

    transform: tuple[float, ...]
    """`a, b, c, d, e, f` of `x = a * column + b * row + c` and `y = d * column + e * row + f`."""
    crs: str | None

    def to_map(self, pixels: Floats) -> Floats:
        matrix = np.reshape(self.transform, (2, 3))
        return pixels @ matrix[:, :2].T + matrix[:, 2]

    def to_pixels(self, points: Floats, crs: str | None = None) -> Floats:
        """From map coordinates in `crs`, or else in the raster's own."""
        if crs and self.crs:
            points = reproject(points, crs, self.crs)
        matrix = np.reshape(self.transform, (2, 3))
        with np.errstate(invalid="ignore"):  # Points beyond a projection's reach are infinite.
            return (points - matrix[:, 2]) @ np.linalg.inv(matrix[:, :2]).T

    def to_lonlat(self, pixels: Floats) -> Floats:
        if self.crs is None:
            raise ValueError("a raster with no coordinate system has no longitude and latitude")
        return reproject(self.to_map(pixels), self.crs, WGS84)

    def metres(self, start: Floats, end: Floats) -> Floats:
        """Ground distances between pixels (N, 2), on the ellipsoid: map units can be far off."""
        geod = require("pyproj", "geo", "Measuring on the ground").Geod(ellps="WGS84")
        ends = np.concatenate([self.to_lonlat(start), self.to_lonlat(end)], axis=1)
        return np.asarray(geod.inv(*ends.T.tolist())[2])

    def pixel_sides_m(self, at: tuple[float, float]) -> tuple[float, float] | None:
        """The ground width and height of the pixel `at`, if they can be known."""
        if self.crs is None:
            return None
        centre = np.array([at, at])
        width, height = self.metres(centre - np.eye(2) / 2, centre + np.eye(2) / 2)
        return (float(width), float(height)) if width > 0 and height > 0 else None

    def view(self, origin: tuple[float, float], scale: tuple[float, float]) -> "Georeference":
        """For an image that starts at pixel `origin`, each of whose pixels spans `scale`."""
        a, b, _, d, e, _ = self.transform
        c, f = self.to_map(np.array(origin, float)).tolist()
        return Georeference(
            (a * scale[0], b * scale[1], c, d * scale[0], e * scale[1], f), self.crs
        )
