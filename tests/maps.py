"""Small rasters and layers for tests, and a detector that sees their bright objects."""

import json
import warnings
from pathlib import Path

import cv2
import numpy as np
import pytest
import rasterio
from pyproj import Transformer
from rasterio import Affine

from skyshift.boxes import Detections
from skyshift.inference.model import Model
from skyshift.inference.predictor import ModelCard
from skyshift.inference.tiling import Tiling

REAL = Path(__file__).parents[2] / "shared" / "formats"
needs_real_files = pytest.mark.skipif(not REAL.is_dir(), reason="needs the real sample files")

UTM = "EPSG:32632"
DECIMETRES = Affine(0.1, 0, 500_000, 0, -0.1, 5_300_000)
SMALL_TILES = Tiling(256, 64)


class BrightPredictor:
    """Boxes each bright patch. Keeps the images that it saw, and is interrupted on request."""

    def __init__(self, stop_after=None, **card):
        self.card = ModelCard(**{"classes": ("car",), **card})
        self.seen = []
        self.stop_after = stop_after

    def __getstate__(self):
        return {"card": self.card, "seen": [], "stop_after": None}

    def predict(self, images, min_score):
        if len(self.seen) == self.stop_after:
            raise KeyboardInterrupt
        self.seen += list(images)
        return [bright_patches(image) for image in images]


def bright_patches(image):
    stats = cv2.connectedComponentsWithStats((image[..., 0] > 160).astype(np.uint8))[2][1:]
    x, y, width, height, _ = stats.T.astype(float)
    boxes = np.column_stack([x, y, x + width, y + height])
    return Detections(boxes, np.full(len(x), 0.9), np.zeros(len(x), int))


def bright_model(tiling=SMALL_TILES, **options):
    return Model(BrightPredictor(**options), tiling)


def scene(width, height, boxes=(), colour=230):
    pixels = np.full((height, width, 3), 70, np.uint8)
    for x1, y1, x2, y2 in boxes:
        pixels[y1:y2, x1:x2] = colour
    return pixels


def car_park(width, height, step=70):
    """Boxes of 20 x 10 px on a grid."""
    places = [(x, y) for y in range(15, height - 15, step) for x in range(15, width - 25, step)]
    return [(x, y, x + 20, y + 10) for x, y in places]


def ordered(boxes):
    return sorted(np.round(np.asarray(boxes, float).reshape(-1, 4), 1).tolist())


def write_raster(path, pixels, crs=UTM, transform=DECIMETRES, tags=None, **profile):
    bands = np.atleast_3d(pixels).transpose(2, 0, 1)
    count, height, width = bands.shape
    path.parent.mkdir(parents=True, exist_ok=True)
    with (
        warnings.catch_warnings(action="ignore"),
        rasterio.open(
            path, "w", "GTiff", width, height, count, crs, transform, bands.dtype, **profile
        ) as file,
    ):
        if tags:
            file.colorinterp = [rasterio.enums.ColorInterp[tag] for tag in tags]
        file.write(bands)
    return path


def lonlat(x, y, crs=UTM, transform=DECIMETRES):
    a, b, c, d, e, f = tuple(transform)[:6]
    to_degrees = Transformer.from_crs(crs, "EPSG:4326", always_xy=True)
    return list(to_degrees.transform(a * x + b * y + c, d * x + e * y + f))


def polygon(points):
    ring = [lonlat(x, y) for x, y in points]
    return {"type": "Polygon", "coordinates": [[*ring, ring[0]]]}


def rectangle(x1, y1, x2, y2):
    return polygon([(x1, y1), (x2, y1), (x2, y2), (x1, y2)])


def write_geojson(path, shapes, properties=None, **members):
    features = [
        {"type": "Feature", "geometry": shape, "properties": row}
        for shape, row in zip(shapes, properties or [{"class": "car"}] * len(shapes), strict=True)
    ]
    path.write_text(json.dumps({"type": "FeatureCollection", **members, "features": features}))
    return path
