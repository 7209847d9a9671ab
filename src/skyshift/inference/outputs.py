"""Detections as COCO results, a table, a map layer or a picture."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from skyshift.boxes import Detections
from skyshift.data.dataset import ImageSource, Sample
from skyshift.data.imagery.georeference import WGS84, reproject
from skyshift.data.imagery.resampling import resized
from skyshift.data.imagery.saving import save_picture
from skyshift.data.labels.vector_files import write_layer
from skyshift.data.tables import write_table
from skyshift.data.telemetry.pose import Pose
from skyshift.data.text import read_start
from skyshift.errors import SkyshiftError, require
from skyshift.files import atomic
from skyshift.inference.drawing import draw
from skyshift.inference.placing import Footprints, footprints

MAPS = (".gpkg", ".geojson")
LONGEST_PICTURE = 8192
TABLE_HEADER = (
    *("image", "class", "score", "x1", "y1", "x2", "y2"),
    *("width_m", "height_m", "latitude", "longitude"),
)


@dataclass(frozen=True)
class Finding:
    """One image and what was detected in it."""

    sample: Sample
    pose: Pose
    detections: Detections

    def footprints(self) -> Footprints:
        gsd_m = self.sample.gsd_m or self.pose.gsd_m(self.sample.image.size)
        return footprints(self.detections.boxes, self.sample.image, self.pose, gsd_m)


def check_result_file(out: Path) -> None:
    """Refuse a file that not even --overwrite may replace, or that cannot be written here."""
    suffix = out.suffix.lower()
    if suffix == ".json" and out.is_file() and '"images"' in read_start(out):
        raise SkyshiftError(f"{out}: already exists, and holds labels. Choose another --out.")
    # SQLite would replay the old file's log into the new one.
    if suffix == ".gpkg" and out.with_name(f"{out.name}-wal").exists():
        raise SkyshiftError(f"{out}: is open in a GIS. Close it there, or choose another --out.")
    if suffix in MAPS:
        require("pyogrio", "geo", f"Writing {out}")


def tally(counts: dict[str, int], written: Iterable[Path]) -> str:
    lines = [f"{name}: {count}" for name, count in counts.items()]
    return "\n".join([*lines, "Wrote " + ", ".join(map(str, written))])


def write_json_list(path: Path, rows: Iterable[object]) -> None:
    """One row a line, without holding them all."""
    with atomic(path) as temporary, temporary.open("w", encoding="utf-8") as file:
        file.write("[")
        for index, row in enumerate(rows):
            file.write((",\n" if index else "\n") + json.dumps(row))
        file.write("\n]\n")


def write_coco_results(
    path: Path, findings: Sequence[Finding], classes: Sequence[str], category_ids: Sequence[int]
) -> None:
    rows = (
        {
            "image_id": finding.sample.id,
            "category_id": category_ids[index],
            "bbox": [round(value, 3) for value in (x1, y1, x2 - x1, y2 - y1)],
            "score": round(score, 6),
            "file_name": finding.sample.name,
            "category_name": classes[index],
        }
        for finding in findings
        for (x1, y1, x2, y2), score, index in _rows(finding.detections)
    )
    write_json_list(path, rows)


def write_detection_table(path: Path, findings: Sequence[Finding], classes: Sequence[str]) -> None:
    def rows() -> Iterator[list[object]]:
        for finding in (each for each in findings if len(each.detections)):
            placed = finding.footprints()
            ground = np.hstack([placed.sizes_m.round(2), placed.centres[:, ::-1].round(8)])
            for (box, score, index), more in zip(
                _rows(finding.detections), ground.tolist(), strict=True
            ):
                pixels = [round(value, 2) for value in box]
                known = [None if np.isnan(value) else value for value in more]
                yield [finding.sample.name, classes[index], round(score, 4), *pixels, *known]

    write_table(path, TABLE_HEADER, rows())


def write_detection_layer(
    path: Path, findings: Sequence[Finding], classes: Sequence[str]
) -> list[str]:
    """Write a GeoPackage or GeoJSON file of polygons, and return notes for the user."""
    placed, notes = [finding.footprints() for finding in findings], []
    crs = placed[0].crs
    if any(each.crs != crs for each in placed):
        crs = WGS84
        notes.append("The images' coordinate systems differ, so the layer is in WGS 84.")
    if crs is None:
        notes.append("The raster has no coordinate system, so the layer has none either.")
    rings = np.concatenate(
        [
            each.corners if each.crs == crs else reproject(each.corners, str(each.crs), WGS84)
            for each in placed
        ]
    )
    if lost := int(np.isnan(rings).any((1, 2)).sum()):
        notes.append(f"{lost:,} of the detections lie too near the horizon to be placed.")
    found = Detections.join([finding.detections for finding in findings])
    names = np.array([finding.sample.name for finding in findings], object)
    widths, heights = np.concatenate([each.sizes_m for each in placed]).round(2).T.copy()
    fields = {
        "class": np.array(classes, object)[found.classes],
        "score": found.scores.astype(float).round(4),
        "width_m": widths,
        "height_m": heights,
        "image": names.repeat([len(finding.detections) for finding in findings]),
    }
    write_layer(path, "detections", rings, fields, crs)
    return notes


def write_picture(
    path: Path, image: ImageSource, found: Detections, classes: Sequence[str]
) -> None:
    """The image with its boxes, shrunk if it is longer than `LONGEST_PICTURE`."""
    scale = min(1, LONGEST_PICTURE / max(image.size))
    width, height = (max(1, round(side * scale)) for side in image.size)
    shown = Detections(found.boxes * scale, found.scores, found.classes)
    pixels = draw(resized(image, (width, height)).read(), shown, classes)
    save_picture(Image.fromarray(pixels), path, quality=92, compress_level=1)


def _rows(found: Detections) -> Iterator[tuple[list[float], float, int]]:
    return zip(found.boxes.tolist(), found.scores.tolist(), found.classes.tolist(), strict=True)
