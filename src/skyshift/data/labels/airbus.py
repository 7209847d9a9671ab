"""Airbus Ship Detection: a CSV row a ship, with its mask as run lengths down the columns."""

import cv2
import numpy as np

from skyshift.boxes import Ints
from skyshift.data.dataset import Dataset
from skyshift.data.labels.collector import Collector
from skyshift.data.labels.request import Request
from skyshift.data.labels.table_rows import find_tables, rows_by_image
from skyshift.data.tables import Row

COLUMNS = (("image", "ImageId"), "EncodedPixels")


def recognise(request: Request) -> bool:
    return bool(find_tables(request, COLUMNS))


def read(request: Request) -> Dataset:
    found = Collector(request, ["ship"])
    for image, row in rows_by_image(found, COLUMNS):
        if row.text("EncodedPixels").lower() in ("", "nan"):
            continue
        width, height = found.sources[image].size
        first, last = _runs(row, width * height)
        pixels = _end_pixels(first, last, height)
        box = [*pixels.min(0).tolist(), *(pixels.max(0) + 1).tolist()]
        found.add_box(image, 0, box, area=float((last - first + 1).sum()))
        # The masks are rotated rectangles. Their edges lie half a pixel beyond the pixel centres.
        centre, (length, breadth), angle = cv2.minAreaRect((pixels + 0.5).astype(np.float32))
        corners = cv2.boxPoints((centre, (length + 1, breadth + 1), angle))
        found.add_corners(corners.astype(float).round(3).ravel().tolist())
    return found.dataset("airbus")


def _runs(row: Row, pixels: int) -> tuple[Ints, Ints]:
    """The first and last pixel of each run, counted from 0."""
    try:
        starts, lengths = np.array(row.text("EncodedPixels").split(), np.int64).reshape(-1, 2).T
    except (ValueError, OverflowError):
        raise row.error("EncodedPixels must be pairs of whole numbers. Mend the row.") from None
    if starts.min() < 1 or lengths.min() < 1 or (lengths > pixels - starts + 1).any():
        raise row.error("a run lies outside the image. Use the images at their labelled size.")
    return starts - 1, starts + lengths - 2


def _end_pixels(first: Ints, last: Ints, height: int) -> Ints:
    """The `x, y` of pixels that have the mask's convex hull. A run may go on in the next column."""
    wraps = first // height != last // height
    bottoms, tops = first[wraps] // height * height + height - 1, last[wraps] // height * height
    ends = np.concatenate([first, last, bottoms, bottoms + 1, tops, tops - 1])
    return np.column_stack(np.divmod(ends, height))
