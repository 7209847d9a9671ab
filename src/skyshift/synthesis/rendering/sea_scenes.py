"""Scenes with ships. Shores run along the x axis, and the camera's yaw turns them."""

import math
from collections.abc import Callable

import numpy as np

from skyshift.synthesis.rendering import land, waterside
from skyshift.synthesis.rendering.dice import CONCRETE, GREY, TIMBER, WHITE, Colour
from skyshift.synthesis.rendering.water import flood, wake
from skyshift.synthesis.rendering.world import Body, Design, Point, World

LENGTHS_PX = {(6, 20): 2.2, (20, 60): 1.8, (60, 200): 5.5, (200, 480): 0.8}
"""How often ships have each length in the image. Their kinds follow from the resolution."""


def _length(world: World) -> float:
    return world.px * world.dice.spread(*world.dice.weighted(LENGTHS_PX))


def _pleasure_craft(world: World, length: float) -> Design:
    kinds = [kind for kind in world.kinds if kind.pleasure]
    return world.design(length, kinds if world.dice.chance(0.9) else ())


def traffic(world: World, most: float = 6, course: float | None = None) -> None:
    """Ships on open water, under way or at anchor."""
    dice = world.dice
    for _ in world.some(1, most):
        design = world.design(_length(world))
        speed = dice.uniform(0.3, 1) * dice.chance(0.65 if design.length < 12 else 0.4)
        for _ in range(8):
            heading = dice.angle()
            if course is not None:
                heading = course + dice.choice((0, math.pi)) + dice.around(0.15)
            if ship := world.put(design, world.anywhere(0.08), heading, speed):
                (wake if speed else _moor)(ship)
                break


def _moor(ship: Body) -> None:
    """Give a ship at rest its buoy, a tender or a neighbour, or none."""
    world, dice, (length, beam, _) = ship.world, ship.dice, ship.size
    if length < 70 and dice.chance(0.4):
        at = ship.point(dice.uniform(0.6, 1), dice.around(0.6))
        waterside.buoy(world, at, min(beam * dice.uniform(0.15, 0.3), 6 * world.px))
    if dice.chance(0.15):
        other = world.design(length * dice.spread(0.25, 1))
        at = ship.point(dice.around(0.2), 0.5 + (other.width / 2 + 1.5 * world.px) / beam)
        world.put(other, at, ship.heading)


def _alongside(world: World, quay: Body, length: float, usual: float) -> None:
    """Ships along the edge that runs up the quay's x axis, on its right, some of them abreast."""
    dice, along = world.dice, world.dice.uniform(0, usual / 2)
    while along < length:
        design, off = world.design(usual * dice.spread(0.6, 1.4)), 1.5 * world.px
        step = design.length
        for _ in range(dice.choice((0, 1, 1, 1, 2, 4))):
            at = quay.point(along + step / 2, -off - design.width / 2)
            world.put(design, at, quay.heading + dice.choice((0, math.pi)))
            off += design.width + 1.5 * world.px
            design = world.design(step * dice.uniform(0.7, 1))
        along += step * dice.uniform(1.05, 1.5)


def open_sea(world: World) -> None:
    """Nothing but, now and then, the wake of a boat that is out of view."""
    dice, b = world.dice, Body(world, world.centre(), world.dice.angle())
    if dice.chance(0.25):
        length = world.px * dice.spread(20, 80)
        at = b.point(max(world.ground.sides_m) * 0.72, dice.around(world.reach / 2))
        wake(Body(world, at, b.heading, (length, length / 4, 1), speed=1))


def offshore(world: World) -> None:
    for _ in world.some(1, 4):
        waterside.structure(world)
    for _ in world.some(0, 3):
        waterside.jetty(world, world.anywhere(-0.1), world.dice.angle())


def anchorage(world: World) -> None:
    dice, wind = world.dice, world.dice.angle()
    if dice.chance(0.4):
        coast(world)
    usual = world.px * dice.spread(10, 130)
    for _ in world.some(3, min(20, 700 * world.px / usual)):
        design = _pleasure_craft(world, usual * dice.spread(0.65, 1.4))
        if boat := world.put(design, world.anywhere(), wind + dice.gauss(0, 0.3)):
            _moor(boat)


def coast(world: World) -> None:
    dice = world.dice
    y = world.reach * dice.uniform(0, 0.55)
    shore = waterside.bank(world, y, 1, world.reach * dice.spread(0.02, 0.2))
    waterside.develop(world, [shore], dice.choice((land.COUNTRY, land.SUBURB, land.TOWN)), True)
    for _ in world.some(-1, 5, in_line=True):
        waterside.jetty(world, dice.choice(shore), dice.around(0.3) - math.pi / 2)


def islands(world: World) -> None:
    dice, shores = world.dice, []
    for _ in world.some(1, 4):
        size = world.px * dice.spread(6, 110)
        b = Body(world, world.anywhere(), dice.angle(), (size * dice.uniform(1, 2), size, 1))
        radii, angles = np.exp(0.3 * waterside.wander(world, 40)), np.linspace(0, math.tau, 40)
        shores.append(list(map(b.point, radii * np.cos(angles), radii * np.sin(angles))))
        waterside.reclaim(world, shores[-1])
    waterside.develop(world, shores, land.COUNTRY, True)


def river(world: World) -> None:
    dice, natural = world.dice, world.dice.chance(0.6)
    half, middle = world.reach * dice.spread(0.12, 0.5), dice.around(world.reach / 5)
    ragged = half * dice.uniform(0.02, 0.2) * natural
    shores = [waterside.bank(world, middle + side * half, side, ragged) for side in (-1, 1)]
    lots = dice.choice((land.COUNTRY, land.SUBURB) if natural else (land.TOWN, land.INDUSTRY))
    waterside.develop(world, shores, lots, natural)
    if dice.chance(0.25):
        waterside.bridge(world)
    if not natural:
        _alongside(
            world, Body(world, shores[1][0]), 2 * world.reach, world.px * dice.spread(30, 160)
        )
    traffic(world, 4, course=0)


def harbour(world: World) -> None:
    dice, reach = world.dice, world.reach
    y, usual = reach * dice.uniform(0, 0.45), world.px * dice.spread(50, 330)
    shores = [waterside.bank(world, y, 1, 0)]
    quays = [(Body(world, (-reach, y)), 2 * reach)]
    for _ in world.some(-1, 2, in_line=True):
        x, width, length = dice.around(reach / 2), world.px * dice.spread(10, 120), usual * 1.2
        shores.append([(x, y), (x, y - length), (x + width, y - length), (x + width, y)])
        waterside.reclaim(world, shores[-1])
        quays.append((Body(world, shores[-1][0], -math.pi / 2), length))
        quays.append((Body(world, shores[-1][2], math.pi / 2), length))
    waterside.develop(world, shores, land.INDUSTRY, False)
    for quay, length in quays:
        _alongside(world, quay, length, usual)
    for _ in world.some(-2, 5, in_line=True):
        waterside.crane(quays[0][0], dice.uniform(0, 2 * reach), 2)


def marina(world: World) -> None:
    dice, reach = world.dice, world.reach
    y, natural = reach * dice.uniform(0.1, 0.7), dice.chance(0.3)
    shore = waterside.bank(world, y, 1, reach * 0.02 * natural)
    waterside.develop(world, [shore], dice.choice((land.TOWN, land.SUBURB)), natural)
    usual = world.px * (dice.spread(13, 28) if dice.chance(0.65) else dice.spread(30, 120))
    paint, parallel = dice.paint(TIMBER + CONCRETE + GREY + WHITE), dice.chance(0.3)
    pitch = usual * dice.uniform(3.6, 5.5)
    count = min(math.ceil(dice.uniform(0.15, 0.45) * reach / pitch * 2), 40)
    for index in range(count):
        length = reach * dice.uniform(0.4, 1)
        root = (-length / 2, y - (index + 0.7) * pitch)
        if not parallel:
            root = ((index - count / 2 + 0.5) * pitch, y)
        _pontoon(world, root, 0 if parallel else -math.pi / 2, length, usual, paint)


def _pontoon(
    world: World,
    root: Point,
    heading: float,
    length: float,
    usual: float,
    paint: Colour,
) -> None:
    dice, b = world.dice, Body(world, root, heading, mottle=0.07)
    width, full = usual * dice.uniform(0.1, 0.26), dice.uniform(0.55, 1)
    waterside.deck(b, (length / 2, 0), (length, width), paint)
    fingers, slant = dice.choice((0, 1, 2, 2)), dice.choice((0, 0, 0, dice.around(0.4)))
    piers = []
    for side in (-1, 1):
        along, berth, size = usual / 3, 0, usual * dice.uniform(0.8, 1.2)
        while along < length:
            design = _pleasure_craft(world, size * dice.uniform(0.75, 1.2))
            room = (design.width + world.px * dice.uniform(1.1, 2)) / math.cos(slant)
            out = width / 2 + design.length / 2 + 1.3 * world.px + abs(slant) * design.width / 2
            turn = heading + dice.choice((-1, 1)) * math.pi / 2 + slant * (not fingers)
            if dice.chance(full):
                world.put(design, b.point(along + room / 2, side * out), turn)
            along, berth = along + room, berth + 1
            if fingers and berth % fingers == 0:
                piers.append(((along + width / 4, side * size * 0.42), (width / 2.5, size * 0.84)))
                along += width / 2
    for at, finger in piers:
        waterside.deck(b, at, finger, paint, 0.45)


def _at_sea(build: Callable[[World], None], most: float) -> Callable[[World], None]:
    """The scene with up to `most` more ships, some buoys and its water."""

    def finished(world: World) -> None:
        build(world)
        traffic(world, most)
        for _ in world.some(-6, 6):
            waterside.buoy(world, world.anywhere(), world.px * world.dice.spread(1.5, 6))
        flood(world)

    return finished


SEA_SCENES = {
    "open-sea": (8, _at_sea(open_sea, 7)),
    "anchorage": (2, _at_sea(anchorage, 2)),
    "coast": (2, _at_sea(coast, 6)),
    "islands": (1, _at_sea(islands, 6)),
    "river": (1.5, _at_sea(river, 1)),
    "harbour": (2.5, _at_sea(harbour, 2)),
    "marina": (1.3, _at_sea(marina, 2)),
    "bridge": (1.4, _at_sea(waterside.bridge, 6)),
    "offshore": (1.5, _at_sea(offshore, 5)),
}
"""By name: how often each is drawn, and its builder."""
