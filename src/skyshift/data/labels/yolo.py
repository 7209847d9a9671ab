"""YOLO: a text file an image, with boxes, oriented boxes or polygons in fractions of its size."""

import re
from pathlib import Path

import numpy as np

from skyshift.data.dataset import Dataset
from skyshift.data.labels import yolo_layout
from skyshift.data.labels.collector import LARGEST_FRACTION, Collector, slanted, upright_corners
from skyshift.data.labels.pairing import NUMBER, bad_row, first_rows, label_files
from skyshift.data.labels.request import Request
from skyshift.data.listing import stem_of
from skyshift.data.text import counted, read_lines
from skyshift.errors import SkyshiftError

MAX_UNNAMED_CLASSES = 10_000
_ROW = re.compile(rf"\d+(\.0*)?(\s+{NUMBER}){{4,}}")
_EXPECTED = "`class cx cy w h`, or a class and three or more `x y` points"


def recognise(request: Request) -> bool:
    if yolo_layout.find_description(request):
        return True
    if any(map(_ROW.fullmatch, first_rows(request))):
        return True
    texts = request.files(".txt") if request.path.is_dir() else []
    return any("labels" in name.split("/") for name in texts)


def read(request: Request) -> Dataset:
    pairs, names = yolo_layout.read_layout(request)
    found = Collector(request)
    classes = [found.class_index(name) for name in names or ()]
    repeats = 0
    for image, path in label_files(pairs, found):
        seen = set()
        for line, text in read_lines(path):
            if text in seen:
                repeats += 1
                continue
            seen.add(text)
            number, values = _parse(path, line, text)
            if number >= (MAX_UNNAMED_CLASSES if names is None else len(names)):
                raise SkyshiftError(
                    f"{path}, line {line}: class {number} has no name; there are "
                    f"{len(names or ())}, counted from 0. Mend the row or the list of names."
                )
            while number >= len(classes):
                classes.append(found.class_index(f"class_{len(classes)}"))
            width, height = found.sources[image].size
            if len(values) == 4:
                x, y, w, h = values
                box = (
                    (x - w / 2) * width,
                    (y - h / 2) * height,
                    (x + w / 2) * width,
                    (y + h / 2) * height,
                )
                found.add_box(image, classes[number], box)
            else:
                points = [v * (height if at % 2 else width) for at, v in enumerate(values)]
                found.add_polygon(image, classes[number], points)
    if repeats:
        request.notes.append(f"Dropped {counted(repeats, 'repeated row')}.")
    if names is None:
        request.notes.append("No data.yaml or classes.txt names the classes: using class_0 and on.")
    return found.dataset("yolo", [classes.index(index) for index in range(len(found.classes))])


def _parse(path: str, line: int, text: str) -> tuple[int, list[float]]:
    try:
        number, *values = map(float, text.split())
    except ValueError:
        raise bad_row(path, line, text, _EXPECTED) from None
    if len(values) in (5, 9) and 0 <= values[-1] <= 1:
        values.pop()  # saved predictions end with a confidence
    if len(values) < 4 or len(values) % 2 or number < 0 or not number.is_integer():
        raise bad_row(path, line, text, _EXPECTED)
    if max(values) > LARGEST_FRACTION or min(values) < 1 - LARGEST_FRACTION:
        raise SkyshiftError(
            f"{path}, line {line}: {text[:80]!r} looks like pixels, but YOLO coordinates are "
            "fractions from 0 to 1. Divide x by the image's width and y by its height "
            "(or, for LEVIR's rows, pass --format levir)."
        )
    return int(number), values


def write(dataset: Dataset, folder: Path) -> None:
    """Write `labels/`; every row has four corners if any box is oriented."""
    oriented = any(slanted(sample.corners) for sample in dataset.samples)
    (folder / "labels").mkdir()
    for sample in dataset.samples:
        if oriented:
            corners = upright_corners(sample.boxes) if sample.corners is None else sample.corners
            values = (corners / sample.image.size).reshape(-1, 8)
        else:
            low, high = sample.boxes[:, :2], sample.boxes[:, 2:]
            values = np.hstack([(low + high) / 2, high - low]) / np.tile(sample.image.size, 2)
        rows = [
            f"{category} {' '.join(f'{value:.8f}' for value in row)}\n"
            for category, row in zip(sample.classes.tolist(), values.tolist(), strict=True)
        ]
        (folder / "labels" / f"{stem_of(sample.name)}.txt").write_text("".join(rows), "utf-8")
