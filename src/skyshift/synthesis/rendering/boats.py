"""Small craft. x runs from the stern at -0.5 to the bow at 0.5; y and z are in beams."""

from skyshift.synthesis.rendering.dice import (
    BRIGHT,
    CANVAS,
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
from skyshift.synthesis.rendering.shapes import BOX, CABIN, DRUM, Shape, hull
from skyshift.synthesis.rendering.world import Body, Kind, steps

GEAR = DARK * 3 + GREY + WHITE + CANVAS + TIMBER


def plate(b: Body, form: Shape, height: float, rim: Colour, deck: Colour, side: Colour) -> None:
    """A hull and, inside its rim, a deck."""
    b.add(form, (0, 0, 0), (1, 1, height), rim, side)
    inset = b.dice.uniform(0.08, 0.24)
    b.patch(
        (-0.2 * inset * b.square, 0, height), (1 - 1.4 * inset * b.square, 1 - inset), deck, form
    )


def _motor_hull(b: Body) -> Shape:
    dice = b.dice
    return hull(dice.choice((0.4, 0.5, 0.62)), dice.choice((0.6, 0.8, 1)), 0.3, 0.88)


def _pleasure_hull(b: Body, form: Shape, height: float) -> Colour:
    """Returns the paint of the upper works."""
    dice = b.dice
    paint = dice.paint(WHITE if dice.chance(0.85) else GREY + TIMBER + CANVAS + BRIGHT)
    paint = shade(paint, dice.uniform(0.85, 1.2))
    deck = shade(paint, dice.uniform(0.8, 1)) if dice.chance(0.65) else dice.paint(TIMBER + GREY)
    rim = paint if dice.chance(0.8) else dice.paint(WHITE + TIMBER + DARK)
    b.mottle = dice.spread(0.03, 0.22)
    plate(b, form, height, rim, deck, paint if dice.chance(0.6) else dice.paint(HULLS))
    # Winches, ports, lines and fenders.
    b.litter(dice.randint(0, 26), (-0.1, 0, height), (0.72, 0.72), 0.13, DARK * 2 + GEAR)
    return paint


def _outboard(b: Body) -> None:
    b.add(BOX, (-0.46, 0, 0.1), (0.08, 0.22, 0.35), b.dice.paint(DARK + GREY))


def dinghy(b: Body) -> None:
    dice = b.dice
    paint = dice.paint(WHITE * 2 + GREY * 2 + BRIGHT + DARK)
    plate(b, _motor_hull(b), 0.25, paint, dice.paint(GREY + TIMBER + WHITE + DARK), paint)
    for x in steps(-0.4, 0.3, dice.randint(1, 3)):
        b.patch((x, 0, 0.28), (0.08, 0.8), dice.paint(WHITE + TIMBER))
    _outboard(b)


def speedboat(b: Body) -> None:
    dice, form = b.dice, _motor_hull(b)
    paint = _pleasure_hull(b, form, 0.3)
    if not b.speed and dice.chance(0.2):
        cover = dice.paint(CANVAS)
        b.add(form, (-0.04, 0, 0.3), (0.88, 0.95, 0.15), cover, taper=(0.7, 0.1))
        return
    screen = dice.uniform(-0.05, 0.15)
    b.add(CABIN, (screen, 0, 0.3), (0.2, 0.76, 0.15), paint, dice.paint(GLASS), taper=(0.4, 0.8))
    b.patch((screen / 2 - 0.24, 0, 0.32), (screen + 0.36, 0.68), dice.paint(GEAR))
    b.litter(dice.randint(2, 5), (-0.2, 0, 0.33), (0.35, 0.4), 0.3, WHITE + GEAR)
    if dice.chance(0.5):
        b.patch((screen - 0.15, 0, 0.7), (dice.uniform(0.15, 0.3), 0.7), dice.paint(CANVAS + WHITE))
    _outboard(b)


def yacht(b: Body) -> None:
    dice = b.dice
    paint = _pleasure_hull(b, _motor_hull(b), 0.35)
    b.patch((-0.37, 0, 0.365), (dice.uniform(0.1, 0.22), 0.7), dice.paint(TIMBER * 3 + GEAR))
    x, z, length, width = dice.uniform(-0.1, 0), 0.35, dice.uniform(0.45, 0.62), 0.8
    form = dice.choice((CABIN, hull(0.4, 0.5, 0.1, 0.9)))
    for _ in range(dice.randint(1, 3)):
        taper = dice.uniform(0.7, 0.9), dice.uniform(0.78, 0.95)
        size, roof = (length, width, 0.2), shade(paint, dice.uniform(0.9, 1.05))
        b.add(form, (x, 0, z), size, roof, dice.paint(GLASS), taper=taper, lean=(-0.025, 0))
        x, z, length, width = x - 0.04, z + 0.2, length * 0.62, width * 0.8
    if dice.chance(0.6):
        b.patch((x - dice.uniform(0, 0.1), 0, z + 0.02), (length * 0.8, width), dice.paint(GEAR))
    b.litter(dice.randint(2, 8), (x - 0.05, 0, z), (0.25, 0.45), 0.2, GEAR)
    b.litter(dice.randint(1, 4), (0.3, 0, 0.35), (0.16, 0.15), 0.17, DARK + GREY)
    b.litter(dice.randint(0, 4), (-0.4, 0, 0.37), (0.1, 0.5), 0.22, GEAR)


def _rig(b: Body, x: float, height: float, boom: float) -> None:
    dice, spar = b.dice, b.dice.paint(WHITE + GREY + DARK)
    if not b.speed or dice.chance(0.3):
        b.pole((x, 0, 0.3), height, 0.05, spar)
        cover = dice.paint(CANVAS + WHITE)
        b.spar((x, 0, 0.7), (x - boom, dice.around(0.08)), dice.uniform(0.06, 0.14), cover)
        b.spar((x, -0.3, height / 2), (x, 0.3), 0.03, spar)
        return
    heel, cloth = dice.around(1.3), dice.paint(WHITE * 4 + DARK + GREY)
    for middle, foot in ((x - boom / 2, boom), (x + 0.18, 0.38)):
        at, size, lean = (middle, heel * 0.15, 0.5), (foot, 0.08, height), (x - middle, heel)
        b.add(BOX, at, size, cloth, taper=(0.05, 0.5), lean=lean, turn=-heel * 0.25)


def sailing_boat(b: Body) -> None:
    dice = b.dice
    form = hull(
        dice.choice((0.5, 0.58)), dice.choice((0.8, 1)), 0.4, dice.choice((0.25, 0.55, 0.8))
    )
    paint = _pleasure_hull(b, form, 0.28)
    size, sides = (dice.uniform(0.3, 0.46), 0.6, 0.12), dice.paint(GLASS + GREY + WHITE)
    roof = paint if dice.chance(0.8) else dice.paint(WHITE + TIMBER)
    b.add(hull(0.6, 0.5, 0.1, 0.9), (0.04, 0, 0.28), size, roof, sides, taper=(0.9, 0.75))
    b.patch((-0.28, 0, 0.3), (0.22, 0.5), dice.paint(TIMBER + GREY + WHITE + DARK))
    b.patch((-0.28, 0, 0.32), (0.18, 0.22), dice.paint(DARK + GREY))
    if dice.chance(0.6):
        at, size = (dice.uniform(-0.26, -0.1), 0, 0.4), (dice.uniform(0.07, 0.18), 0.58, 0.15)
        b.add(CABIN, at, size, dice.paint(CANVAS), taper=(0.7, 0.8))
    b.litter(dice.randint(1, 4), (0.22, 0, 0.32), (0.3, 0.1), 0.2, DARK + GREY)
    b.litter(dice.randint(3, 12), (-0.12, 0, 0.33), (0.6, 0.6), 0.15, GEAR)
    _rig(b, dice.uniform(0.06, 0.16), dice.uniform(0.8, 1.2) / b.square, dice.uniform(0.3, 0.42))
    if dice.chance(0.15):
        _rig(b, -0.28, 0.6 / b.square, 0.2)


def catamaran(b: Body) -> None:
    dice, paint = b.dice, b.dice.paint(WHITE)
    for y in (-0.38, 0.38):
        b.add(hull(0.4, 0.8, 0.3, 0.55), (0, y, 0), (1, 0.24, 0.2), paint)
    b.patch((0.27, 0, 0.15), (0.3, 0.56), dice.paint(GREY + DARK))
    b.add(BOX, (-0.14, 0, 0.1), (0.56, 0.7, 0.11), paint)
    b.add(CABIN, (-0.04, 0, 0.2), (0.38, 0.7, 0.14), paint, dice.paint(GLASS), taper=(0.75, 0.8))
    b.litter(dice.randint(2, 6), (-0.28, 0, 0.3), (0.25, 0.5), 0.25, GEAR)
    _rig(b, 0.1, 1 / b.square, 0.4)


def fishing_boat(b: Body) -> None:
    dice, side = b.dice, b.dice.paint(HULLS + WHITE)
    b.mottle = dice.uniform(0.06, 0.22)
    rim = side if dice.chance(0.5) else dice.paint(WHITE + BRIGHT)
    plate(b, _motor_hull(b), 0.3, rim, dice.paint(DECKS + TIMBER + GREY), side)
    x = dice.choice((-0.22, 0.05, 0.15))
    size, roof = (dice.uniform(0.16, 0.34), 0.62, 0.4), dice.paint(WHITE * 3 + CANVAS + BRIGHT)
    b.add(dice.choice((BOX, CABIN)), (x, 0, 0.3), size, roof, dice.paint(GLASS), taper=(0.9, 0.9))
    b.litter(dice.randint(6, 18), (-0.08, 0, 0.3), (0.7, 0.55), 0.26, GEAR + BRIGHT)
    b.litter(dice.randint(1, 4), (x, 0, 0.7), (0.12, 0.4), 0.16, GEAR)
    b.pole((x, 0, 0.7), 1, 0.05, roof)
    b.spar((x, 0, 0.9), (-0.42 if x > 0 else 0.3, dice.around(0.3)), 0.05, dice.paint(GEAR))


def tug(b: Body) -> None:
    dice, paint = b.dice, b.dice.paint(WHITE * 2 + BRIGHT)
    b.mottle = dice.uniform(0.05, 0.18)
    form = hull(dice.choice((0.25, 0.35)), 0.55, 0.2, 0.55)
    plate(b, form, 0.2, dice.paint(DARK * 2 + WHITE), dice.paint(DECKS), dice.paint(HULLS))
    b.add(CABIN, (0.1, 0, 0.2), (0.42, 0.62, 0.25), dice.paint(WHITE + DECKS), paint)
    b.add(CABIN, (0.14, 0, 0.45), (0.18, 0.42, 0.25), paint, dice.paint(GLASS), taper=(0.8, 0.8))
    for y in (-0.2, 0.2):
        b.add(DRUM, (-0.04, y, 0.45), (0.05, 0.13, 0.3), dice.paint(DARK), dice.paint(BRIGHT))
    b.litter(dice.randint(4, 12), (-0.02, 0, 0.2), (0.8, 0.5), 0.2, GEAR)
    b.pole((0.12, 0, 0.7), 0.6, 0.04, paint)


BOATS = (
    Kind("dinghy", dinghy, (2.5, 7), (2, 2.8), 1, pleasure=True),
    Kind("speedboat", speedboat, (4, 30), (2.5, 3.8), 2, pleasure=True),
    Kind("sailing-boat", sailing_boat, (6, 70), (2.9, 4.8), 4, pleasure=True),
    Kind("catamaran", catamaran, (8, 45), (1.7, 2.2), 0.45, pleasure=True),
    Kind("yacht", yacht, (8, 90), (2.8, 5), 3, pleasure=True),
    Kind("fishing-boat", fishing_boat, (6, 65), (2.8, 4.8), 1.3),
    Kind("tug", tug, (12, 50), (2.5, 3.4), 0.6),
)
