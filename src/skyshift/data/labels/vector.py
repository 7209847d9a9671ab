"""GeoJSON, GeoPackage or Shapefile labels over georeferenced rasters."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from skyshift.boxes import Floats
from skyshift.data.dataset import ANY_CLASS, Dataset, Sample
from skyshift.data.imagery.georeference import Georeference
from skyshift.data.imagery.raster import RASTER_SUFFIXES, RasterImage
from skyshift.data.labels.collector import Collector, upright_corners
from skyshift.data.labels.request import Request
from skyshift.data.labels.vector_area import AREA_NAMES, boxes_outside, outline, read_area
from skyshift.data.labels.vector_files import (
    VECTOR_SUFFIXES,
    Layer,
    layer_names,
    read_layer,
    shapely,
    write_layer,
)
from skyshift.data.listing import folder_of, stem_of
from skyshift.data.splits import split_of
from skyshift.data.text import counted, read_start, some
from skyshift.data.windows import as_windows
from skyshift.errors import SkyshiftError

CLASS_FIELDS = ("class", "class_name", "classname", "label", "category", "category_name", "type")
IGNORE_FIELDS = ("ignore", "iscrowd", "difficult")
RASTER_FIELD = "raster"
DEFAULT_CLASS = "object"
ANY_CLASS_NAME = "ignore"
# Reprojection slants an upright rectangle by less than this.
UPRIGHT_PX = 0.05


def recognise(request: Request) -> bool:
    files = _label_files(request)
    return bool(files) and (not request.path.is_dir() or bool(_rasters(request)))


def read(request: Request) -> Dataset:
    pairs = _pair(request)
    splits = {name: split_of(folder_of(name)) for names in pairs.values() for name in names}
    chosen = request.choose(set(splits.values()), set(splits.values()))
    rasters, found = _rasters(request), Collector(request)
    for name, raster_names in pairs.items():
        if wanted := [raster for raster in raster_names if splits[raster] in chosen]:
            scenes = {raster: (rasters[raster], splits[raster]) for raster in wanted}
            _read_file(request.root / name, scenes, found)
    dataset = found.dataset("vector")
    if request.use != "train":
        return dataset
    return replace(dataset, samples=[part for s in dataset.samples for part in as_windows(s)])


def _label_files(request: Request) -> list[str]:
    names = request.files(*VECTOR_SUFFIXES)
    names += [
        n for n in request.files(".json") if "FeatureCollection" in read_start(request.root / n)
    ]
    if not request.path.is_dir():
        return names
    area = request.area and request.area.resolve()
    return [
        name
        for name in names
        if stem_of(name).lower() not in AREA_NAMES and (request.root / name).resolve() != area
    ]


def _rasters(request: Request) -> dict[str, Path]:
    if request.images and request.images.is_file():
        return {request.images.name: request.images}
    names = (name for name in request.image_names if name.lower().endswith(tuple(RASTER_SUFFIXES)))
    stated = {} if request.images else _stated_rasters(request)
    return stated or {name: request.image_root / name for name in names}


def _stated_rasters(request: Request) -> dict[str, Path]:
    """The rasters that a lone GeoPackage's area names, as those of `suggest` do, if all exist."""
    files = request.files(".gpkg")
    if len(files) != 1 or "area" not in layer_names(request.root / files[0]):
        return {}
    stated = read_layer(request.root / files[0], "area").fields.get(RASTER_FIELD, ())
    paths = sorted({request.root / _text(value) for value in stated if _text(value)})
    if not all(path.suffix.lower() in RASTER_SUFFIXES and path.is_file() for path in paths):
        return {}
    unique = len({path.name for path in paths}) == len(paths)
    return {path.name if unique else path.as_posix(): path for path in paths}


def _pair(request: Request) -> dict[str, list[str]]:
    """For each label file, the rasters of its stem; a lone file may label any raster."""
    files, rasters = _label_files(request), list(_rasters(request))
    if not files:
        raise SkyshiftError(
            f"{request.path}: holds no GeoJSON, GeoPackage or Shapefile. Check --format."
        )
    if not rasters:
        raise SkyshiftError(
            f"{request.path}: found no GeoTIFF for these labels in {request.image_root}. "
            "Put it there, or give it with --images."
        )
    by_stem: dict[str, list[str]] = {}
    for raster in rasters:
        by_stem.setdefault(stem_of(raster), []).append(raster)
    pairs = {}
    for name in files:
        same = by_stem.get(stem_of(name), [])
        pairs[name] = [raster for raster in same if folder_of(raster) == folder_of(name)] or same
    if len(files) == 1:
        return {files[0]: pairs[files[0]] or rasters}
    paired = [raster for names in pairs.values() for raster in names]
    if not all(pairs.values()) or len(set(paired)) < len(paired):
        raise SkyshiftError(
            f"{request.path}: cannot tell which of {some(files)} labels which raster. Give the "
            "label file in place of the folder, or name each one after its raster."
        )
    if rest := sorted(set(rasters) - set(paired)):
        request.notes.append(
            f"Left out {counted(len(rest), 'raster')} with no labels: {some(rest)}."
        )
    return pairs


def _read_file(path: Path, scenes: dict[str, tuple[Path, str | None]], found: Collector) -> None:
    notes = found.request.notes
    layer, area = _labels_and_area(path, found.request)
    classes, ignored = _classes(layer, found)
    present = ~shapely().is_missing(layer.shapes) & ~shapely().is_empty(layer.shapes)
    on_raster, used, left_out = np.zeros_like(present), np.zeros_like(present), []
    for name, (raster, split) in scenes.items():
        image = RasterImage(raster)
        if (georeference := image.georeference) is None:
            if len(scenes) == 1:
                raise SkyshiftError(
                    f"{raster}: has no georeference, so the shapes of {path.name} cannot be placed "
                    "on it. Georeference it, for example with gdalwarp."
                )
            left_out.append(name)
            continue
        shapes = _in_pixels(layer, georeference, found.request.point_size)
        bounds = shapely().bounds(shapes)
        here = ((bounds[:, 2:] > 0) & (bounds[:, :2] < image.size)).all(1)
        on_raster |= here
        covered = len(scenes) == 1
        if area is not None:
            shape = outline(area, georeference)
            covered = shape.intersection(shapely().box(0, 0, *image.size)).area > 0
            here[here] = shapely().intersects_xy(
                shape, *(bounds[here, :2] + bounds[here, 2:]).T / 2
            )
        if not (covered or here.any()):
            left_out.append(name)
            continue
        used |= here
        index = found.add_image(name, raster, split=split, gsd_m=image.gsd_m)
        for feature in np.flatnonzero(here):
            found.add_box(index, classes[feature], bounds[feature], ignore=ignored[feature])
            corners = shapely().get_coordinates(shapes[feature])[:-1]
            off_edges = np.abs(corners[:, None] - bounds[feature].reshape(2, 2)).min(1)
            if len(corners) == 4 and off_edges.max() > UPRIGHT_PX:
                found.add_corners(corners.ravel().tolist())
        for box in () if area is None else boxes_outside(shape, image.size):
            found.add_box(index, ANY_CLASS, box, ignore=True)

    if present.any() and not on_raster.any():
        raise SkyshiftError(
            f"{path}: no label overlaps {some(list(scenes))}. Check that they show the same "
            "place, and that each file states its true coordinate system."
        )
    if len(left_out) == len(scenes) or (present.any() and not used.any()):
        where = f"inside the area of {area.path}" if area else f"on {some(list(scenes))}"
        raise SkyshiftError(f"{path}: no label lies {where}. Check both in a GIS.")
    if layer.crs is None:
        notes.append(f"{path.name} states no coordinate system, so the raster's is used.")
    for which, why in (
        (~present, "with no shape"),
        (present & ~on_raster, "off the imagery"),
        (on_raster & ~used, "outside the labelled area"),
    ):
        if which.any():
            notes.append(f"Skipped {counted(int(which.sum()), 'feature')} of {path.name} {why}.")
    if left_out:
        notes.append(f"Left out {some(left_out)}, where {path.name} labels nothing.")


def _labels_and_area(path: Path, request: Request) -> tuple[Layer, Layer | None]:
    names = layer_names(path)
    labels = [name for name in names if name.lower() not in AREA_NAMES] or names
    chosen = [name for name in labels if name.lower() == "labels"] or labels
    if len(chosen) != 1:
        raise SkyshiftError(
            f"{path}: has {counted(len(chosen), 'layer')} ({some(chosen)}). "
            "Call the one with the objects 'labels', or export it alone."
        )
    beside = (path.with_name(name + suffix) for name in AREA_NAMES for suffix in VECTOR_SUFFIXES)
    area = request.area or (path if len(labels) < len(names) else None)
    area = area or next((other for other in beside if other != path and other.is_file()), None)
    if area is None and request.partly_labelled:
        raise SkyshiftError(
            f"{path}: does not say which ground was labelled, and the rest must not be taught as "
            "background. Outline it in a layer, or a file beside it, called 'area'."
        )
    if area is None:
        note = (
            "All imagery without a shape counts as background. If only a part was labelled, "
            "outline it in a layer or file called 'area'."
        )
    else:
        note = f"Only the area outlined in {area.name} counts as labelled."
    if note not in request.notes:
        request.notes.append(note)
    return read_layer(path, chosen[0]), read_area(area) if area else None


def _classes(layer: Layer, found: Collector) -> tuple[list[int], list[bool]]:
    """Each feature's class index, and whether it is a region to ignore."""
    count = len(layer.shapes)
    field = next((name for name in CLASS_FIELDS if name in layer.fields), None)
    # `name` may as well name each single object; only values that repeat are classes.
    if field is None and len(set(map(str, layer.fields.get("name", range(count))))) < count:
        field = "name"
    if field is None and count:
        found.request.notes.append(
            f"{layer.path.name} has no 'class' attribute, so every shape is '{DEFAULT_CLASS}'."
        )
    names = [_text(value) for value in layer.fields[field]] if field else [DEFAULT_CLASS] * count
    flags = next(
        (layer.fields[name] for name in IGNORE_FIELDS if name in layer.fields), [0] * count
    )
    classes, ignored = [], []
    for number, (name, flag, shape) in enumerate(zip(names, flags, layer.shapes, strict=True), 1):
        ignore = _text(flag).lower() in ("1", "true", "t", "yes", "y")
        any_class = name.lower() == ANY_CLASS_NAME or (ignore and not name) or shape is None
        if not name and not any_class:
            raise SkyshiftError(
                f"{layer.path}: feature {number} has no value for '{field}'. Fill it in."
            )
        classes.append(ANY_CLASS if any_class else found.class_index(name))
        ignored.append(ignore or any_class)
    return classes, ignored


def _text(value: Any) -> str:
    if value is None or value != value:
        return ""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value).strip()


def _in_pixels(layer: Layer, georeference: Georeference, point_size: float | None) -> Any:
    """The shapes in a raster's pixels, with points as squares."""
    shapes = layer.in_pixels(georeference)
    shapes[~np.isfinite(shapely().bounds(shapes)).all(1)] = None
    kinds = shapely().get_dimensions(shapes)
    lines = (kinds == 1) & ~shapely().is_closed(shapes)
    clusters = (kinds == 0) & (shapely().get_num_geometries(shapes) > 1)
    if (odd := lines | clusters).any():
        raise SkyshiftError(
            f"{layer.path}: feature {odd.argmax() + 1} is a {shapes[odd.argmax()].geom_type}. "
            "Label each object with one polygon or one point."
        )
    if (points := kinds == 0).any():
        if point_size is None:
            raise SkyshiftError(
                f"{layer.path}: holds points, which have no size. Give the side of the square "
                "around each, in the raster's pixels, with --point-size."
            )
        shapes[points] = shapely().buffer(shapes[points], point_size / 2, cap_style="square")
    return shapes


def write(dataset: Dataset, folder: Path) -> None:
    """Write a GeoPackage beside each raster, in that raster's coordinate system."""
    for sample in dataset.samples:
        georeference = getattr(sample.image, "georeference", None)
        if georeference is None:
            raise SkyshiftError(
                f"{sample.name}: has no georeference, so its labels have no place on a map. "
                "Convert to coco, yolo, voc or dota instead."
            )
        if not sample.labelled:
            continue
        rings, fields = as_features(sample, dataset.classes)
        path = (folder / sample.name).with_suffix(".gpkg")
        write_layer(path, "labels", georeference.to_map(rings), fields, georeference.crs)


def as_features(sample: Sample, names: tuple[str, ...]) -> tuple[Floats, dict[str, np.ndarray]]:
    """The corners in pixels of each object and ignore region, and their attributes."""
    corners = upright_corners(sample.boxes) if sample.corners is None else sample.corners
    rings = np.concatenate([corners, upright_corners(sample.ignore)])
    classes = np.concatenate([sample.classes, sample.ignore_classes])
    return rings, {
        "class": np.array([*names, ANY_CLASS_NAME], object)[classes],
        "ignore": np.arange(len(rings)) >= len(corners),
    }
