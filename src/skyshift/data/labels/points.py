"""Point labels: a CSV row an object. Each becomes a square of one size, as in AGenDA."""

import math
from dataclasses import replace

import numpy as np

from skyshift.boxes import Floats, clip
from skyshift.data.dataset import Dataset
from skyshift.data.labels.collector import Collector
from skyshift.data.labels.request import Request
from skyshift.data.labels.table_rows import find_tables, rows_by_image
from skyshift.data.names import IMAGE_COLUMN
from skyshift.errors import SkyshiftError

RADIUS_PX, AT_GSD_M = 12.0, 0.125
"""The decision circle of LINZ and UGRC: a centre this near to a label's has found it."""

COLUMNS = (IMAGE_COLUMN, ("x", "cx", "x_px"), ("y", "cy", "y_px"))
CLASS_COLUMN = ("class", "label", "category", "class_name")


def square_side(radius: float | None = None, gsd_m: float | None = None) -> float:
    """The side at which IoU 0.5 allows a centre as much area as a circle of `radius` pixels does.

    Squares of side a, offset by x and y, reach IoU 0.5 while (a - x)(a - y) >= 2a²/3. In each
    quadrant, that is an area of a²(1 - 2 ln 1.5)/3. The default is LINZ's circle on the ground.
    """
    side = (radius or RADIUS_PX) * math.sqrt(math.pi / 4 * 3 / (1 - 2 * math.log(1.5)))
    # Published labels state the side to a hundredth.
    return round(side, 2) * (1 if radius or not gsd_m else AT_GSD_M / gsd_m)


def recognise(request: Request) -> bool:
    return bool(find_tables(request, COLUMNS))


def read(request: Request) -> Dataset:
    side = request.point_size or square_side(gsd_m=request.gsd_m)
    found = Collector(request)
    points, fractions = 0, True
    for image, row in rows_by_image(found, COLUMNS, [CLASS_COLUMN]):
        if not row.text("x") and not row.text("y"):
            continue  # an image without objects
        x, y = row.number("x"), row.number("y")
        width, height = found.sources[image].size
        if not (-1 <= x <= width + 1 and -1 <= y <= height + 1):
            raise row.error(
                f"the point {x:g}, {y:g} is outside the {width} x {height} px image. Give pixels "
                "from its top-left corner; for map coordinates, use a vector layer."
            )
        if "class" in row.table.columns and not row.text("class"):
            raise row.error("the class is empty. Fill it in, or delete the row.")
        points, fractions = points + 1, fractions and x <= 1 and y <= 1
        square = np.array([x - side / 2, y - side / 2, x + side / 2, y + side / 2])
        box = clip(square, width, height).tolist()
        found.add_box(image, found.class_index(row.text("class") or "object"), box)
    if points and fractions:
        raise SkyshiftError(f"{request.path}: x and y look like fractions. Give them in pixels.")
    if request.point_size is None:
        request.notes.append(f"Each point is a square of {side:.4g} px. --point-size changes that.")
    return replace(found.dataset("points"), point_size=side)


def as_points(dataset: Dataset, side: float) -> Dataset:
    """Keep only the centre of each box, as a square of `side` pixels."""
    samples = [
        replace(
            s,
            boxes=squares(s.boxes, side, s.image.size, dataset.point_size),
            corners=None,
            areas=None,
        )
        if len(s.boxes)
        else s
        for s in dataset.samples
    ]
    return replace(dataset, samples=samples, point_size=side)


def squares(boxes: Floats, side: float, size: tuple[int, int], was: float | None = None) -> Floats:
    """Squares about the boxes' centres, clipped to an image of `size`.

    A square of side `was` that the border cut is no longer centred on its object, so for boxes
    that can be such squares the centre is measured from the inner edge.
    """
    low, high = boxes[:, :2], boxes[:, 2:]
    centres = (low + high) / 2
    if was is not None:
        sides = high - low
        cut = (sides < was) & (sides.min(1, keepdims=True) >= was / 2 - 1)
        centres = np.where(cut & (low <= 1), high - was / 2, centres)
        centres = np.where(cut & (high >= np.subtract(size, 1)), low + was / 2, centres)
    return clip(np.hstack([centres - side / 2, centres + side / 2]), *size)
