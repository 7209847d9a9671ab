"""DOTA: a text file an image, with four corners in pixels and a class name on each row."""

import math
import re
from pathlib import Path

from skyshift.data.classes import regions_by_class
from skyshift.data.dataset import Dataset
from skyshift.data.labels.collector import Collector, upright_corners
from skyshift.data.labels.pairing import NUMBER, bad_row, first_rows, label_files, pair_files
from skyshift.data.labels.request import Request
from skyshift.data.listing import stem_of
from skyshift.data.text import counted, read_lines, some

_HEADER = re.compile(r"(imagesource|gsd|acquisition[ _]dates?)\s*:(.*)", re.IGNORECASE)
_ROW = re.compile(rf"({NUMBER}[\s,]+){{8}}[^\d\s,.+-].*")
_EXPECTED = "eight numbers and a class name"
_PATCH = re.compile(r"(.+)__[\d.]+__\d+___\d+")


def recognise(request: Request) -> bool:
    if any(_ROW.fullmatch(row) or _HEADER.fullmatch(row) for row in first_rows(request)):
        return True
    return not first_rows(request) and any("labelTxt/" in name for name in request.files(".txt"))


def read(request: Request) -> Dataset:
    found = Collector(request)
    short = []
    for image, path in label_files(pair_files(request, ".txt", "labelTxt"), found):
        if patch := _PATCH.fullmatch(stem_of(path)):
            found.update_image(image, sequence=patch[1])
        for line, text in read_lines(path):
            if header := _HEADER.fullmatch(text):
                if header[1].lower() == "gsd" and re.fullmatch(NUMBER, value := header[2].strip()):
                    found.update_image(
                        image, gsd_m=float(value) if 0 < float(value) < math.inf else None
                    )
                continue
            fields = text.split() if len(text.split()) > 8 else text.replace(",", " ").split()
            if len(fields) < 9:  # the devkit skips these too
                short.append((path, line, text))
                continue
            try:
                points = [float(field.rstrip(",")) for field in fields[:8]]
            except ValueError:
                raise bad_row(path, line, text, _EXPECTED) from None
            flag = fields.pop() if len(fields) > 9 and fields[-1] in ("0", "1", "2") else "0"
            category = found.class_index(" ".join(fields[8:]).rstrip(","))
            found.add_polygon(image, category, points, ignore=flag != "0")
    if short and not found.classes:
        raise bad_row(*short[0], _EXPECTED)
    if short:
        places = some([f"{path} line {line}" for path, line, _ in short])
        request.notes.append(f"Skipped {counted(len(short), 'incomplete row')}: {places}.")
    return found.dataset("dota")


def write(dataset: Dataset, folder: Path) -> None:
    """Write `labelTxt/`. Ignore regions become difficult objects, and spaces in names hyphens."""
    names = ["-".join(name.split()) for name in dataset.classes]
    (folder / "labelTxt").mkdir()
    for sample in dataset.samples:
        rows = ["imagesource:unknown", f"gsd:{sample.gsd_m or 'null'}"]
        regions, excused = regions_by_class(sample, len(names))
        corners = upright_corners(sample.boxes) if sample.corners is None else sample.corners
        for flag, part in enumerate(
            [(corners, sample.classes), (upright_corners(regions), excused)]
        ):
            for points, category in zip(*part, strict=True):
                numbers = " ".join(f"{round(value, 4):.12g}" for value in points.ravel().tolist())
                rows.append(f"{numbers} {names[category]} {flag}")
        path = folder / "labelTxt" / f"{stem_of(sample.name)}.txt"
        path.write_text("\n".join(rows) + "\n", encoding="utf-8")
