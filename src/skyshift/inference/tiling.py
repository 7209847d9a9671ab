"""Overlapping tiles, each of which answers for the objects centred in its own share."""

import math
from dataclasses import dataclass

from skyshift.data.dataset import Window
from skyshift.errors import SkyshiftError

# Tiles start on multiples of the coarsest stride, so that a network sees each on the same grid.
STRIDE = 32
TILE = 1024
OVERLAP = 128
# An image only this much longer than a tile is cheaper whole than in four.
WHOLE_UP_TO = 4 / 3
# Beyond so many, searching more overlap costs more than building a network for three more sizes.
MOST_TILES_ALIKE = 150


@dataclass(frozen=True)
class Tile:
    row: int
    column: int
    window: Window
    share: tuple[float, float, float, float]
    """Reaches to the middle of each overlap, and is infinite where the tile has no neighbour."""


@dataclass(frozen=True)
class Tiling:
    tile: int = TILE
    """A tile's longest side, which bounds the network's memory."""
    overlap: int = OVERLAP

    def __post_init__(self) -> None:
        if self.overlap < STRIDE or self.tile < 2 * self.overlap + STRIDE:
            raise SkyshiftError(
                f"Tiles of {self.tile} px cannot overlap by {self.overlap} px. Give an --overlap "
                f"of at least {STRIDE}, and a --tile of at least twice that plus {STRIDE}."
            )

    def cover(self, size: tuple[int, int], alike: bool = False) -> list[Tile]:
        """The fewest tiles that cover an image, row by row.

        With `alike`, the last row and column start earlier, so that all are padded to one size.
        """
        if max(size) <= self.tile * WHOLE_UP_TO:
            return [Tile(0, 0, (0, 0, *size), (-math.inf, -math.inf, math.inf, math.inf))]
        columns, rows = self._spans(size[0]), self._spans(size[1])
        if alike and len(columns) * len(rows) <= MOST_TILES_ALIKE:
            for spans in (columns, rows):
                (_, full, *_), (_, end, *share) = spans[0], spans[-1]
                spans[-1] = (math.ceil((end - full) / STRIDE) * STRIDE, end, share[0], share[1])
        return [
            Tile(row, column, (x1, y1, x2, y2), (left, top, right, bottom))
            for row, (y1, y2, top, bottom) in enumerate(rows)
            for column, (x1, x2, left, right) in enumerate(columns)
        ]

    def around(self, centre: tuple[float, float], size: tuple[int, int]) -> Tile:
        """A tile off the grid, as near to `centre` as the image allows, that answers for it all."""
        spans = []
        for middle, length in zip(centre, size, strict=True):
            last = math.ceil(max(0, length - self.tile) / STRIDE)
            start = min(max(0, round((middle - self.tile / 2) / STRIDE)), last) * STRIDE
            end = min(start + self.tile, length)
            spans.append((start, end, start or -math.inf, end if end < length else math.inf))
        (x1, x2, left, right), (y1, y2, top, bottom) = spans
        return Tile(-1, -1, (x1, y1, x2, y2), (left, top, right, bottom))

    def _spans(self, length: int) -> list[tuple[int, int, float, float]]:
        if length <= self.tile:
            return [(0, length, -math.inf, math.inf)]
        longest_step = (self.tile - self.overlap) // STRIDE * STRIDE
        count = math.ceil((length - self.overlap) / longest_step)
        step = math.ceil((length - self.overlap) / count / STRIDE) * STRIDE
        starts = range(0, count * step, step)
        borders = [-math.inf, *(start + self.overlap / 2 for start in starts[1:]), math.inf]
        return [
            (start, min(start + step + self.overlap, length), borders[index], borders[index + 1])
            for index, start in enumerate(starts)
        ]
