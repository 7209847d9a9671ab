"""Splitting chips so that no two splits share any ground.

The ground is divided into square plots, each of which goes to one split. A chip that reaches into
the plots of two splits is dropped.
"""

import math
from collections import Counter
from collections.abc import Hashable, Sequence
from itertools import product

import numpy as np

from skyshift.boxes import Floats
from skyshift.data.dataset import Sample
from skyshift.data.imagery.georeference import Georeference
from skyshift.data.labels.collector import upright_corners
from skyshift.data.labels.vector_files import shapely
from skyshift.errors import SkyshiftError

SPLITS = ("train", "val", "test")
# More plots meet the shares more closely; fewer lose fewer chips on their borders.
WANTED_PLOTS = 36


def parse_shares(text: str) -> dict[str, float]:
    try:
        shares = np.array([float(part) for part in text.split(",")])
    except ValueError:
        shares = np.zeros(0)
    if len(shares) > len(SPLITS) or (shares < 0).any() or not 0 < shares.sum() < math.inf:
        raise SkyshiftError(
            f"--shares {text}: give the shares of train, val and test, as in 80,10,10."
        )
    return {
        name: share for name, share in zip(SPLITS, shares / shares.sum(), strict=False) if share
    }


class Ground:
    """The plots under a set of scenes. Rasters that overlap on the map share theirs."""

    def __init__(self, scenes: Sequence[Sample], chip_side: int) -> None:
        self._scenes = scenes
        self._maps = [getattr(scene.image, "georeference", None) for scene in scenes]
        self._first = _first_overlapping(scenes, self._maps)
        pixels = sum(math.prod(scene.image.size) for scene in scenes)
        self._side = chip_side * max(2, round(math.sqrt(pixels / WANTED_PLOTS) / chip_side))

    def plots(self, scene: int, corners: Floats) -> list[Hashable]:
        """The plots that a rectangle (4, 2) of a scene's pixels reaches into."""
        # The frames of a flight overlap in unknown ways, so they stay together.
        if (sequence := self._scenes[scene].sequence) is not None and not self._maps[scene]:
            return [sequence]
        first, own = self._first[scene], self._maps[scene]
        if first != scene and own and (shared := self._maps[first]):
            corners = shared.to_pixels(own.to_map(corners), own.crs)
        low = np.floor(corners.min(0) / self._side + 1e-9).astype(int).tolist()
        high = np.ceil(corners.max(0) / self._side - 1e-9).astype(int).tolist()
        return [(first, *cell) for cell in product(*map(range, low, high))]


def _first_overlapping(scenes: Sequence[Sample], maps: list[Georeference | None]) -> list[int]:
    """For each scene, the first of those that it is joined to by a chain of overlaps."""
    first = list(range(len(scenes)))
    rings = {
        index: place.to_lonlat(upright_corners(np.array([[0.0, 0, *scenes[index].image.size]]))[0])
        for index, place in enumerate(maps)
        if place and place.crs
    }
    if len(rings) < 2:
        return first

    def root(index: int) -> int:
        while first[index] != index:
            first[index] = first[first[index]]
            index = first[index]
        return index

    outlines = shapely().polygons(list(rings.values()))
    for pair in np.array(list(rings))[shapely().STRtree(outlines).query(outlines, "intersects").T]:
        low, high = sorted(map(root, pair.tolist()))
        first[high] = low
    return [root(index) for index in range(len(scenes))]


def assign_splits(
    plots: Sequence[list[Hashable]],
    has_objects: Sequence[bool],
    shares: dict[str, float],
    random: np.random.Generator,
) -> list[str | None]:
    """The split of each chip, given the plots under it; None for one on a border.

    Plots with objects are dealt out first and by their objects, so that every split gets some.
    If that leaves the largest split no chip, the smallest is given up.
    """
    chips = Counter(plot for under in plots for plot in under)
    positives = Counter(
        p for under, has in zip(plots, has_objects, strict=True) if has for p in under
    )
    names = list(chips)
    shuffled = [names[index] for index in random.permutation(len(names))]
    split_of: dict[Hashable, str] = {}
    for weights in (positives, chips):
        held = dict.fromkeys(shares, 0)
        for plot, split in split_of.items():
            held[split] += weights[plot]
        for plot in shuffled:
            if weights[plot] and plot not in split_of:
                split = split_of[plot] = min(shares, key=lambda name: held[name] / shares[name])
                held[split] += weights[plot]
    splits = ({split_of[plot] for plot in under} for under in plots)
    assigned = [found.pop() if len(found) == 1 else None for found in splits]
    *larger, _ = sorted(shares, key=lambda name: -shares[name])
    if larger and larger[0] not in assigned:
        return assign_splits(plots, has_objects, {name: shares[name] for name in larger}, random)
    return assigned
