"""Parts of a scene as samples of their own, with the labels that fall in them."""

import math
from dataclasses import replace
from itertools import pairwise, product

import numpy as np

from skyshift.boxes import Floats, Ints, area, clip, envelope, no_boxes
from skyshift.data.dataset import ImageSource, Sample, Window
from skyshift.data.imagery.raster import RasterImage
from skyshift.data.labels.collector import upright_corners

WINDOW_SIDE = 1024
GLANCE_SIDE = 32


class BoxIndex:
    """Boxes sorted by their left edge, so that a large scene's are not all read for each place."""

    def __init__(self, boxes: Floats) -> None:
        self.boxes = boxes
        self._by_left = np.argsort(boxes[:, 0], kind="stable")
        self._lefts = boxes[self._by_left, 0]
        self._widest = (boxes[:, 2] - boxes[:, 0]).max(initial=0)

    def near(self, window: Floats) -> Ints:
        """The rows, in order, of every box that meets the window, and of some to its left."""
        first, last = np.searchsorted(self._lefts, [window[0] - self._widest, window[2]])
        rows = self._by_left[first:last]
        return np.sort(rows[(self.boxes[rows, 3] > window[1]) & (self.boxes[rows, 1] < window[3])])


class Scene:
    """A sample whose labels can be looked up by place."""

    def __init__(self, sample: Sample) -> None:
        self.sample = sample
        self._objects = BoxIndex(sample.boxes)
        self._flags = BoxIndex(sample.occupied), BoxIndex(sample.vacant)

    def window(self, window: Window, image: ImageSource) -> Sample:
        """The sample for `image`, which shows an upright window of the scene."""
        corners = upright_corners(np.array([window], float))[0]
        return self.part(f"{self.sample.name}@{window[0]},{window[1]}", image, corners)

    def part(
        self, name: str, image: ImageSource, corners: Floats, square: float | None = None
    ) -> Sample:
        """The sample for `image`, which shows the scene's rectangle `corners` (4, 2) unscaled.

        An object belongs to the part that holds its centre; elsewhere its rim is ignored. With
        `square`, the part's own objects become upright squares of that side.
        """
        sample, size = self.sample, image.size
        axes = np.column_stack([corners[1] - corners[0], corners[3] - corners[0]]) / size
        around = envelope(corners[None])[0]
        near = self._objects.near(around)

        turned = None if sample.corners is None else (sample.corners[near] - corners[0]) @ axes
        if turned is None:
            # How an object lies in its upright box is unknown. The box's inner ellipse is turned,
            # since its corners would make the new box far too large.
            low, high = sample.boxes[near, :2], sample.boxes[near, 2:]
            middle = ((low + high) / 2 - corners[0]) @ axes
            half = np.sqrt(((high - low) / 2) ** 2 @ axes**2)
            whole = np.concatenate([middle - half, middle + half], axis=1)
        else:
            whole = envelope(turned)
        centres = (whole[:, :2] + whole[:, 2:]) / 2
        own = ((centres >= 0) & (centres < size)).all(1)
        if square is not None:
            whole[own] = np.tile(centres[own], 2) + np.repeat([-square / 2, square / 2], 2)
            turned = None

        regions = sample.ignore.clip(np.tile(around[:2], 2), np.tile(around[2:], 2))
        seen = area(regions) > 0
        regions = envelope((upright_corners(regions[seen]) - corners[0]) @ axes)
        ignore = clip(np.concatenate([regions, whole[~own]]), *size)
        ignore_classes = np.concatenate([sample.ignore_classes[seen], sample.classes[near][~own]])
        occupied = vacant = no_boxes()
        if (len(sample.occupied) or len(sample.vacant)) and np.allclose(axes, np.eye(2)):
            origin = np.tile(corners[0], 2)
            occupied, vacant = (flags.boxes[flags.near(around)] - origin for flags in self._flags)
            vacant = clip(vacant, *size)
            # The object of a window that is cut may lie in the other piece.
            occupied = occupied[np.isclose(occupied, clip(occupied, *size)).all(1)]
        return replace(
            sample,
            name=name,
            image=image,
            id=None,
            boxes=clip(whole[own], *size),
            classes=sample.classes[near][own],
            corners=None if turned is None else turned[own],
            areas=None,
            ignore=ignore[area(ignore) > 0],
            ignore_classes=ignore_classes[area(ignore) > 0],
            occupied=occupied,
            vacant=vacant[area(vacant) > 0],
        )


def ignored_share(sample: Sample) -> float:
    """About how much of the image its ignore regions cover together."""
    covered = np.zeros((GLANCE_SIDE, GLANCE_SIDE), bool)
    cells = sample.ignore * GLANCE_SIDE / np.tile(sample.image.size, 2)
    for x1, y1, x2, y2 in np.rint(cells).astype(int):
        covered[y1:y2, x1:x2] = True
    return float(covered.mean())


def grid_of(size: tuple[int, int], side: int) -> list[Window]:
    """Equal windows of at most `side` that cover an image, row by row."""
    xs, ys = (np.linspace(0, n, math.ceil(n / side) + 1).astype(int).tolist() for n in size)
    return [(x1, y1, x2, y2) for (y1, y2), (x1, x2) in product(pairwise(ys), pairwise(xs))]


def as_windows(sample: Sample, side: int = WINDOW_SIDE) -> list[Sample]:
    """A large raster as windows to train on, without those that are empty or wholly ignored.

    Training then spends no steps on margins, and can set some of the ground aside.
    """
    image = sample.image
    if not isinstance(image, RasterImage) or max(image.size) <= 2 * side:
        return [sample]
    scene, parts = Scene(sample), []
    for window in grid_of(image.size, side):
        part = scene.window(window, image.view(window))
        if len(part.boxes) or (ignored_share(part) < 1 and image.data_share(window) > 0):
            parts.append(part)
    return parts


def has_data(sample: Sample) -> bool:
    image = sample.image
    return not isinstance(image, RasterImage) or image.data_share((0, 0, *image.size)) > 0
