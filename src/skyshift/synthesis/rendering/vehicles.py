"""Road vehicles. x runs from the tail at -0.5 to the nose at 0.5; y and z are in widths."""

from functools import partial

from skyshift.synthesis.rendering.dice import (
    BRIGHT,
    CARGO,
    CARS,
    CONTAINERS,
    DARK,
    GLASS,
    GREY,
    WHITE,
    Colour,
    shade,
)
from skyshift.synthesis.rendering.shapes import BOX, hull
from skyshift.synthesis.rendering.world import Body, Kind, steps

_GLASSHOUSE = hull(0.16, 0.3, 0.12, 0.7)
_COACH = hull(0.04, 0.2, 0.03, 0.85, soft=True)


def _begin(b: Body, paints: list[Colour]) -> Colour:
    """Darkens the ground below, and returns the paint."""
    b.world.ground.fill(b.world.ground.gloom, b.outline(), b.dice.randint(90, 200))
    b.mottle = b.dice.uniform(0.01, 0.07)
    return b.dice.paint(paints)


def _with_sky(b: Body, colour: Colour, most: float) -> Colour:
    """Paint and glass mirror the sky."""
    sheen = most * b.dice.random() ** 2
    red, green, blue = shade(colour, 1 - sheen)
    return red + 0.75 * sheen, green + 0.86 * sheen, blue + sheen


def _car(b: Body, back: float, front: float, roof: float, paints: list[Colour] = CARS) -> None:
    """The glass runs from `back` to `front`, and the roof covers the share `roof` of that."""
    dice, paint = b.dice, _begin(b, paints)
    form = hull(dice.choice((0.14, 0.22)), dice.choice((0.25, 0.35)), 0.14, 0.7, soft=True)
    b.add(form, (0, 0, 0.08), (1, 1, 0.42), _with_sky(b, paint, 0.15), shade(paint, 0.7))
    back, front, roof = (
        back + dice.around(0.03),
        front + dice.around(0.03),
        roof + dice.around(0.05),
    )
    x, length = (back + front) / 2, front - back
    lean = -length * (1 - roof) * (0.25 if back < -0.4 else 0.08)
    top, glass = _with_sky(b, paint, 0.25), _with_sky(b, dice.paint(GLASS), 0.4)
    taper = roof, dice.uniform(0.76, 0.9)
    b.add(_GLASSHOUSE, (x, 0, 0.48), (length, 0.88, 0.3), top, glass, taper=taper, lean=(lean, 0))
    if dice.chance(0.25):
        b.patch((x + lean + 0.04, 0, 0.78), (dice.uniform(0.08, 0.22), 0.48), dice.paint(GLASS))
    for y in (-1, 1):
        b.patch((front - 0.1, y * 0.5, 0.52), (0.03, 0.12), paint)
        b.patch((-0.47, y * 0.28, 0.46), (0.03, 0.18), (0.5, 0.12, 0.1))


def pickup(b: Body) -> None:
    _car(b, -0.14, 0.25, 0.65)
    b.patch((-0.31, 0, 0.5), (0.3, 0.74), b.dice.paint(DARK + GREY))


def lorry(b: Body) -> None:
    dice, paint = b.dice, _begin(b, WHITE * 2 + BRIGHT)
    cab = 0.85 * b.square
    b.add(BOX, (0, 0, 0.1), (0.98, 0.8, 0.3), dice.paint(DARK))
    at, glass = (0.5 - cab / 2, 0, 0.3), dice.paint(GLASS)
    b.add(_GLASSHOUSE, at, (cab, 0.94, 0.8), paint, glass, taper=(0.8, 0.95), lean=(-cab / 10, 0))
    x, length, high = -0.55 * cab, 1 - 1.1 * cab, dice.uniform(0.5, 1.1)
    b.add(BOX, (x, 0, 0.4), (length, 1, high), dice.paint(WHITE * 3 + CONTAINERS))
    if high < 0.7:
        b.mottle = 0.2
        b.patch((x, 0, 0.4 + high), (length * 0.94, 0.85), dice.paint(CARGO))


def bus(b: Body) -> None:
    dice, paint = b.dice, _begin(b, WHITE * 2 + BRIGHT)
    roof = paint if dice.chance(0.6) else dice.paint(WHITE + GREY)
    b.add(_COACH, (0, 0, 0.1), (1, 1, 0.6), paint)
    b.add(_COACH, (0, 0, 0.5), (0.99, 0.98, 0.7), roof, dice.paint(GLASS), taper=(0.98, 0.95))
    for x in steps(-0.42, 0.42, dice.randint(2, 5)):
        size = dice.uniform(0.05, 0.16), dice.uniform(0.3, 0.7), dice.uniform(0.03, 0.12)
        b.add(BOX, (x, 0, 1.18), size, dice.paint([roof] * 6 + WHITE + GREY + DARK))
    if b.size[0] > 15:
        b.add(BOX, (-0.08, 0, 0.2), (0.07, 1, 1.03), dice.paint(GREY + DARK))


_van = partial(_car, back=-0.47, front=0.34, roof=0.8, paints=WHITE * 4 + CARS)
VEHICLES = (
    Kind("saloon", partial(_car, back=-0.35, front=0.25, roof=0.54), (4.2, 5.1), (2.35, 2.7), 8),
    Kind("hatchback", partial(_car, back=-0.45, front=0.27, roof=0.6), (3.3, 4.4), (2, 2.4), 7),
    Kind("estate", partial(_car, back=-0.46, front=0.24, roof=0.68), (4.3, 5.1), (2.3, 2.65), 7),
    Kind("pickup", pickup, (5, 6), (2.6, 2.95), 1),
    Kind("van", _van, (4.6, 6.8), (2.4, 3), 2.5),
    Kind("lorry", lorry, (6, 10), (2.8, 3.9), 1.2),
    Kind("articulated-lorry", lorry, (14, 18), (5.6, 7), 0.5),
    Kind("bus", bus, (10, 18), (4.4, 6.6), 2),
)
