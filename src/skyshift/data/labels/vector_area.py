"""An area on the map: the part of a raster that was labelled, or the part to search."""

import math
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from skyshift.boxes import Floats
from skyshift.data.imagery.georeference import WGS84, Georeference
from skyshift.data.labels.vector_files import Layer, layer_names, read_layer, shapely
from skyshift.errors import SkyshiftError, require

AREA_NAMES = ("area", "aoi", "labelled_area", "labeled_area")
"""A layer or file with one of these names outlines an area and holds no objects."""

FINEST_CELL_PX = 4
MOST_CELLS = 512
# Straight edges bend in another projection, so each is carried over in this many pieces.
EDGE_PIECES = 64


def read_area(path: Path) -> Layer:
    """The file's polygons, from its only layer or the one named as an area."""
    if not path.is_file():
        raise SkyshiftError(f"{path}: no such file. Give a GeoJSON, GeoPackage or Shapefile.")
    names = layer_names(path)
    names = [name for name in names if name.lower() in AREA_NAMES] or names
    if len(names) != 1:
        raise SkyshiftError(
            f"{path}: has the layers {', '.join(names)}. Call the one with the outline 'area'."
        )
    layer = read_layer(path, names[0])
    shapes = layer.shapes[shapely().area(layer.shapes) != 0]
    shapes = shapes[shapely().get_dimensions(shapes) == 2]
    if not len(shapes):
        raise SkyshiftError(f"{path}: holds no polygon. Draw the area as one or more polygons.")
    return _finely_cut(replace(layer, shapes=shapes))


def parse_area(text: str) -> Layer:
    """The text of `--aoi`: a file, or `west,south,east,north` in degrees."""
    if Path(text).exists() or "," not in text:
        return read_area(Path(text))
    try:
        west, south, east, north = map(float, text.split(","))
    except ValueError:
        west = south = east = north = math.nan
    if not (-180 <= west < east <= 180 and -90 <= south < north <= 90):
        raise SkyshiftError(
            f"--aoi {text}: give a file of polygons, or west,south,east,north in degrees."
        )
    shapes = np.array([shapely().box(west, south, east, north)])
    return _finely_cut(Layer(Path(text), "area", shapes, {}, WGS84))


def _finely_cut(layer: Layer) -> Layer:
    longest = shapely().length(layer.shapes) / EDGE_PIECES
    return replace(layer, shapes=shapely().segmentize(layer.shapes, longest))


def outline(area: Layer, georeference: Georeference) -> Any:
    """The area as one Shapely geometry, in a raster's pixels."""
    shapes = area.in_pixels(georeference)
    shapes = shapes[np.isfinite(shapely().bounds(shapes)).all(1)]
    joined = shapely().union_all(shapely().make_valid(shapes))
    shapely().prepare(joined)
    return joined


def boxes_outside(shape: Any, size: tuple[int, int]) -> Floats:
    """Boxes that cover all of an image that lies outside `shape`, and little else.

    Each is as tall as it can be, so that an object outside the shape lies within a single one.
    """
    width, height = size
    inside = shape.intersection(shapely().box(0, 0, width, height))
    if not inside.area:
        return np.array([[0.0, 0, width, height]])
    x1, y1, x2, y2 = inside.bounds
    columns, rows = (
        min(MOST_CELLS, math.ceil(side / FINEST_CELL_PX)) for side in (x2 - x1, y2 - y1)
    )
    outside = np.zeros((rows, columns), bool)
    # Slivers that reprojection leaves along a rectangle's sides would each cost a row of cells.
    rest = shapely().box(x1, y1, x2, y2).difference(inside).buffer(-0.25)
    if not rest.is_empty:
        features = require("rasterio.features", "geo", "Reading an area")
        grid = features.Affine((x2 - x1) / columns, 0, x1, 0, (y2 - y1) / rows, y1)
        outside = features.rasterize([rest], outside.shape, transform=grid, all_touched=True) > 0
    # One more cell on each side stands for everything beyond the shape's bounds.
    outside = np.pad(outside, 1, constant_values=True)
    xs = np.array([0, *np.linspace(x1, x2, columns + 1), width])
    ys = np.array([0, *np.linspace(y1, y2, rows + 1), height])
    boxes = []
    seen: set[tuple[int, int, int]] = set()
    for row, cells in enumerate(outside):
        for left, right in np.flatnonzero(np.diff(cells, prepend=False, append=False)).reshape(
            -1, 2
        ):
            if (row, left, right) not in seen:
                stops = np.flatnonzero(~outside[:, left:right].all(1))
                top = stops[stops < row].max(initial=-1) + 1
                bottom = stops[stops > row].min(initial=len(outside))
                seen.update((lower, left, right) for lower in range(row, bottom))
                boxes.append((xs[left], ys[top], xs[right], ys[bottom]))
    found = np.array(boxes)
    return found[(found[:, 2:] - found[:, :2] > 0.01).all(1)]
