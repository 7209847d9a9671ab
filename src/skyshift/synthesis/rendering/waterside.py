"""Shores, and what is built in the water."""

import math
from collections.abc import Mapping, Sequence

import cv2
import numpy as np

from skyshift.synthesis.rendering import land
from skyshift.synthesis.rendering.dice import (
    ASPHALT,
    BRIGHT,
    CARS,
    CONCRETE,
    DARK,
    DECKS,
    GRASS,
    GREY,
    SOIL,
    TIMBER,
    WHITE,
    Colour,
    shade,
)
from skyshift.synthesis.rendering.noise import SIDE, tile
from skyshift.synthesis.rendering.road_scenes import Road, lay_out
from skyshift.synthesis.rendering.shapes import BOX, DRUM, LUMP
from skyshift.synthesis.rendering.world import Body, Point, World, steps


def wander(world: World, count: int) -> np.ndarray:
    """A ragged closed curve, of about -1 to 1."""
    row = tile("cloud")[world.dice.randrange(SIDE)]
    return np.interp(np.linspace(0, SIDE, count), np.arange(SIDE), row - row.mean())


def bank(world: World, y: float, side: int, ragged: float) -> list[Point]:
    """Make land of all that lies beyond `y` on one side. Returns the shoreline."""
    xs = np.linspace(-world.reach, world.reach, 160).tolist()
    shore = list(zip(xs, (y + ragged * wander(world, len(xs))).tolist(), strict=True))
    inland = side * 3 * world.reach
    reclaim(world, [*shore, (world.reach, inland), (-world.reach, inland)])
    return shore


def reclaim(world: World, outline: Sequence[Point]) -> None:
    world.ground.fill(world.ground.land, outline, 255)
    world.ground.fill(world.ground.berths, outline, 0)


def develop(
    world: World, shores: Sequence[list[Point]], lots: Mapping[land.Lot, float], natural: bool
) -> None:
    """Cover the land with roads and lots, and edge it with beaches and rocks or with quays."""
    dice, ground = world.dice, world.ground
    ground.sites = cv2.erode(ground.land // 255, np.ones((5, 5), np.uint8))
    roads = [
        Road(Body(world, world.anywhere(), dice.choice((0, 0, math.pi / 2))), dice.randint(1, 4))
        for _ in world.some(0, 3, in_line=True)
    ]
    lay_out(world, roads, GRASS + SOIL if natural else CONCRETE + ASPHALT)
    land.settle(world, lots, dice.choice((0, 0, dice.angle())), dice.spread(0.7, 2.6))
    for shore in shores:
        width = world.px * (dice.spread(3, 40) if natural else dice.spread(2, 8))
        ground.stroke(shore, width, dice.paint(SOIL if natural else CONCRETE + WHITE))
        if natural and dice.chance(0.4):
            ground.stroke(shore, world.px * dice.spread(4, 30), dice.uniform(0.3, 0.9), ground.foam)
        if natural and dice.chance(0.5):
            rocks(world, shore)
    ground.weather(dice)


def rocks(world: World, line: Sequence[Point]) -> None:
    dice, b = world.dice, Body(world, mottle=0.18)
    size, stone = world.px * dice.spread(4, 16), dice.paint(CONCRETE + SOIL + GREY + DARK)
    for x, y in [point for point in line if world.ground.holds(*point)] * 3:
        at = x + dice.gauss(0, size), y + dice.gauss(0, size), 0
        long, wide = size * dice.spread(0.5, 1.7), size * dice.spread(0.5, 1.2)
        b.add(LUMP, at, (long, wide, wide / 2), dice.paint([stone]), turn=dice.angle())
        world.ground.fill(world.ground.berths, b.outline(at[:2], (long, long)), 0)


def deck(b: Body, at: Point, size: Point, colour: Colour, high: float = 0.5) -> None:
    """A pier or pontoon, which no ship may overlap."""
    b.add(BOX, (*at, 0), (*size, high), colour, shade(colour, 0.5))
    b.world.ground.fill(b.world.ground.berths, b.outline(at, size), 0)


def jetty(world: World, root: Point, heading: float) -> None:
    dice, b = world.dice, Body(world, root, heading, mottle=0.1)
    length, width = world.px * dice.spread(30, 300), world.px * dice.spread(3, 36)
    paint = dice.paint(TIMBER + CONCRETE + WHITE)
    deck(b, (length / 2, 0), (length, width), paint, 1.5)
    for x in steps(0, length, dice.choice((0, 6, 20))):
        b.patch((x, 0, 1.5), (world.px * 0.7, width), shade(paint, 0.65))
    b.litter(
        dice.randint(0, 8), (length / 2, 0, 1.5), (length, width / 2), width / 2, land.ODDMENTS
    )
    if dice.chance(0.5):
        head = width * dice.spread(0.8, 2.5), width * dice.uniform(2, 6)
        deck(b, (length, dice.choice((0, (head[1] - width) / 2))), head, paint, 1.55)
        if dice.chance(0.3):
            land.building(b, head[0] * 0.8, head[1] * 0.6, (length, 0))


def crane(b: Body, x: float, y: float) -> None:
    dice, paint = b.dice, b.dice.paint(BRIGHT + WHITE)
    span, high = dice.uniform(6, 16), dice.uniform(12, 30)
    tip = y - dice.uniform(0, 2.5) * span
    for u in (x - span / 2, x + span / 2):
        b.spar((u, y, high), (u, y + span), 1, paint)
        for v in (y, y + span):
            b.pole((u, v, 0), high, 1, paint)
    for u in (x - 1.2, x + 1.2):
        b.spar((u, y + span * 1.5, high + 1), (u, tip), 0.9, paint)
    b.add(BOX, (x, y + span, high + 1), (span * 0.5, span * 0.5, 3), dice.paint(WHITE))


def bridge(world: World) -> None:
    dice = world.dice
    b = Body(world, world.anywhere(0.1), math.pi / 2 + dice.around(0.4))
    width, high, length = dice.spread(4, 40), dice.spread(5, 40), 4 * world.reach
    edge = dice.paint(CONCRETE + WHITE + BRIGHT[:1])
    b.add(BOX, (0, 0, high), (length, width, 1), edge)
    b.mottle = dice.spread(0.03, 0.2)
    b.patch((0, 0, high + 1), (length, width * 0.85), dice.paint(ASPHALT + TIMBER + DECKS))
    for x in steps(-length / 2, length / 2, dice.choice((0, 30, 90))):
        b.spar((x, -width / 2, high + 4), (x + dice.choice((0, width)), width / 2), 0.5, edge)
    b.patch((0, 0, high + 1.05), (length, 0.5), edge)
    world.ground.fill(world.ground.berths, b.outline(size=(length, width * 1.5)), 0)
    for x in steps(-length / 2, length / 2, dice.randint(6, 16)):
        deck(b, (x, 0), (width / 4, width * 1.3), edge, high)
    for _ in range(dice.randint(0, 70)):
        at = dice.around(length / 2), dice.around(width * 0.36), high + 1
        b.add(BOX, at, (dice.choice((4.5, 4.5, 4.5, 12)), 1.9, 1.5), dice.paint(CARS))


def buoy(world: World, at: Point, side: float) -> None:
    b = Body(world, at, size=(side, side, side))
    if world.ground.claim(world.ground.berths, b.outline()):
        b.add(DRUM, (0, 0, 0), (1, 1, 0.7), world.dice.paint(WHITE * 2 + BRIGHT), taper=(0.6, 0.6))


def structure(world: World) -> None:
    """Fish pens, a wind turbine or a platform."""
    dice, side = world.dice, world.px * world.dice.spread(14, 60)
    b = Body(world, world.anywhere(), dice.angle(), (side, side, side))
    paint, sort = dice.paint(WHITE + GREY + TIMBER), dice.randrange(3)
    if not world.ground.claim(world.ground.berths, b.outline(size=(3, 2))):
        return
    if sort == 0:
        shape, net = dice.choice((DRUM, BOX)), dice.paint(DARK)
        for x, y in [(x, y) for x in (-1, 0, 1) for y in (-0.5, 0.5)]:
            b.add(shape, (x, y, 0), (0.85, 0.85, 0.03), paint)
            b.patch((x, y, 0.03), (0.74, 0.74), net, shape)
    elif sort == 1:
        b.add(DRUM, (0, 0, 0), (0.15, 0.15, 1.5), paint)
        b.add(BOX, (0, 0, 1.5), (0.3, 0.1, 0.1), paint)
        b.spar((0.15, -1, 1.5), (0.15, 0.7), 0.05, paint)
    else:
        b.add(BOX, (0, 0, 0), (1, dice.uniform(0.7, 1), 0.25), paint)
        b.litter(dice.randint(0, 16), (0, 0, 0.25), (0.7, 0.5), 0.25, land.ODDMENTS)
