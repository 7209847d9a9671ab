"""Task-aligned assignment: each object is learned by the cells that already see it best.

Only cells near an object's centre compete for it, so the cost follows the number of objects and
not objects times cells.
"""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from skyshift.data.dataset import ANY_CLASS
from skyshift.models.interface import Targets

REACH = 2
"""Cells each way from the centre that may compete, at every level."""
CELLS_PER_OBJECT = 8
SCORE_POWER, OVERLAP_POWER = 0.5, 4.0
OBJECTS_AT_ONCE = 64
"""Bounds the memory of matching that sets every object against every place."""


@dataclass(frozen=True)
class Grid:
    """The cells of all pyramid levels, finest first and row by row."""

    centres: Tensor
    """(A, 2)"""
    strides: Tensor
    """(A, 1)"""
    levels: list[tuple[int, int, int]]
    """Rows, columns and stride of each level."""

    @staticmethod
    def of(features: list[Tensor], strides: list[int]) -> "Grid":
        levels = [(f.shape[2], f.shape[3], s) for f, s in zip(features, strides, strict=True)]
        cells, device = [], features[0].device
        for rows, columns, stride in levels:
            y, x = torch.meshgrid(
                torch.arange(rows, device=device),
                torch.arange(columns, device=device),
                indexing="ij",
            )
            cells.append(
                torch.stack([x + 0.5, y + 0.5, torch.ones_like(x).float()], -1).flatten(0, 1)
                * stride
            )
        joined = torch.cat(cells)
        return Grid(joined[:, :2], joined[:, 2:], levels)


def paired_iou(a: Tensor, b: Tensor) -> Tensor:
    """Intersection over union of boxes that broadcast against each other."""
    sides = torch.minimum(a[..., 2:], b[..., 2:]) - torch.maximum(a[..., :2], b[..., :2])
    shared = sides.clamp(min=0).prod(-1)
    total = (a[..., 2:] - a[..., :2]).prod(-1) + (b[..., 2:] - b[..., :2]).prod(-1)
    return shared / (total - shared + 1e-7)


@torch.no_grad()
def assign(
    grid: Grid, boxes: Tensor, logits: Tensor, targets: Targets
) -> tuple[Tensor, Tensor, Tensor]:
    """Return, for every positive: its object, its cell, and the score that it should give."""
    cells, allowed = _candidates(grid, targets.boxes)
    image = targets.image[:, None]
    overlap = paired_iou(boxes[image, cells], targets.boxes[:, None]).clamp(min=1e-2) * allowed
    scores = logits[image, cells, targets.classes[:, None]].sigmoid().clamp(min=1e-4)
    alignment, best = (scores**SCORE_POWER * overlap**OVERLAP_POWER).topk(CELLS_PER_OBJECT)
    cells, overlap = cells.gather(1, best), overlap.gather(1, best)

    # A cell that two objects want goes to the one that it overlaps more.
    slots = image * len(grid.centres) + cells
    strongest = overlap.new_zeros(boxes.shape[0] * boxes.shape[1])
    strongest.scatter_reduce_(0, slots.flatten(), overlap.flatten(), "amax")
    won = (overlap > 0) & (overlap == strongest[slots])

    alignment = alignment * won
    quality = alignment / alignment.amax(1, True).clamp(min=1e-20) * (overlap * won).amax(1, True)
    return won.nonzero()[:, 0], cells[won], quality[won]


def ignored(grid: Grid, targets: Targets, images: int, classes: int) -> Tensor:
    """(B, A, C): true where a cell lies in an ignore region for that class."""
    regions = targets.ignore[:, None]
    centre, size = (regions[..., :2] + regions[..., 2:]) / 2, regions[..., 2:] - regions[..., :2]
    inside = _covers(centre, size, grid.centres, grid.strides)
    wanted = targets.ignore_classes[:, None]
    excused = (wanted == ANY_CLASS) | (wanted == torch.arange(classes, device=wanted.device))
    count = grid.centres.new_zeros(images, len(grid.centres), classes)
    return (
        count.index_add_(0, targets.ignore_image, (inside[..., None] & excused[:, None]).float())
        > 0
    )


def strongest_claim(
    claims: Callable[[Tensor], Tensor], targets: Targets, shape: tuple[int, int]
) -> tuple[Tensor, Tensor]:
    """For each of the (B, N) places: the strongest claim on it, and the object that made it.

    `claims` takes the indices of some objects, and gives their (T, N) claims in their own images.
    """
    best, owner = targets.boxes.new_zeros(shape), targets.image.new_zeros(shape)
    for objects in torch.arange(len(targets.boxes), device=best.device).split(OBJECTS_AT_ONCE):
        claim, image = claims(objects), targets.image[objects]
        rows = image[:, None].expand_as(claim)
        best.scatter_reduce_(0, rows, claim, "amax")
        owner.scatter_reduce_(0, rows, objects[:, None] * (claim == best[image]), "amax")
    return best, owner


def _covers(centre: Tensor, size: Tensor, points: Tensor, stride: Tensor | int) -> Tensor:
    # An object smaller than a cell still claims the cells around its centre.
    return ((points - centre).abs() <= (size / 2).clamp(min=0.75 * stride)).all(-1)


def _candidates(grid: Grid, boxes: Tensor) -> tuple[Tensor, Tensor]:
    centre, size = (
        (boxes[:, None, :2] + boxes[:, None, 2:]) / 2,
        boxes[:, None, 2:] - boxes[:, None, :2],
    )
    steps = torch.arange(-REACH, REACH + 1, device=boxes.device)
    offsets, length = torch.cartesian_prod(steps, steps), size.amax(-1)
    cells, allowed, start = [], [], 0
    for level, (rows, columns, stride) in enumerate(grid.levels):
        place = (centre // stride).long() + offsets
        x, y = place.unbind(-1)
        fits = (x >= 0) & (x < columns) & (y >= 0) & (y < rows)
        fits &= _covers(centre, size, (place + 0.5) * stride, stride)
        if level > 0:
            fits &= length >= 3 * stride
        if level < len(grid.levels) - 1:
            fits &= length <= 10 * stride
        cells.append((start + y * columns + x) * fits)
        allowed.append(fits)
        start += rows * columns
    return torch.cat(cells, 1), torch.cat(allowed, 1)
