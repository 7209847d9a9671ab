"""Joining the detections of overlapping tiles, so that each object has one whole box.

An object shorter than the overlap is whole in the tile that holds its centre, and that tile's box
is the one kept. A longer one may be cut in every tile, and then gets a second look through a tile
centred on it. Pieces that even this does not replace are matched by how well they agree on the
ground that both tiles saw. Whole boxes are only ever matched by plain IoU, which keeps ships moored
side by side apart.
"""

from collections import defaultdict
from collections.abc import Iterator
from itertools import product

import numpy as np
from numpy.typing import NDArray

from skyshift.boxes import Detections, area, intersection, iou
from skyshift.data.windows import BoxIndex
from skyshift.inference.merging import suppress
from skyshift.inference.tiling import Tile, Tiling

# Two tiles place one centre a little differently, so each keeps boxes this far past its share.
SLACK_PX = 8
# A box this near a tile's edge may go on beyond it.
EDGE_PX = 4
# Fainter pieces are mostly noise, and not worth a tile each.
LEAST_SCORE_TO_LOOK_AGAIN = 0.1
# A whole box replaces a piece if it holds this much of it, and scores at least this share as high.
HELD_SHARE, SCORE_SHARE = 0.8, 0.5
LATER_NEIGHBOURS = ((0, 1), (1, -1), (1, 0), (1, 1))


def in_share(found: Detections, tile: Tile) -> Detections:
    """The detections, in the image's coordinates, that `tile` answers for."""
    centres = (found.boxes[:, :2] + found.boxes[:, 2:]) / 2
    share = np.array(tile.share)
    return found[((centres >= share[:2] - SLACK_PX) & (centres <= share[2:] + SLACK_PX)).all(1)]


def second_looks(
    parts: dict[Tile, Detections], tiling: Tiling, size: tuple[int, int]
) -> list[Tile]:
    """Tiles in which the objects that `parts` has only in pieces should be whole."""
    looks: dict[Tile, None] = {}
    by_cell: dict[tuple[int, ...], list[Tile]] = defaultdict(list)
    for tile, found in parts.items():
        pieces = found.boxes[_is_cut(found, tile) & (found.scores >= LEAST_SCORE_TO_LOOK_AGAIN)]
        for piece in pieces:
            low, high = piece[:2] - tiling.tile / 4, piece[2:] + tiling.tile / 4
            centre = (piece[:2] + piece[2:]) / 2
            # A look that holds the piece starts at most a tile before it.
            x, y = (centre // tiling.tile).astype(int).tolist()
            near = (t for cell in product((x - 1, x), (y - 1, y)) for t in by_cell[cell])
            if not any((low >= t.share[:2]).all() and (high <= t.share[2:]).all() for t in near):
                look = tiling.around(centre, size)
                looks[look] = None
                by_cell[tuple(start // tiling.tile for start in look.window[:2])].append(look)
    return list(looks)


def join_tiles(
    parts: dict[Tile, Detections], looks: dict[Tile, Detections], least_iou: float
) -> Detections:
    """One image's detections, best first, from what `in_share` left of each tile's."""
    if not looks:
        return _join_neighbours(parts, least_iou)
    wholes = Detections.join([found[~_is_cut(found, look)] for look, found in looks.items()])
    needed, rest, places = np.zeros(len(wholes), bool), {}, BoxIndex(wholes.boxes)
    for tile, found in parts.items():
        keep = np.ones(len(found), bool)
        for index in np.flatnonzero(_is_cut(found, tile)):
            piece, near = found.boxes[index, None], places.near(found.boxes[index])
            holders = intersection(piece, wholes.boxes[near])[0] >= HELD_SHARE * area(piece)
            holders &= wholes.classes[near] == found.classes[index]
            holders &= wholes.scores[near] >= SCORE_SHARE * found.scores[index]
            keep[index] = not holders.any()
            needed[near[holders]] = True
        rest[tile] = found[keep]
    return suppress(Detections.join([_join_neighbours(rest, least_iou), wholes[needed]]), least_iou)


def _join_neighbours(parts: dict[Tile, Detections], least_iou: float) -> Detections:
    tiles = list(parts)
    found = Detections.join(list(parts.values()))
    if len(tiles) < 2 or not len(found):
        return found
    cut = np.concatenate([_is_cut(part, tile) for tile, part in parts.items()])
    owners = np.repeat(np.arange(len(tiles)), [len(part) for part in parts.values()])

    groups: dict[int, list[int]] = {}
    for _, a, b in sorted(_matches(tiles, owners, found, cut, least_iou), reverse=True):
        joined = groups.get(a, [a]) + groups.get(b, [b])
        # Two boxes that one tile told apart are two objects.
        if len(set(owners[joined])) == len(joined):
            groups.update(dict.fromkeys(joined, joined))

    boxes, scores, keep = found.boxes.copy(), found.scores.copy(), np.ones(len(found), bool)
    for index, group in groups.items():
        keep[index] = index == group[0]
        if keep[index]:
            whole = [member for member in group if not cut[member]]
            pieces = found.boxes[[max(whole, key=found.scores.item)] if whole else group]
            boxes[index] = *pieces[:, :2].min(0), *pieces[:, 2:].max(0)
            scores[index] = found.scores[group].max()
    merged = Detections(boxes, scores, found.classes)[keep]
    return merged[np.argsort(-merged.scores, kind="stable")]


def _is_cut(found: Detections, tile: Tile) -> NDArray[np.bool_]:
    return ((np.abs(found.boxes - tile.window) <= EDGE_PX) & np.isfinite(tile.share)).any(1)


def _matches(
    tiles: list[Tile], owners: NDArray, found: Detections, cut: NDArray, least_iou: float
) -> Iterator[tuple[float, int, int]]:
    """Agreement and indices of the pairs from neighbouring tiles that may be one object."""
    numbers = {(tile.row, tile.column): number for number, tile in enumerate(tiles)}
    starts = np.searchsorted(owners, np.arange(len(tiles) + 1))

    def seen_in(common: NDArray, number: int) -> tuple[NDArray, NDArray]:
        members = np.arange(starts[number], starts[number + 1])
        clipped = found.boxes[members].clip(np.tile(common[:2], 2), np.tile(common[2:], 2))
        inside = (clipped[:, 2:] > clipped[:, :2]).all(1)
        return members[inside], clipped[inside]

    for number, tile in enumerate(tiles):
        for down, across in LATER_NEIGHBOURS:
            other = numbers.get((tile.row + down, tile.column + across))
            if other is None:
                continue
            windows = np.array([tile.window, tiles[other].window])
            common = np.concatenate([windows[:, :2].max(0), windows[:, 2:].min(0)])
            (a, clipped_a), (b, clipped_b) = seen_in(common, number), seen_in(common, other)
            agreement = np.where(
                cut[a, None] | cut[b],
                iou(clipped_a, clipped_b),
                iou(found.boxes[a], found.boxes[b]),
            )
            same_class = found.classes[a, None] == found.classes[b]
            for i, j in np.argwhere((agreement > least_iou) & same_class):
                yield float(agreement[i, j]), int(a[i]), int(b[j])
