"""The water's surface: colour, waves, glints, whitecaps, surf and wakes."""

from itertools import pairwise

import cv2
import numpy as np

from skyshift.synthesis.rendering.dice import WATER
from skyshift.synthesis.rendering.noise import blurred, noise, rgb
from skyshift.synthesis.rendering.world import Body, World


def wake(b: Body) -> None:
    """The churned trail and the two arms that a moving hull leaves."""
    dice, ground, beam = b.dice, b.world.ground, b.size[1]
    fast = dice.chance(20 / b.size[0])
    length = b.speed * (dice.spread(2, 18) if fast else dice.spread(0.8, 5))
    strength = b.speed * (dice.uniform(0.7, 2) if fast else dice.uniform(0.3, 1))
    bend, widening = dice.around(1) ** 3 * length / b.square / 2, dice.uniform(0, 2)
    arms, opening = strength * dice.uniform(0.3, 0.9), dice.uniform(0.04, 0.3) / b.square
    for far, near in pairwise(np.linspace(1, 0, 17).tolist()):
        fade = (1 - near) ** 1.3
        for side in (-1, 1):
            path = [
                b.point(0.3 - t * length, bend * t * t + side * (0.45 + opening * t * length))
                for t in (far * 0.7, near * 0.7)
            ]
            ground.stroke(path, beam * 0.25, min(arms * fade, 1), ground.foam)
        path = [b.point(-0.4 - t * length, bend * t * t) for t in (far, near)]
        ground.stroke(path, beam * (0.7 + widening * near), min(strength * fade, 1), ground.foam)
    if dice.chance(0.5):
        # Spray along the sides.
        wide = dice.uniform(0.6, 1.1)
        spray = [b.point(x, y) for x, y in ((0.45, 0), (0.1, 0.6), (-0.6, wide), (-0.6, -wide))]
        ground.fill(ground.foam, [*spray, b.point(0.1, -0.6)], int(200 * min(strength, 1)))
    for _ in range(dice.choice((0, 0, 16))):
        # The short crests that feather the arms.
        t, side = dice.random(), dice.choice((-1, 1))
        x, y = 0.2 - t * length / 2, 0.6 + opening * t * length / 2
        crest = [b.point(x, side * y), b.point(x - 0.5, side * (y + 0.35 / b.square))]
        ground.stroke(crest, beam * 0.1, arms * 0.4 * (1 - t), ground.foam)


def flood(world: World) -> None:
    """Paint water wherever the ground is not land."""
    dice, ground, size = world.dice, world.ground, world.ground.size
    colour = np.array(dice.paint(WATER, 0.015)).clip(0.02) * 255
    patches = noise(dice, "cloud", size, dice.spread(1, 5), dice.spread(1, 4))
    waves = noise(dice, "chop", size, dice.spread(0.5, 2), dice.spread(0.8, 2.2))
    swell = noise(dice, "swell", size, dice.spread(0.5, 4), dice.spread(1, 2))
    rough = dice.spread(9, 45) if dice.chance(0.2) else dice.spread(0.5, 7)
    light = (waves + swell * dice.uniform(0, 0.9)) * (rough + patches * (rough * dice.random() / 4))
    if dice.chance(0.3):
        glints = np.maximum(waves + patches * 0.25 - dice.uniform(1.6, 3.2), 0)
        light += glints * dice.spread(40, 260)
    if dice.chance(0.12):
        # A seam of a mosaic, or the edge of a current.
        light += (patches > dice.around(1)) * np.float32(dice.around(14))
    silt = patches * dice.spread(0.5, 8)
    if ashore := ground.land.any():
        silt += blurred(ground.land, dice.spread(4, 40)) * np.float32(dice.spread(0.02, 0.3))
    tints = dice.uniform(0.5, 1.1), 1, dice.uniform(0.6, 1.1)
    planes = [light + silt * tint + float(c) for tint, c in zip(tints, colour, strict=True)]
    if rough > 9 and dice.chance(0.5):
        # Sun glitter pales the water, and a camera's bands catch it at different moments.
        planes = [
            plane + rough * (1.5 + 0.4 * np.roll(waves, 9 * band, 0))
            for band, plane in enumerate(planes)
        ]
    water = cv2.convertScaleAbs(np.maximum(cv2.merge(planes), 0))
    if dice.chance(0.18):
        caps = noise(dice, "grain", size, dice.spread(1.5, 4), dice.spread(1, 3)) + swell * 0.3
        ground.foam |= ((caps - dice.uniform(2.3, 3.3)) * 330).clip(0, 255).astype(np.uint8)
    dry = ground.colours
    ground.colours = water
    froth(world)
    if ashore:
        shore = blurred(ground.land, 0.6).astype(np.float32) / 255
        ground.colours = cv2.blendLinear(dry, ground.colours, shore, 1 - shore)


def froth(world: World) -> None:
    """Whiten the ground where there is foam, in ragged patches."""
    dice, ground = world.dice, world.ground
    if ground.foam.any():
        foam = blurred(ground.foam, dice.uniform(0.6, 1.4)).astype(np.float32) / 255
        ragged = noise(dice, "grain", ground.size, dice.spread(1, 2)) * dice.uniform(0.2, 0.6)
        cover = (foam * (0.35 + 0.65 * foam + ragged * np.sqrt(1.2 - foam))).clip(0, 1)
        whiter = cv2.multiply(~ground.colours, rgb(cover * 0.95), dtype=cv2.CV_8U)
        ground.colours = cv2.add(ground.colours, whiter)
