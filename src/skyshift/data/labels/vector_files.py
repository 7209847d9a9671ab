"""Reading and writing the layers of GeoJSON, GeoPackage and Shapefile."""

import io
import json
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skyshift.boxes import Floats
from skyshift.data.imagery.georeference import WGS84, Georeference, known_crs, reproject
from skyshift.data.labels.coco import read_json
from skyshift.errors import SkyshiftError, require
from skyshift.files import atomic, check_room

VECTOR_SUFFIXES = (".geojson", ".gpkg", ".shp")
# Checked first, so that GDAL never takes a file for one of the formats that point elsewhere.
SIGNATURES = {".gpkg": b"SQLite format 3", ".shp": b"\x00\x00\x27\x0a"}
DEGREE_DECIMALS = 9
"""A tenth of a millimetre."""
LAYER_BYTES, FEATURE_BYTES = 200_000, 2000
"""More than a layer, and each of its features, adds to a GeoPackage and its journal."""


def shapely() -> Any:
    return require("shapely", "geo", "Working with map layers")


@dataclass(frozen=True)
class Layer:
    path: Path
    name: str
    shapes: NDArray[np.object_]
    """Shapely geometries; None where a feature has none."""
    fields: dict[str, list[Any]]
    """Each feature's attributes, by lower-case name."""
    crs: str | None
    """None if the file does not say, and is then taken to be the raster's."""

    def in_pixels(self, georeference: Georeference) -> NDArray[np.object_]:
        return shapely().transform(self.shapes, lambda xy: georeference.to_pixels(xy, self.crs))


def layer_names(path: Path) -> list[str]:
    if path.suffix.lower() != ".gpkg":
        return [path.stem]
    return [name for name, geometry in _ogr(path, "list_layers") if geometry]


def read_layer(path: Path, name: str) -> Layer:
    if path.suffix.lower() not in SIGNATURES:
        return _read_geojson(path)
    layer = name if path.suffix.lower() == ".gpkg" else None
    meta, _, shapes, columns = _ogr(path, "read", layer=layer, force_2d=True)
    fields = {
        key.lower(): values.tolist() for key, values in zip(meta["fields"], columns, strict=True)
    }
    crs = known_crs(meta["crs"]) if meta["crs"] else None
    return Layer(path, name, shapely().from_wkb(shapes, on_invalid="fix"), fields, crs)


def _ogr(path: Path, function: str, **options: Any) -> Any:
    pyogrio = require("pyogrio", "geo", f"Reading {path}")
    suffix = path.suffix.lower()
    with path.open("rb") as file:
        if not file.read(16).startswith(SIGNATURES[suffix]):
            raise SkyshiftError(f"{path}: is not a {suffix} file inside. Export it again.")
    read = pyogrio.list_layers if function == "list_layers" else pyogrio.raw.read
    try:
        with warnings.catch_warnings(action="ignore"):
            return read(path.absolute(), **options)
    except RuntimeError as error:
        together = ", with its .shx, .dbf and .prj beside it" if suffix == ".shp" else ""
        raise SkyshiftError(
            f"{path}: cannot be read ({error}). Export it again{together}."
        ) from None


def _read_geojson(path: Path) -> Layer:
    document, geometry = read_json(path), shapely().geometry
    try:
        features = document["features"] if document["type"] == "FeatureCollection" else [document]
        outlines = [
            item.get("geometry") if item["type"] == "Feature" else item for item in features
        ]
        shapes = np.array([geometry.shape(item) if item else None for item in outlines], object)
        rows = [
            {k.lower(): v for k, v in (item.get("properties") or {}).items()} for item in features
        ]
        stated = document["crs"]["properties"]["name"] if document.get("crs") else None
    except (
        AttributeError,
        LookupError,
        TypeError,
        ValueError,
        shapely().errors.ShapelyError,
    ) as error:
        raise SkyshiftError(f"{path}: malformed GeoJSON ({error!r}). Export it again.") from None
    shapes = shapely().force_2d(shapes)
    coordinates = shapely().get_coordinates(shapes)
    if not np.isfinite(coordinates).all():
        raise SkyshiftError(f"{path}: a coordinate is NaN or infinite. Mend or delete its feature.")
    fields = {key: [row.get(key) for row in rows] for key in {key for row in rows for key in row}}
    if stated is None:
        # The standard allows only degrees, but scripts often write map units and no `crs`.
        in_degrees = (np.abs(coordinates) <= 360).all()
        return Layer(path, path.stem, shapes, fields, WGS84 if in_degrees else None)
    if (crs := known_crs(str(stated))) is None:
        raise SkyshiftError(f"{path}: its crs {stated!r} is unknown. Export it again in EPSG:4326.")
    return Layer(path, path.stem, shapes, fields, crs)


def write_layer(
    path: Path, name: str, places: Floats, fields: Mapping[str, NDArray], crs: str | None
) -> None:
    """Write points (N, 2) or quadrilaterals (N, 4, 2): a GeoPackage in `crs`, or WGS 84 GeoJSON.

    A place with a NaN becomes a feature with no geometry, and a NaN attribute becomes null.
    """
    with atomic(path) as temporary:
        if path.suffix.lower() == ".gpkg":
            add_to_geopackage(temporary, name, places, fields, crs)
        else:
            _write_geojson(temporary, name, reproject(places, crs or WGS84, WGS84), fields)


def _known(places: Floats) -> NDArray[np.bool_]:
    return np.asarray(np.isfinite(places).all(tuple(range(1, places.ndim))))


def add_to_geopackage(
    path: Path, name: str, places: Floats, fields: Mapping[str, NDArray], crs: str | None
) -> None:
    """As `write_layer`, but in place, beside any layers that the file has."""
    pyogrio = require("pyogrio", "geo", "Writing a GeoPackage")
    points, known, shapes = places.ndim == 2, _known(places), np.full(len(places), None)
    shapes[known] = (shapely().points if points else shapely().polygons)(places[known])
    # GDAL hides a full disk, or leaves out the index in silence. Only a file can be added to.
    buffer = None if path.exists() else io.BytesIO()
    if buffer is None:
        check_room(path.parent, LAYER_BYTES + FEATURE_BYTES * len(places))
    with warnings.catch_warnings(action="ignore"):
        pyogrio.raw.write(
            buffer or str(path.absolute()),
            shapely().to_wkb(shapes),
            list(fields.values()),
            list(fields),
            layer=name,
            driver="GPKG",
            geometry_type="Point" if points else "Polygon",
            crs=crs,
            # Long-term releases of QGIS warn about later versions.
            dataset_options={"VERSION": "1.2"},
        )
    if buffer:
        path.write_bytes(buffer.getbuffer())


def _write_geojson(path: Path, name: str, places: Floats, fields: Mapping[str, NDArray]) -> None:
    kind, known = "Point" if places.ndim == 2 else "Polygon", _known(places)
    coordinates = (places if kind == "Point" else _rings(places)[:, None]).round(DEGREE_DECIMALS)
    columns = [values.tolist() for values in fields.values()]
    with path.open("w", encoding="utf-8") as file:
        file.write(f'{{"type": "FeatureCollection", "name": {json.dumps(name)}, "features": [')
        for index, row in enumerate(zip(*columns, strict=True)):
            shape = {"type": kind, "coordinates": coordinates[index].tolist()}
            feature = {
                "type": "Feature",
                "properties": {k: v if v == v else None for k, v in zip(fields, row, strict=True)},
                "geometry": shape if known[index] else None,
            }
            file.write(("," if index else "") + "\n" + json.dumps(feature, allow_nan=False))
        file.write("\n]}\n")


def _rings(corners: Floats) -> Floats:
    """Closed and anticlockwise, as the standard asks."""
    first, second = corners[:, 2] - corners[:, 0], corners[:, 3] - corners[:, 1]
    clockwise = first[:, 0] * second[:, 1] < first[:, 1] * second[:, 0]
    order = np.where(clockwise[:, None], [0, 3, 2, 1, 0], [0, 1, 2, 3, 0])
    return np.take_along_axis(corners, order[..., None], 1)
