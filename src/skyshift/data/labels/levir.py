"""LEVIR (2018): a text file beside each image, of `class x1 y1 x2 y2` rows in pixels.

Written from descriptions of the data set, and not checked on its real files.
"""

from skyshift.data.dataset import Dataset
from skyshift.data.labels.collector import Collector
from skyshift.data.labels.pairing import bad_row, first_rows, label_files, pair_files
from skyshift.data.labels.request import Request
from skyshift.data.text import read_lines

CLASSES = ("airplane", "ship", "oil tank")
FOLDER = "imageWithLabel"
_EXPECTED = "`class x1 y1 x2 y2` in whole pixels, with a class from 1 to 3"


def recognise(request: Request) -> bool:
    # Its rows look like YOLO rows wrongly written in pixels, so the folder's name must vouch.
    names = request.files(".txt")
    named = request.root.resolve().name == FOLDER or any(f"{FOLDER}/" in name for name in names)
    return named and request.path.is_dir() and not any("." in row for row in first_rows(request))


def read(request: Request) -> Dataset:
    found = Collector(request, CLASSES)
    for image, path in label_files(pair_files(request, ".txt", FOLDER), found):
        for line, text in read_lines(path):
            try:
                category, *box = map(float, text.split())
            except ValueError:
                raise bad_row(path, line, text, _EXPECTED) from None
            if len(box) != 4 or category not in (1, 2, 3) or 0 < max(box) < 1:
                raise bad_row(path, line, text, _EXPECTED)
            found.add_box(image, int(category) - 1, box)
    request.notes.append(
        "The LEVIR reader was not checked on the real data set: look at `inspect --sheet`."
    )
    return found.dataset("levir", (1, 2, 3))
