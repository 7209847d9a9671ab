"""What stands on land. Much of it is there because a detector might take it for an object."""

import math
from collections.abc import Callable, Mapping

from skyshift.synthesis.rendering.dice import (
    ASPHALT,
    BRIGHT,
    CARGO,
    CONCRETE,
    CONTAINERS,
    DARK,
    GLASS,
    GRASS,
    GREY,
    LEAVES,
    ROOFS,
    SOIL,
    WHITE,
    Colour,
    shade,
)
from skyshift.synthesis.rendering.shapes import BOX, DRUM, LUMP
from skyshift.synthesis.rendering.vehicles import VEHICLES
from skyshift.synthesis.rendering.world import Body, Point, World, steps

Lot = Callable[[Body, float, float], None]
"""Fills a rectangle of this length and width about the body's origin."""
ODDMENTS = WHITE * 2 + GREY * 2 + DARK + BRIGHT + ROOFS


def settle(world: World, lots: Mapping[Lot, float], heading: float, scale: float = 1) -> None:
    """Fill the free sites with lots, the large ones first. `scale` enlarges what stands there."""
    dice, ground = world.dice, world.ground
    for side in (60, 36, 22, 13, 8):
        tries = 1.6 * math.prod(ground.sides_m) / max(side * scale, 36 * world.px) ** 2
        for _ in range(math.ceil(tries) if side * scale > 10 * world.px else 0):
            length, width = side * dice.uniform(0.8, 1.7), side * dice.uniform(0.6, 1)
            turn = heading + dice.choice((0, 0, math.pi / 2, dice.around(0.3)))
            b = Body(world, world.anywhere(-0.04), turn, (scale, scale, scale))
            if ground.claim(ground.sites, b.outline(size=(length, width))):
                dice.weighted(lots)(b, length, width)


def _surface(b: Body, length: float, width: float, paints: list[Colour]) -> Colour:
    b.world.ground.paint(b.outline(size=(length, width)), colour := b.dice.paint(paints))
    return colour


def _grid(b: Body, length: float, width: float, cell: Point) -> list[Point]:
    """The middles of the cells that fit, none so small that it could not be seen."""
    least = 2.5 * b.world.px / b.size[0]
    columns, rows = int(length / max(cell[0], least)), int(width / max(cell[1], least))
    xs, ys = steps(-length / 2, length / 2, columns), steps(-width / 2, width / 2, rows)
    return [(x, y) for x in xs for y in ys]


def tree(b: Body, x: float, y: float, crown: float, leaves: Colour) -> None:
    dice, b.mottle = b.dice, 0.24
    boughs = min(1 + int(crown * b.size[0] / b.world.px / 5), 14)
    reach = crown * 0.36 * (1 - 1 / boughs)
    for _ in range(boughs):
        at = x + dice.around(reach), y + dice.around(reach), crown * dice.uniform(0.3, 0.7)
        side = crown * dice.uniform(0.9, 1.3) / boughs**0.36
        b.add(LUMP, at, (side, side, side / 2), dice.paint([leaves]), turn=dice.angle())


def wood(b: Body, length: float, width: float) -> None:
    dice, leaves = b.dice, b.dice.paint(LEAVES)
    crown, density = dice.uniform(4, 9), dice.uniform(0.3, 1)
    if dice.chance(0.5):
        _surface(b, length, width, GRASS)
    for x, y in _grid(b, length, width, (crown * 0.8, crown * 0.8))[:150]:
        if dice.chance(density):
            tree(b, x + dice.around(2), y + dice.around(2), crown * dice.uniform(0.6, 1.4), leaves)


def field(b: Body, length: float, width: float) -> None:
    colour = _surface(b, length, width, GRASS + SOIL)
    furrow = shade(colour, b.dice.uniform(0.75, 1.2))
    for y in steps(-width / 2, width / 2, b.dice.choice((0, 0, 4, 12))):
        b.world.ground.stroke([b.point(-length / 2, y), b.point(length / 2, y)], 0.6, furrow)


def building(b: Body, length: float, width: float, at: Point = (0, 0)) -> None:
    dice, (x, y) = b.dice, at
    high, roof, wall = dice.spread(3, 14), dice.paint(ROOFS), dice.paint(CONCRETE + WHITE)
    b.mottle = dice.spread(0.02, 0.12)
    b.add(BOX, (x, y, 0), (length, width, high), wall if dice.chance(0.5) else roof, wall)
    rise = width * dice.uniform(0.1, 0.35) * dice.chance(0.55)
    taper = (dice.choice((1, max(0.05, 1 - width / length))), 0.02) if rise else (1, 1)
    edge = 0.4 if rise else -0.7
    b.add(BOX, (x, y, high), (length + edge, width + edge, rise + 0.05), roof, taper=taper)
    b.litter(
        dice.randint(0, 9), (x, y, high + rise / 2), (length * 0.8, width * 0.6), 2.2, ODDMENTS
    )
    if dice.chance(0.55):
        # Dormers, skylights and solar panels: rows of car-sized rectangles.
        size = dice.uniform(0.7, 2.6), min(dice.spread(1, 7), width / 3), rise * 0.4 + 0.3
        paint, gap = dice.paint([*WHITE, *GLASS, *GREY, roof]), dice.uniform(1.2, 3)
        for u, _ in _grid(b, length * 0.9, width, (size[0] * gap, width))[:24]:
            for v in (-width / 4, width / 4):
                b.add(BOX, (x + u, y + v, high + rise * 0.4), size, paint, dice.paint(GREY))


def houses(b: Body, length: float, width: float) -> None:
    dice = b.dice
    _surface(b, length, width, GRASS + SOIL + CONCRETE)
    for x, y in _grid(b, length, width, (min(length, 17), min(width, 13))):
        if dice.chance(0.8):
            building(b, min(length, dice.uniform(8, 15)), min(width, dice.uniform(5, 10)), (x, y))
        if dice.chance(0.6):
            tree(b, x + dice.around(8), y + 6, dice.uniform(3, 8), dice.paint(LEAVES))


def stacks(b: Body, length: float, width: float) -> None:
    dice = b.dice
    _surface(b, length, width, CONCRETE + ASPHALT)
    long, full = dice.choice((6.1, 12.2)), dice.uniform(0.3, 0.95)
    for x, y in _grid(b, length, width, (long + 1, 2.8))[:120]:
        if dice.chance(full):
            b.add(BOX, (x, y, 0), (long, 2.4, 2.6 * dice.randint(1, 3)), dice.paint(CONTAINERS))


def tanks(b: Body, length: float, width: float) -> None:
    dice, paint = b.dice, b.dice.paint(WHITE + GREY)
    _surface(b, length, width, CONCRETE + SOIL)
    side = width / dice.randint(1, 3)
    for x, y in _grid(b, length, width, (side, side)):
        b.add(DRUM, (x, y, 0), (side * 0.8, side * 0.8, side * 0.4), paint)
        b.patch((x, y, side * 0.4), (side * 0.7, side * 0.7), dice.paint([paint, *GREY]), DRUM)


def heaps(b: Body, length: float, width: float) -> None:
    _surface(b, length, width, SOIL + CONCRETE)
    b.mottle = 0.15
    for x in steps(-length / 2, length / 2, count := b.dice.randint(1, 3)):
        b.add(LUMP, (x, 0, -1), (length / count, width * 0.8, width / 5), b.dice.paint(CARGO))


def square(b: Body, length: float, width: float) -> None:
    """Paving, with beds, kiosks, benches and people."""
    dice, ground = b.dice, b.world.ground
    joint = shade(_surface(b, length, width, CONCRETE + ASPHALT), dice.uniform(0.7, 1.3))
    for x in steps(-length / 2, length / 2, dice.choice((0, 0, 5, 14))):
        ground.stroke([b.point(x, -width / 2), b.point(x, width / 2)], 0.2, joint)
    for _ in range(dice.randint(0, 3)):
        at = dice.around(length / 3), dice.around(width / 3), 0
        long, wide, high = dice.spread(2, 10), dice.spread(1.2, 5), dice.spread(0.2, 3)
        shape = dice.choice((BOX, BOX, DRUM))
        b.add(shape, at, (long, wide, high), dice.paint(ODDMENTS))
        b.mottle = dice.uniform(0, 0.2)
        b.patch((*at[:2], high), (long - 0.5, wide - 0.5), dice.paint(GRASS + GLASS + ROOFS), shape)
    b.litter(dice.randint(0, 20), (0, 0, 0), (length, width), dice.spread(0.7, 3), ODDMENTS)


def car_park(b: Body, length: float, width: float) -> None:
    dice, world = b.dice, b.world
    b, length, width = Body(world, b.at, b.heading), length * b.size[0], width * b.size[0]
    _surface(b, length, width, ASPHALT + CONCRETE)
    bay, full, line = dice.uniform(2.4, 3), dice.uniform(0.2, 0.95), dice.paint(WHITE + CONCRETE)
    slant = dice.choice((0, 0, 0.5))
    for x, y in _grid(b, length, width, (bay / math.cos(slant), dice.uniform(5.5, 8)))[:300]:
        spot = Body(world, b.point(x, y), b.heading + math.pi / 2 + slant)
        if world.px < 0.3:
            world.ground.stroke([spot.point(-2.4, bay / 2), spot.point(2.4, bay / 2)], 0.1, line)
        if not dice.chance(full):
            continue
        heading = spot.heading + dice.choice((0, math.pi)) + dice.around(0.05)
        if world.afloat:
            size = dice.uniform(3.8, 5.5), 1.8, 1.8
            dice.choice(VEHICLES[:5]).build(Body(world, spot.at, heading, size))
        else:
            world.put(world.design(dice.uniform(3.7, 5.2)), spot.at, heading)


def lamp(b: Body, x: float, y: float) -> None:
    dice, paint = b.dice, b.dice.paint(GREY + WHITE)
    high, end = dice.uniform(5, 11), (x + dice.around(2), y + dice.around(3))
    b.pole((x, y, 0), high, 0.2, paint)
    b.spar((x, y, high), end, 0.15, paint)
    b.add(BOX, (*end, high), (0.8, 0.4, 0.2), paint)


TOWN: dict[Lot, float] = {building: 4, houses: 2, square: 3, wood: 2, car_park: 1, field: 1}
SUBURB: dict[Lot, float] = {houses: 5, wood: 3, field: 1, building: 1, car_park: 0.5}
COUNTRY: dict[Lot, float] = {wood: 4, field: 5, houses: 1}
INDUSTRY: dict[Lot, float] = {building: 4, stacks: 3, tanks: 1, heaps: 1, square: 3, car_park: 1}
