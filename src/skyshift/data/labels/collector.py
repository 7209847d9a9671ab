"""Gathers what a reader finds, then checks, clips and groups all the boxes at once."""

import re
from array import array
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from skyshift.boxes import Floats
from skyshift.data.classes import class_key
from skyshift.data.dataset import Dataset, ImageSource, Sample
from skyshift.data.imagery.opening import open_image
from skyshift.data.labels.request import Request
from skyshift.data.text import counted, some
from skyshift.errors import SkyshiftError

LARGEST_FRACTION = 1.5
"""A label may leave its image a little; a value past this is in pixels."""

ROUNDING_PX = 0.05
"""A box that leaves its image by less is clipped without a word."""

_CONTROL = re.compile(r"[\x00-\x1f\x7f]")


class Collector:
    def __init__(self, request: Request, classes: Iterable[str] = ()) -> None:
        self.request = request
        self.classes: list[str] = []
        self.sources: list[ImageSource] = []
        self._class_of: dict[str, int] = {}
        self._class_of_key: dict[str, int] = {}
        self._facts: list[dict[str, Any]] = []
        self._rows = array("d")
        self._corners: dict[int, Sequence[float]] = {}
        self._free_outlines = False
        for name in classes:
            self.class_index(name)

    def class_index(self, name: str) -> int:
        """The index of a class, which is added if it is new."""
        if name not in self._class_of:
            tidy = " ".join(_CONTROL.sub(" ", name).split())
            index = self._class_of_key.setdefault(class_key(tidy), len(self.classes))
            if index == len(self.classes):
                self.classes.append(tidy)
            self._class_of[name] = index
        return self._class_of[name]

    def add_image(
        self,
        name: str,
        path: Path,
        size: tuple[int, int] | None = None,
        *,
        labelled: bool = True,
        **facts: Any,
    ) -> int:
        """Add an image, with any further fields of `Sample`, and return its index."""
        self.sources.append(open_image(path, size))
        self._facts.append({"name": name, "labelled": labelled, **facts})
        return len(self.sources) - 1

    def state_size(self, image: int, size: tuple[int, int]) -> None:
        """Take an image's size from its labels. It is checked when the pixels are read."""
        self.sources[image] = open_image(self.sources[image].path or "", size)

    def update_image(self, image: int, **facts: Any) -> None:
        self._facts[image].update(facts)

    def add_box(
        self,
        image: int,
        category: int,
        box: Sequence[float],
        *,
        ignore: bool = False,
        area: float = np.nan,
    ) -> None:
        """Add an object, or with `ignore` a region that excuses `category` (or `ANY_CLASS`)."""
        x1, y1, x2, y2 = box
        self._rows.extend((image, category, ignore, area, x1, y1, x2, y2))

    def add_polygon(
        self,
        image: int,
        category: int,
        points: Sequence[float],
        *,
        ignore: bool = False,
        area: float = np.nan,
    ) -> None:
        """Add an outline `x, y, x, y...`."""
        xs, ys = points[::2], points[1::2]
        box = (min(xs), min(ys), max(xs), max(ys))
        self.add_box(image, category, box, ignore=ignore, area=area)
        self.add_corners(points)

    def add_corners(self, points: Sequence[float]) -> None:
        """Give the last box its outline. Corners are kept if every outline has four."""
        x1, y1, x2, y2 = self._rows[-4:]
        if len(points) != 8:
            self._free_outlines = True
        elif list(points) != [x1, y1, x2, y1, x2, y2, x1, y2]:
            self._corners[len(self._rows) // 8 - 1] = points

    def dataset(
        self, format: str, category_ids: Sequence[int] | None = None, *, clip: bool = True
    ) -> Dataset:
        rows = np.frombuffer(self._rows).reshape(-1, 8)
        images, boxes = rows[:, 0].astype(np.int64), rows[:, 4:].copy()
        if not (finite := np.isfinite(boxes).all(1)).all():
            raise SkyshiftError(
                f"{self.request.path}: a box of {self._names(images[~finite])} has a coordinate "
                "that is not a number. Mend or delete it."
            )
        if len(boxes) and np.abs(boxes).max() <= LARGEST_FRACTION:
            raise SkyshiftError(
                f"{self.request.path}: its boxes look like fractions of the image's size, as in "
                f"{self._names(images)}, but {format} needs pixels. Export them again in pixels."
            )
        kept = self._clip(images, boxes) if clip else np.ones(len(rows), bool)
        if self._free_outlines:
            self._corners.clear()
        corners = self._all_corners(boxes)
        oriented = set(images[list(self._corners)].tolist())
        stated = not np.isnan(rows[:, 3]).all()
        areas = np.where(np.isnan(rows[:, 3]), (boxes[:, 2:] - boxes[:, :2]).prod(1), rows[:, 3])

        # Sorted by image, objects before regions, so that each sample's arrays are slices.
        groups = 2 * images + rows[:, 2].astype(np.int64)
        order = np.flatnonzero(kept)[np.argsort(groups[kept], kind="stable")]
        starts = np.searchsorted(groups[order], np.arange(2 * len(self.sources) + 1)).tolist()
        boxes, areas, classes = boxes[order], areas[order], rows[order, 1].astype(np.int64)
        no_boxes, no_classes = boxes[:0], classes[:0]
        samples = []
        for index, (source, facts) in enumerate(zip(self.sources, self._facts, strict=True)):
            start, middle, end = starts[2 * index : 2 * index + 3]
            samples.append(
                Sample(
                    image=source,
                    boxes=boxes[start:middle],
                    classes=classes[start:middle],
                    ignore=boxes[middle:end] if end > middle else no_boxes,
                    ignore_classes=classes[middle:end] if end > middle else no_classes,
                    corners=corners[order[start:middle]] if index in oriented else None,
                    areas=areas[start:middle] if stated else None,
                    **facts,
                )
            )
        ids = None if category_ids is None else tuple(category_ids)
        return Dataset(samples, tuple(self.classes), ids, format, self.request.path)

    def _clip(self, images: np.ndarray, boxes: Floats) -> np.ndarray:
        """Clip `boxes` to their images in place, and return which still have an area."""
        sizes = np.zeros((len(self.sources), 2))
        used = np.unique(images).tolist()
        sizes[used] = np.reshape([self.sources[index].size for index in used], (-1, 2))
        clipped = boxes.clip(0, np.tile(sizes[images], 2))
        had_area = (boxes[:, 2:] > boxes[:, :2]).all(1)
        kept = (clipped[:, 2] > clipped[:, 0]) & (clipped[:, 3] > clipped[:, 1])
        if len(kept) and not kept.any():
            raise SkyshiftError(
                f"{self.request.path}: no box has any area inside its image, as in "
                f"{self._names(images)}. Check the labels' units and --format."
            )
        moved = (np.abs(clipped - boxes) > ROUNDING_PX).any(1)
        for which, sentence in (
            (kept & moved, "Clipped {} to the image's edge"),
            (~had_area, "Dropped {} with no width or height"),
            (had_area & ~kept, "Dropped {} lying outside the image"),
        ):
            if which.any():
                done = sentence.format(counted(int(which.sum()), "box"))
                self.request.notes.append(f"{done}, in {self._names(images[which])}.")
        boxes[:] = clipped
        return kept

    def _all_corners(self, boxes: Floats) -> Floats:
        if not self._corners:
            return np.zeros((0, 4, 2))
        corners = upright_corners(boxes)
        corners[list(self._corners)] = np.reshape(list(self._corners.values()), (-1, 4, 2))
        return corners

    def _names(self, images: np.ndarray) -> str:
        return some([self._facts[index]["name"] for index in np.unique(images)])


def slanted(corners: Floats | None) -> bool:
    """Whether any of these quadrilaterals has an edge that is neither level nor plumb."""
    if corners is None:
        return False
    return bool((np.abs(corners - np.roll(corners, 1, axis=1)).min(2) > 1e-3).any())


def upright_corners(boxes: Floats) -> Floats:
    """The corners (N, 4, 2) of boxes, clockwise from the top left."""
    return boxes[:, [[0, 1], [2, 1], [2, 3], [0, 3]]]
