"""Boxes on the ground, from a raster's georeference or a drone photo's pose."""

from dataclasses import dataclass

import numpy as np

from skyshift.boxes import Floats
from skyshift.data.dataset import ImageSource
from skyshift.data.imagery.georeference import WGS84, Georeference
from skyshift.data.labels.collector import upright_corners
from skyshift.data.telemetry.pose import Pose
from skyshift.inference.ground import lacking, locate, offsets_m


@dataclass(frozen=True)
class Footprints:
    """NaN stands for whatever is unknown."""

    crs: str | None
    corners: Floats
    """(N, 4, 2), in `crs`."""
    centres: Floats
    """Longitude and latitude, (N, 2)."""
    sizes_m: Floats
    """Each box's width and height on the ground, (N, 2)."""


def georeference_of(image: ImageSource) -> Georeference | None:
    return getattr(image, "georeference", None)


def why_unplaced(image: ImageSource, pose: Pose, on_earth: bool) -> str | None:
    """What keeps the image's boxes off a map. Unless `on_earth`, a local grid will do."""
    if georeference := georeference_of(image):
        if georeference.crs or not on_earth:
            return None
        return "it has no coordinate system. Assign one, for example with gdal_edit -a_srs"
    if pose.latitude is None:
        return "it has no georeference and no GPS position. Use a GeoTIFF or a drone's own photo"
    return f"it lacks {', '.join(missing)}" if (missing := lacking(pose)) else None


def footprints(boxes: Floats, image: ImageSource, pose: Pose, gsd_m: float | None) -> Footprints:
    """`gsd_m` gives the sizes where neither a georeference nor a pose does."""
    corners = upright_corners(boxes)
    centres = corners.mean(1)
    # Sizes are measured between the middles of opposite sides: top, right, bottom, left.
    middles = (corners + np.roll(corners, -1, axis=1)) / 2
    plain_sizes = (boxes[:, 2:] - boxes[:, :2]) * (gsd_m or np.nan)
    georeference = georeference_of(image)
    if georeference is None:
        ground = offsets_m(middles, image.size, pose)
        sizes = np.linalg.norm(ground[:, [1, 2]] - ground[:, [3, 0]], axis=2)
        sizes = np.where(np.isnan(sizes), plain_sizes, sizes)
        return Footprints(
            WGS84, locate(corners, image.size, pose), locate(centres, image.size, pose), sizes
        )
    if georeference.crs is None:
        return Footprints(None, georeference.to_map(corners), centres * np.nan, plain_sizes)
    ends = middles[:, [3, 0]].reshape(-1, 2), middles[:, [1, 2]].reshape(-1, 2)
    sizes = georeference.metres(*ends).reshape(-1, 2)
    return Footprints(
        georeference.crs, georeference.to_map(corners), georeference.to_lonlat(centres), sizes
    )
