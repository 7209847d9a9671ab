"""Objects in the user's own imagery, where real ones may already be."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from skyshift.boxes import Floats
from skyshift.data.dataset import Pixels, Sample
from skyshift.data.imagery.opening import for_windows, own_gsd, read_masked
from skyshift.synthesis.rendering.dice import Dice
from skyshift.synthesis.rendering.noise import blurred
from skyshift.synthesis.rendering.sea_scenes import traffic
from skyshift.synthesis.rendering.water import froth
from skyshift.synthesis.rendering.world import World

Finder = Callable[[Pixels, float | None, float | None], Floats]
"""Boxes that may hold objects, given pixels and, if known, their resolution and altitude."""
Mask = NDArray[np.uint8]

CELL = 16
CONTRAST = 0.035, 0.09
"""Smooth ground has less: the first where the whole image is calm, at most the second."""
LEAST_OPEN = {True: 0.12, False: 0.01}
"""The share of the image that open water, or ground, covers. Less may be a deck or a roof."""
LEAST_CLUTTER = 0.25
DETAIL = 1.2
"""The blur in pixels that hides noise, but no object."""
TRIES = 4


@dataclass(frozen=True)
class Backdrop:
    pixels: Pixels
    room: Mask
    """Where objects may be put."""
    ignore: Floats
    gsd_m: float | None


def backdrop(
    sample: Sample, size: tuple[int, int], afloat: bool, find: Finder | None, dice: Dice
) -> Backdrop:
    """A window of at most `size`, with open ground in it if a few tries find any."""
    image, gsd_m = for_windows(sample.image), sample.gsd_m or own_gsd(sample.image)
    width, height = map(min, size, image.size)
    for _ in range(TRIES):
        x, y = dice.randint(0, image.size[0] - width), dice.randint(0, image.size[1] - height)
        pixels, valid = read_masked(image, (x, y, x + width, y + height))
        # Ships may lie on waves that are too rough to be taught as empty.
        calm = _smooth(pixels, valid, 3 if afloat else DETAIL, afloat)
        if (room := _large(calm & _surface(pixels, afloat), LEAST_OPEN[afloat])).any():
            break
    doubtful = 1 - _large(_smooth(pixels, valid, DETAIL, afloat), LEAST_OPEN[afloat])
    if find is None:
        return Backdrop(pixels, room, _rectangles(doubtful), gsd_m)
    found = find(pixels, gsd_m, sample.altitude_m)
    margins = np.tile((found[:, 2:] - found[:, :2]) * 0.1 + 3, 2) * [-1, -1, 1, 1]
    found = (found + margins).clip(0, [width, height] * 2)
    for left, top, right, bottom in found.astype(int):
        room[top:bottom, left:right] = 0
    # What stands alone on open ground may well be an object that the detector missed.
    alone = _rectangles(doubtful - _large(doubtful, LEAST_CLUTTER))
    return Backdrop(pixels, room, np.concatenate([found, alone]), gsd_m)


def populate(world: World, scene: Backdrop) -> None:
    ground, dice = world.ground, world.dice
    ground.colours, ground.berths = scene.pixels, scene.room.copy()
    if world.afloat:
        traffic(world, 10)
        ground.foam *= scene.room
        froth(world)
        return
    for _ in world.some(30, 150):
        world.put(world.design(), world.anywhere(), dice.angle())


def _smooth(pixels: Pixels, valid: np.ndarray | None, detail: float, afloat: bool) -> Mask:
    """Where there is no edge or spot nearby, in any colour. Ratios count, so shade hides none."""
    logs = np.log(pixels.astype(np.float32) + 48)
    contrast = np.maximum.reduce(
        cv2.split(np.abs(blurred(logs, detail) - blurred(logs, 4 * detail)))
    )
    rough = contrast > np.clip(6 * np.median(contrast[::4, ::4]), *CONTRAST)
    rough |= False if valid is None else ~valid
    reach = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (13, 13) if afloat else (7, 7))
    return np.asarray(cv2.dilate(rough.astype(np.uint8), reach) == 0, np.uint8)


def _surface(pixels: Pixels, afloat: bool) -> NDArray[np.bool_]:
    """Where the colour could be that of water (not pale, nor sand or grass), or of paving."""
    red, green, blue = cv2.split(blurred(pixels, 4).astype(np.int16))
    if afloat:
        return (red < 165) & (red - blue < 32) & (green - blue < 30)
    return (abs(red - blue) < 35) & (2 * green - red - blue < 18)


def _large(mask: Mask, share: float) -> Mask:
    """Only the stretches that cover this share of the image."""
    _, stretches, stats, _ = cv2.connectedComponentsWithStats(mask, connectivity=4)
    large = stats[:, cv2.CC_STAT_AREA] >= share * mask.size
    return mask & large[np.asarray(stretches, int)]


def _rectangles(mask: Mask) -> Floats:
    """Boxes that cover the mask: runs of cells, each joined to an equal run above it."""
    height, width = mask.shape
    padded = np.pad(mask, ((0, -height % CELL), (0, -width % CELL)))
    cells = padded.reshape(-1, CELL, padded.shape[1] // CELL, CELL).max((1, 3))
    boxes: dict[tuple[int, int, int], int] = {}
    for row, flags in enumerate(cells):
        for left, right in np.flatnonzero(np.diff(np.r_[0, flags, 0])).reshape(-1, 2):
            boxes[left, right, row + 1] = boxes.pop((left, right, row), row)
    rows = [(left, top, right, bottom) for (left, right, bottom), top in boxes.items()]
    return np.minimum(np.reshape(rows, (-1, 4)) * float(CELL), [width, height] * 2)
