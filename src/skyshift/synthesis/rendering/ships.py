"""Merchant and naval ships, in the units of `boats.py`."""

from skyshift.synthesis.rendering.boats import BOATS, GEAR, plate
from skyshift.synthesis.rendering.dice import (
    BRIGHT,
    CANVAS,
    CARGO,
    CONTAINERS,
    DARK,
    DECKS,
    GLASS,
    GREY,
    HULLS,
    TIMBER,
    WHITE,
    Colour,
    shade,
)
from skyshift.synthesis.rendering.shapes import BOX, CABIN, DRUM, hull
from skyshift.synthesis.rendering.world import Body, Kind, steps


def _merchant(b: Body, z: float, bridge: float = -0.38) -> Colour:
    """The hull, the bridge and the mooring gear. Returns the deck's paint."""
    dice = b.dice
    form = hull(dice.choice((0.1, 0.14, 0.2)), dice.choice((0.4, 0.55, 0.75)), 0.1, 0.62)
    deck, house = dice.paint(DECKS), dice.paint(WHITE * 3 + GREY)
    b.mottle = dice.spread(0.03, 0.18)
    rim = shade(deck, dice.uniform(0.7, 1.4)) if dice.chance(0.7) else dice.paint(GREY + DARK)
    plate(b, form, z, rim, deck, dice.paint(HULLS))
    length, high = dice.uniform(0.05, 0.12), z * dice.uniform(0.7, 1.2)
    roof = house if dice.chance(0.6) else shade(deck, 1.15)
    b.add(BOX, (bridge, 0, z), (length, dice.uniform(0.6, 0.85), high), roof, house)
    b.add(BOX, (bridge + length / 3, 0, z + high), (0.025, dice.uniform(0.5, 1), 0.08), house)
    funnel = bridge - length * 0.6, 0, z
    b.add(BOX, funnel, (0.025, 0.22, high + 0.15), dice.paint(DARK), dice.paint(BRIGHT))
    b.litter(dice.randint(2, 7), (bridge, 0, z + high), (length, 0.55), 0.16, GEAR)
    b.litter(dice.randint(3, 8), (0.44, 0, z), (0.05, 0.35), 0.13, GEAR)
    b.litter(dice.randint(2, 6), (-0.46, 0, z), (0.04, 0.55), 0.13, GEAR + BRIGHT)
    return deck


def tanker(b: Body) -> None:
    dice, z = b.dice, b.dice.uniform(0.15, 0.35)
    deck = _merchant(b, z)
    pipes = shade(deck, dice.uniform(0.6, 1.6)) if dice.chance(0.6) else dice.paint(GREY + WHITE)
    if dice.chance(0.15):
        for x in steps(-0.3, 0.38, 4):
            b.add(DRUM, (x, 0, z), (0.8 * b.square, 0.8, 0.3), pipes, taper=(0.5, 0.5))
    for y in steps(-0.12, 0.12, dice.randint(1, 3)):
        b.spar((-0.32, y, z + 0.05), (0.4, y), dice.uniform(0.03, 0.07), pipes)
    for x in steps(-0.3, 0.38, dice.randint(4, 16)):
        b.spar((x, -0.42, z), (x, 0.42), dice.uniform(0.02, 0.045), pipes)
    b.litter(dice.randint(8, 26), (0.04, 0, z), (0.66, 0.7), 0.1, [pipes] * 20 + GEAR)


def bulk_carrier(b: Body) -> None:
    dice, z = b.dice, b.dice.uniform(0.15, 0.4)
    deck = _merchant(b, z)
    cover = shade(deck, dice.uniform(0.8, 1.35)) if dice.chance(0.6) else dice.paint(DECKS + GREY)
    count, width, geared = dice.randint(2, 9), dice.uniform(0.5, 0.78), dice.chance(0.4)
    length, load, opened = dice.uniform(0.45, 0.64) / count, dice.paint(CARGO), dice.around(0.6)
    crane = dice.paint(WHITE + BRIGHT + TIMBER)
    for x in steps(-0.31, 0.4, count):
        b.add(BOX, (x, 0, z), (length, width, 0.07), shade(cover, 1 + dice.around(0.07)))
        if dice.chance(opened):
            b.patch((x, 0, z + 0.07), (length * 0.88, width * 0.88), load)
        else:
            b.patch((x, 0, z + 0.07), (length, 0.02), shade(cover, 0.7))
        if geared and x < 0.3:
            b.add(BOX, (x + 0.355 / count, 0, z), (0.02, 0.14, 0.45), crane)
            b.spar((x + 0.355 / count, 0, z + 0.4), (x - 0.06, dice.around(0.3)), 0.06, crane)


def container_ship(b: Body) -> None:
    dice, z = b.dice, b.dice.uniform(0.2, 0.35)
    bridge = dice.choice((-0.38, -0.38, -0.22, 0.15))
    _merchant(b, z, bridge)
    bays = max(5, int(b.size[0] / dice.choice((7, 14))))
    rows = min(max(3, int(b.size[1] / 2.6)), 12)
    paints, full = dice.sample(CONTAINERS, dice.randint(3, 8)), dice.uniform(0.6, 1)
    for x in steps(-0.45, 0.39, bays):
        tiers = dice.uniform(0.1, 0.35)
        for y in steps(-0.45, 0.45, rows) if abs(x - bridge) > 0.065 else ():
            if dice.chance(full):
                size = 0.75 / bays, 0.86 / rows, tiers + dice.choice((0, 0, 0.07))
                b.add(BOX, (x, y, z), size, dice.paint(paints))


def barge(b: Body) -> None:
    dice, z = b.dice, b.dice.uniform(0.06, 0.25)
    b.mottle = dice.uniform(0.04, 0.2)
    form = hull(dice.choice((0.05, 0.1, 0.16)), dice.choice((0.25, 0.5)), 0.08, 0.7)
    deck = dice.paint(DECKS + GREY + DARK)
    plate(b, form, z, shade(deck, dice.uniform(0.7, 1.4)), deck, dice.paint(DARK))
    count, load = dice.choice((1, 1, 2, 2, 3, 8)), dice.paint(CARGO * 2 + CANVAS)
    for x in steps(-0.3, 0.38, count):
        b.add(BOX, (x, 0, z), (0.67 / count, 0.78, 0.07), shade(deck, 1.25))
        size = 0.64 / count, 0.68, dice.choice((0.01, 0.01, 0.15))
        b.add(BOX, (x, 0, z + 0.07), size, shade(load, 1 + dice.around(0.1)), taper=(0.8, 0.2))
    if dice.chance(0.85):
        size = dice.uniform(0.07, 0.14), 0.7, dice.uniform(0.2, 0.5)
        b.add(BOX, (-0.39, 0, z), size, dice.paint(WHITE + GREY + DECKS), dice.paint(WHITE))
        b.litter(dice.randint(1, 5), (-0.39, 0, z + size[2]), (0.08, 0.4), 0.3, GEAR)
    b.litter(dice.randint(1, 6), (0.43, 0, z), (0.06, 0.4), 0.16, GEAR)


def passenger_ship(b: Body) -> None:
    dice, paint = b.dice, b.dice.paint(WHITE)
    form = hull(dice.choice((0.2, 0.35)), dice.choice((0.55, 0.8)), 0.1, 0.88)
    plate(b, form, 0.3, paint, dice.paint(DECKS + TIMBER + WHITE), dice.paint(HULLS + WHITE))
    length, width, z = dice.uniform(0.7, 0.8), 0.92, 0.3
    for _ in range(dice.randint(2, 4)):
        roof = paint if dice.chance(0.65) else dice.paint(DECKS + TIMBER + GREY)
        sides = dice.paint(GLASS + WHITE)
        b.add(CABIN, (-0.06, 0, z), (length, width, 0.14), roof, sides, taper=(0.97, 0.93))
        length, width, z = length * dice.uniform(0.7, 0.92), width * 0.86, z + 0.14
    b.litter(dice.randint(5, 20), (-0.06, 0, z), (length, width * 0.9), 0.24, GEAR + WHITE * 3)
    b.add(DRUM, (-0.18, 0, z), (0.05, 0.25, 0.25), dice.paint(DARK), dice.paint(BRIGHT))
    boat = dice.paint(BRIGHT[1:3] + WHITE)
    for x in steps(-0.3, 0.15, dice.randint(0, 7)):
        for y in (-0.44, 0.44):
            b.add(BOX, (x, y, 0.44), (0.04, 0.09, 0.06), boat)


def warship(b: Body) -> None:
    dice, paint = b.dice, b.dice.paint(GREY)
    deck = shade(paint, dice.uniform(0.6, 0.9))
    plate(b, hull(0.45, 0.9, 0.3, 0.75), 0.3, paint, deck, paint)
    for x in steps(-0.27, 0.24, dice.randint(2, 4)):
        size = dice.uniform(0.1, 0.18), dice.uniform(0.5, 0.85), dice.uniform(0.2, 0.55)
        b.add(BOX, (x, 0, 0.3), size, shade(paint, 0.9), paint, taper=(0.85, 0.8))
        b.litter(4, (x, 0, 0.3 + size[2]), (0.08, 0.4), 0.25, [paint, paint, *DARK[:1], WHITE[0]])
    b.add(DRUM, (0.33, 0, 0.3), (0.25 * b.square, 0.25, 0.15), paint)
    b.spar((0.33, 0, 0.4), (0.39, 0), 0.04, paint)
    b.pole((0.1, 0, 0.6), 1.1, 0.08, paint)
    for side, z, colour in ((0.55, 0.315, dice.paint(WHITE)), (0.47, 0.33, deck)):
        b.patch((-0.39, 0, z), (side * b.square, side), colour, DRUM)


def carrier(b: Body) -> None:
    dice, paint, line = b.dice, b.dice.paint(GREY), b.dice.paint(WHITE)
    deck = shade(paint, dice.uniform(0.5, 0.75))
    b.mottle = 0.09
    b.add(hull(0.3, 0.25, 0.1, 0.88), (0, 0, 0), (1, 0.56, 0.24), deck, paint)
    b.add(hull(0.2, 0.4, 0.2, 0.55), (-0.1, 0, 0.2), (0.72, 1, 0.045), deck, paint)
    b.add(BOX, (dice.uniform(-0.2, 0), -0.38, 0.24), (0.1, 0.14, 0.3), paint, taper=(0.7, 0.7))
    for y in (-0.16, 0, 0.16):
        b.spar((-0.46, y, 0.245), (0.12, y + 0.26), 0.012, line)
    for _ in range(dice.randint(0, 24)):
        at = dice.uniform(-0.4, 0.35), dice.uniform(-0.26, -0.16), 0.26
        b.add(hull(0.6, 1, 0.1, 0.9), at, (0.05, 0.12, 0.02), shade(paint, 1.2), turn=1.1)


SHIPS = (
    *BOATS,
    Kind("barge", barge, (22, 135), (3.8, 7), 2),
    Kind("ferry", passenger_ship, (18, 200), (3.4, 6), 0.7),
    Kind("cruise-ship", passenger_ship, (90, 360), (6.5, 8.5), 0.3),
    Kind("tanker", tanker, (40, 340), (5, 7), 1.5),
    Kind("bulk-carrier", bulk_carrier, (40, 300), (5, 7), 1.8),
    Kind("container-ship", container_ship, (55, 400), (5.5, 7.8), 1.3),
    Kind("warship", warship, (35, 190), (6, 9), 0.6),
    Kind("carrier", carrier, (180, 335), (4, 5), 0.8),
)
