"""Opening whatever a user has as the one data set type."""

import gc
import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from skyshift.data.checking import check_images
from skyshift.data.classes import select_classes
from skyshift.data.dataset import Dataset
from skyshift.data.imagery.resampling import check_gsd
from skyshift.data.labels import (
    airbus,
    coco,
    dota,
    levir,
    points,
    uavdt,
    vector,
    visdrone,
    voc,
    yolo,
)
from skyshift.data.labels.pairing import first_rows
from skyshift.data.labels.request import Request
from skyshift.data.splits import Use
from skyshift.data.telemetry.images import attach_telemetry
from skyshift.data.text import some
from skyshift.data.unlabelled import existing, read_unlabelled
from skyshift.data.writing import write_dataset
from skyshift.errors import SkyshiftError
from skyshift.files import StrPath

__all__ = ["check_images", "read_dataset", "read_unlabelled", "write_dataset"]

READERS = {
    "coco": coco,
    "uavdt": uavdt,
    "voc": voc,
    "dota": dota,
    "visdrone": visdrone,
    "levir": levir,
    "yolo": yolo,
    "airbus": airbus,
    "vector": vector,
    "points": points,
}
"""Modules with `recognise(request)` and `read(request)`, in the order in which they are tried."""

_MAY_HOLD_LABELS = (".json", ".csv", ".tsv", ".xml", ".txt", ".xlsx")
_NOT_LABELS = re.compile(r"(altitudes\.csv|\.aux\.xml|(readme|licen[sc]e)[^/]*)$", re.IGNORECASE)


def read_dataset(
    path: StrPath,
    format: str | None = None,
    *,
    classes: str | None = None,
    gsd_m: float | None = None,
    split: str | None = None,
    use: Use | None = "train",
    partly_labelled: bool = False,
    images: StrPath | None = None,
    area: StrPath | None = None,
    point_size: float | None = None,
    voc_origin: int | None = None,
) -> Dataset:
    """Read a folder or a label file. Imagery with no labels gives unlabelled samples.

    Show the user the result's `notes`: they say what was chosen, mended or left out.

    Args:
        format: A key of `READERS`, or `images` to ignore any labels. Recognised if None.
        classes: The text of `--classes`, such as `person,car+van=vehicle`.
        gsd_m: Ground metres a pixel, for every image.
        split: `train`, `val`, `test`, several with commas between, or `all`.
        use: What the data is for, which picks the split unless `split` does: `train` takes the
            training split, `test` the test or else the val split, and None takes everything.
        partly_labelled: An image with no label file is unlabelled, where it would be background.
        images: The images' folder, or the raster under a vector layer, if it cannot be found.
        area: A polygon layer of the part of a raster that was labelled.
        point_size: The side in pixels of the square that stands for a point label. Boxes become
            such squares too.
        voc_origin: Whether Pascal VOC coordinates count from 0 or 1. Worked out if None.
    """
    check_gsd(gsd_m)
    if point_size is not None and not 1 <= point_size < math.inf:
        raise SkyshiftError(f"--point-size is {point_size}. Give a side in pixels, such as 42.")
    request = Request(
        existing(path),
        images=None if images is None else existing(images),
        split=split,
        use=use,
        partly_labelled=partly_labelled,
        gsd_m=gsd_m,
        area=None if area is None else existing(area),
        point_size=point_size,
        voc_origin=voc_origin,
    )
    with _no_garbage_collection():
        format = _recognise(request) if format is None else format.lower()
        if format == "images":
            dataset = read_unlabelled(path, gsd_m=gsd_m, split=split, use=use)
            return replace(dataset, notes=(*request.notes, *dataset.notes))
        if format not in READERS:
            raise SkyshiftError(
                f"--format {format} is unknown. Use {', '.join(READERS)} or images."
            )
        dataset = READERS[format].read(request)
        if point_size and point_size != dataset.point_size:
            dataset = points.as_points(dataset, point_size)
        samples = attach_telemetry(
            [replace(s, gsd_m=gsd_m) for s in dataset.samples] if gsd_m else dataset.samples
        )
        dataset = replace(dataset, samples=samples, notes=(*request.notes, *dataset.notes))
        if classes is not None and any(sample.labelled for sample in samples):
            dataset = select_classes(dataset, classes, all_present=use != "test")
    return dataset


def _recognise(request: Request) -> str:
    for name, reader in READERS.items():
        if reader.recognise(request):
            return name
    if rows := first_rows(request):
        raise SkyshiftError(
            f"{request.path}: its text files have rows like {rows[0][:80]!r}, which fit no label "
            "format. Name theirs with --format to see why, or ignore them with --format images."
        )
    unread = [name for name in request.files(*_MAY_HOLD_LABELS) if not _NOT_LABELS.search(name)]
    if unread and not request.path.is_dir():
        raise SkyshiftError(
            f"{request.path}: fits no label format. If each image has a label file, give the "
            "folder that holds them all. Otherwise name the format with --format to see why."
        )
    if unread:
        request.notes.append(
            f"Found no labels in {some(unread)}. If there should be some, --format says why not."
        )
    return "images"


@contextmanager
def _no_garbage_collection() -> Iterator[None]:
    """Millions of new objects make the collector rescan them all many times, to free nothing."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()
