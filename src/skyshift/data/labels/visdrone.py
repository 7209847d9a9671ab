"""VisDrone DET: a text file an image, of `left,top,width,height,score,category,...` rows."""

import re

import numpy as np

from skyshift.boxes import Floats, area
from skyshift.data.dataset import ANY_CLASS, Dataset
from skyshift.data.labels.collector import Collector
from skyshift.data.labels.pairing import NUMBER, bad_row, first_rows, label_files, pair_files
from skyshift.data.labels.request import Request
from skyshift.data.text import counted, read_lines

CLASSES = (
    *("pedestrian", "people", "bicycle", "car", "van", "truck", "tricycle"),
    *("awning-tricycle", "bus", "motor"),
)
IGNORED_REGION, OTHERS = 0, 11
_ROW = re.compile(rf"({NUMBER}\s*,\s*){{7}}{NUMBER},?")
_EXPECTED = "`left,top,width,height,score,category`, with a category from 0 to 11"


def recognise(request: Request) -> bool:
    return any(map(_ROW.fullmatch, first_rows(request)))


def read(request: Request) -> Dataset:
    found = Collector(request, CLASSES)
    others = 0
    for image, path in label_files(pair_files(request, ".txt", "annotations"), found):
        regions, objects = [], []
        for line, text in read_lines(path):
            try:
                x, y, width, height, counts, category = map(float, text.split(",")[:6])
            except ValueError:
                raise bad_row(path, line, text, _EXPECTED) from None
            if category not in range(OTHERS + 1):
                raise bad_row(path, line, text, _EXPECTED)
            box = (x, y, x + width, y + height)
            if category == IGNORED_REGION:
                regions.append(box)
                found.add_box(image, ANY_CLASS, box, ignore=True)
            elif category == OTHERS:
                others += 1
            else:
                objects.append((box, int(category) - 1, counts))
        boxes = np.reshape([box for box, _, _ in objects], (-1, 4))
        hidden = mostly_covered(boxes, np.reshape(regions, (-1, 4))).tolist()
        for (box, index, counts), covered in zip(objects, hidden, strict=True):
            found.add_box(image, index, box, ignore=covered or not counts)
    if others:
        request.notes.append(
            f"Left {counted(others, 'box')} of category 11 (others) as background."
        )
    return found.dataset("visdrone", range(1, len(CLASSES) + 1))


def mostly_covered(boxes: Floats, regions: Floats) -> np.ndarray:
    """VisDrone's rule: whether half or more of each box lies in the union of `regions`."""
    if not len(regions):
        return np.zeros(len(boxes), bool)
    # The regions' edges cut the image into cells, each of them wholly in or out of the union.
    inside, lengths = [], []
    for axis in (0, 1):
        cuts = np.unique(regions[:, [axis, axis + 2]])
        inside.append((regions[:, [axis]] <= cuts[:-1]) & (cuts[1:] <= regions[:, [axis + 2]]))
        ends = np.minimum(boxes[:, [axis + 2]], cuts[1:]) - np.maximum(boxes[:, [axis]], cuts[:-1])
        lengths.append(ends.clip(0))
    cells = inside[0].T @ inside[1]
    covered = ((lengths[0] @ cells) * lengths[1]).sum(1)
    return (covered > 0) & (covered >= area(boxes) / 2)
