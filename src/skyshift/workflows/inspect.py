"""Say what was read from some data, and what looks wrong."""

from pathlib import Path
from typing import Any

import numpy as np

from skyshift.data.dataset import Dataset
from skyshift.data.findings import findings
from skyshift.data.imagery.opening import IMAGE_SUFFIXES
from skyshift.data.imagery.raster import RASTER_SUFFIXES, RasterImage
from skyshift.data.imagery.video import VIDEO_SUFFIXES
from skyshift.data.reading import read_dataset
from skyshift.data.summary import summarise
from skyshift.data.telemetry.describe import describe, is_telemetry
from skyshift.data.unlabelled import existing
from skyshift.errors import SkyshiftError
from skyshift.files import StrPath, check_output
from skyshift.reports.contact_sheet import SHEET_SUFFIXES, write_contact_sheet


def inspect(
    data: StrPath,
    *,
    format: str | None = None,
    sheet: StrPath | None = None,
    figures: StrPath | None = None,
    overwrite: bool = False,
    **reading: Any,
) -> dict[str, Any]:
    """Counts, sizes and `findings` of every split of a data set, ready for JSON.

    A single photo, raster, video or telemetry file also gives its size, height, resolution and
    position. `sheet` is a picture file to draw a contact sheet in, and `figures` one for the
    objects' classes, locations and sizes. Further options are those of
    `skyshift.data.reading.read_dataset`.
    """
    path = existing(data)
    pictures = [Path(picture) for picture in (sheet, figures) if picture is not None]
    for picture in pictures:
        if picture.suffix.lower() not in SHEET_SUFFIXES or picture.is_dir():
            raise SkyshiftError(f"{picture}: a picture is a .jpg or .png file. Rename it.")
        check_output(picture, overwrite, (path,))
    if len({picture.resolve() for picture in pictures}) < len(pictures):
        raise SkyshiftError(f"{sheet}: is both --sheet and --figures. Give each its own file.")
    facts = _single_file(path) if path.is_file() and format in (None, "images") else {}
    if facts.get("format") == "telemetry":
        if sheet:
            raise SkyshiftError(f"{path}: telemetry has no pictures. Leave --sheet out.")
        dataset = Dataset([])
    elif facts.get("format") == "video" and not sheet:
        dataset = Dataset([])  # sampling a long video takes a while, and adds nothing here
    else:
        dataset = read_dataset(path, format, use=None, **reading)
    for picture in pictures:
        check_output(picture, overwrite, tuple(_same_name(dataset, picture)))
    if figures:
        from skyshift.reports.dataset_figures import write_figures  # matplotlib is slow to load

        if not any(len(sample.boxes) for sample in dataset.samples):
            raise SkyshiftError(f"{path}: has no labelled objects to draw. Leave --figures out.")
        write_figures(dataset, Path(figures))
    if sheet:
        write_contact_sheet(dataset, Path(sheet))
    if "frames" in facts:
        facts["images"] = facts["frames"]
    if facts and reading.get("gsd_m"):
        facts["gsd_m"] = reading["gsd_m"]
    notes = [*facts.pop("notes", ()), *dataset.notes, *findings(dataset)]
    return summarise(dataset) | facts | {"findings": notes}


def _same_name(dataset: Dataset, sheet: Path) -> list[Path]:
    paths = (sample.image.path for sample in dataset.samples)
    return [path for path in paths if path and path.name == sheet.name]


def _single_file(path: Path) -> dict[str, Any]:
    suffix = path.suffix.lower()
    if suffix in RASTER_SUFFIXES:
        return describe(path) | _raster(RasterImage(path))
    if suffix in IMAGE_SUFFIXES or suffix in VIDEO_SUFFIXES or is_telemetry(path):
        return describe(path)
    return {}


def _raster(image: RasterImage) -> dict[str, Any]:
    facts: dict[str, Any] = {"format": "raster"}
    if (georeference := image.georeference) and georeference.crs:
        centre = georeference.to_lonlat(np.array([image.size]) / 2)[0]
        if np.isfinite(centre).all():
            facts |= {"longitude": float(centre[0]), "latitude": float(centre[1])}
        facts["gsd_m"] = image.gsd_m
    scale = min(1, 1024 / max(image.size))
    width, height = (max(1, round(side * scale)) for side in image.size)
    valid = image.view(size=(width, height)).read_masked()[1]
    facts["valid"] = 1.0 if valid is None else round(float(valid.mean()), 4)
    return facts | ({} if facts["valid"] else {"notes": ["Every pixel is nodata."]})
