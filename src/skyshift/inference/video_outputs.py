"""The tables and map layer of a video's detections."""

from pathlib import Path

import numpy as np

from skyshift.data.imagery.georeference import WGS84
from skyshift.data.labels.collector import upright_corners
from skyshift.data.labels.vector_files import write_layer
from skyshift.data.tables import write_table
from skyshift.data.telemetry.flight import Flight
from skyshift.data.text import read_start
from skyshift.inference.ground import locate
from skyshift.inference.outputs import write_json_list
from skyshift.inference.predictor import ModelCard
from skyshift.inference.video_log import Counted, Sighting, VideoLog

_SIGHTING_COLUMNS = ["class" if name == "label" else name for name in Sighting._fields]
_OBJECT_COLUMNS = {
    "track": int,
    "class": object,
    "score": float,
    "first_s": float,
    "last_s": float,
    "frames": int,
    "latitude": float,
    "longitude": float,
}


def is_video_table(path: Path) -> bool:
    """Whether the file is one of the tables written here."""
    header = read_start(path).partition("\n")[0].split(",")
    return header in (_SIGHTING_COLUMNS, list(_OBJECT_COLUMNS))


def write_sightings(path: Path, log: VideoLog, card: ModelCard) -> None:
    rows = ((*seen[:3], card.classes[seen.label], *seen[4:]) for seen in log.sightings())
    write_table(path, _SIGHTING_COLUMNS, rows)


def write_coco_results(path: Path, log: VideoLog, card: ModelCard) -> None:
    """A frame's number is its image id."""
    rows = (
        {
            "image_id": seen.frame,
            "category_id": card.ids[seen.label],
            "bbox": [seen.x1, seen.y1, round(seen.x2 - seen.x1, 2), round(seen.y2 - seen.y1, 2)],
            "score": seen.score,
            "track_id": seen.track,
        }
        for seen in log.sightings()
    )
    write_json_list(path, rows)


def write_objects(path: Path, objects: list[Counted], card: ModelCard) -> None:
    write_table(path, list(_OBJECT_COLUMNS), (_row(item, card) for item in objects))


def write_object_layer(
    path: Path, objects: list[Counted], card: ModelCard, size: tuple[int, int], flight: Flight
) -> None:
    """Each object's box on the ground, from its best sighting."""
    boxes = [(item.best.x1, item.best.y1, item.best.x2, item.best.y2) for item in objects]
    rings = upright_corners(np.reshape(boxes, (-1, 4))).astype(float)
    for ring, item in zip(rings, objects, strict=True):
        ring[:] = locate(ring, size, flight.at(item.best.time_s))
    rows = [_row(item, card) for item in objects]
    fields: dict[str, np.ndarray] = {
        name: np.array([row[index] for row in rows], kind)
        for index, (name, kind) in enumerate(_OBJECT_COLUMNS.items())
    }
    write_layer(path, "detections", rings, fields, WGS84)


def _row(item: Counted, card: ModelCard) -> tuple[object, ...]:
    what = item.track, card.classes[item.label], round(item.score, 4)
    return *what, item.first_s, item.last_s, item.frames, item.best.latitude, item.best.longitude
