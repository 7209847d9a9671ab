"""Presence flags: whether an object's centre lies in an image, or in a chip of one."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

from skyshift.boxes import Floats, area, intersection
from skyshift.data.dataset import Dataset, Sample
from skyshift.data.names import IMAGE_COLUMN, NameIndex
from skyshift.data.tables import Row, read_table, write_table
from skyshift.data.text import some
from skyshift.data.unlabelled import existing
from skyshift.data.windows import BoxIndex, grid_of
from skyshift.errors import SkyshiftError

CHIP_SIDE = 112
CORNERS = ("x1", "y1", "x2", "y2")
HEADER = ("image", *CORNERS, "present")
ANSWERS = {
    **dict.fromkeys(("yes", "y", "true", "t", "1", "1.0", "1,0"), True),
    **dict.fromkeys(("no", "n", "false", "f", "0", "0.0", "0,0"), False),
}
_OTHER_CORNERS = ("x", "xmin", "x0", "left")

Flags = dict[tuple[float, ...], tuple[bool, Row]]
"""One image's answers, by window."""


def with_presence(dataset: Dataset, csv: Path) -> Dataset:
    """The data set with the flags of `image,present` or `image,x1,y1,x2,y2,present` rows.

    Windows are in the pixels of the images as they were read, so call this before resampling.
    """
    if existing(csv).is_dir():
        raise SkyshiftError(f"{csv}: is a folder. Give the CSV file of presence flags.")
    table = read_table(
        Path(csv), IMAGE_COLUMN, ("present", "presence"), optional=(*CORNERS, *_OTHER_CORNERS)
    )
    stated = table.columns.keys() - {"image", "present"}
    if stated and not stated >= set(CORNERS):
        raise SkyshiftError(f"{csv}: a chip needs the columns x1, y1, x2 and y2. Name them so.")
    names = NameIndex(sample.name for sample in dataset.samples)
    flags: dict[int, Flags] = defaultdict(dict)
    for row in table:
        if not (text := row.text("present")):
            continue
        if (answer := ANSWERS.get(text.casefold())) is None:
            raise row.error(f"present is {text!r}. Write yes or no, or leave it blank.")
        index = _image_of(row, names, dataset)
        window = _window_of(row, dataset.samples[index])
        earlier, first = flags[index].setdefault(window, (answer, row))
        if earlier != answer:
            raise row.error(f"this contradicts line {first.line}. Delete one of the two.")
    if not flags:
        raise SkyshiftError(f"{csv}: holds no answers. Write yes or no under 'present'.")
    samples = [_flagged(s, flags[i]) if i in flags else s for i, s in enumerate(dataset.samples)]
    return replace(dataset, samples=samples)


def _image_of(row: Row, names: NameIndex, dataset: Dataset) -> int:
    found = names.find(name := row.text("image"))
    if len(found) == 1:
        return found[0]
    known = some([dataset.samples[index].name for index in found or range(len(dataset))])
    if found:
        raise row.error(f"{name!r} could be {known}. Write its folder too.")
    raise row.error(f"{name!r} is none of the images ({known}). Mend or delete the row.")


def _window_of(row: Row, sample: Sample) -> tuple[float, ...]:
    width, height = sample.image.size
    if not any(row.text(corner) for corner in CORNERS):
        return 0, 0, width, height
    x1, y1, x2, y2 = window = tuple(row.number(corner) for corner in CORNERS)
    if not (0 <= x1 <= x2 - 2 <= width - 2 and 0 <= y1 <= y2 - 2 <= height - 2):
        raise row.error(
            f"{x1:g},{y1:g},{x2:g},{y2:g} is no window inside {sample.name}, which is {width} × "
            f"{height}. Give its left, top, right and bottom edges in that image's pixels."
        )
    return window


def _flagged(sample: Sample, flags: Flags) -> Sample:
    windows = np.array(list(flags), float)
    present = np.array([answer for answer, _ in flags.values()])
    vacant = windows[~present]
    index = BoxIndex(vacant)
    for window, (answer, row) in zip(windows, flags.values(), strict=True):
        if answer and _covered(window, vacant[index.near(window)]):
            raise row.error(
                f"this says yes, but other rows say no for all of that part of {sample.name}. "
                "Mend one of them."
            )
    return replace(sample, occupied=windows[present], vacant=vacant)


def _covered(window: Floats, others: Floats) -> bool:
    """Whether `others` together leave nothing of the window."""
    pieces = others.clip(np.tile(window[:2], 2), np.tile(window[2:], 2))
    if area(pieces).sum() < area(window[None])[0]:
        return False
    pieces = pieces[area(pieces) > 0]
    xs, ys = (np.unique([*window[axis::2], *pieces[:, axis::2].flat]) for axis in (0, 1))
    cells = np.zeros((len(ys) - 1, len(xs) - 1), bool)
    for piece in pieces:
        cells[slice(*ys.searchsorted(piece[1::2])), slice(*xs.searchsorted(piece[::2]))] = True
    return bool(cells.all())


def write_presence(dataset: Dataset, csv: Path) -> None:
    """Write the data set's flags, as `with_presence` reads them."""
    rows = (
        (sample.name, *(int(edge) if edge % 1 == 0 else f"{edge:.4f}" for edge in window), answer)
        for sample in dataset.samples
        for windows, answer in ((sample.occupied, "yes"), (sample.vacant, "no"))
        for window in windows.tolist()
    )
    write_table(csv, HEADER, rows)


def presence_from_labels(labelled: Dataset, side: int | None = CHIP_SIDE) -> Dataset:
    """Flags in the place of the labels, on chips of at most `side` pixels or on whole images.

    A chip with no object's centre stays unflagged if it touches an ignore region.
    """
    return Dataset([_from_labels(s, side) for s in labelled.samples], path=labelled.path)


def _from_labels(sample: Sample, side: int | None) -> Sample:
    bare = Sample(
        sample.name,
        sample.image,
        altitude_m=sample.altitude_m,
        gsd_m=sample.gsd_m,
        sequence=sample.sequence,
    )
    if not sample.labelled:
        return bare
    grid = np.array(grid_of(sample.image.size, side or max(sample.image.size)), float)
    lefts, tops = np.unique(grid[:, 0]), np.unique(grid[:, 1])
    xs, ys = (sample.boxes[:, :2] + sample.boxes[:, 2:]).clip(0).T / 2
    held = np.zeros((len(tops), len(lefts)), bool)
    held[tops.searchsorted(ys, "right") - 1, lefts.searchsorted(xs, "right") - 1] = True
    doubtful = held.ravel().copy()
    for region in sample.ignore:
        doubtful |= intersection(region[None], grid)[0] > 0
    return replace(bare, occupied=grid[held.ravel()], vacant=grid[~doubtful])
