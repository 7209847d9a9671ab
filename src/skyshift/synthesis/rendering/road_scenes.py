"""Scenes with roads and car parks."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from skyshift.synthesis.rendering import land
from skyshift.synthesis.rendering.dice import (
    ASPHALT,
    CONCRETE,
    GRASS,
    LEAVES,
    SOIL,
    WHITE,
    Colour,
    shade,
)
from skyshift.synthesis.rendering.world import Body, Point, World, steps

LANE_M = 3.2
_ARROW = ((-2, 0.1), (0.8, 0.1), (0.8, 0.35), (2.2, 0), (0.8, -0.35), (0.8, -0.1), (-2, -0.1))


@dataclass
class Road:
    """An arc. Places on it are metres along it and metres left of its middle."""

    origin: Body
    lanes: int
    bend: float = 0.0
    """Radians a metre."""

    def __post_init__(self) -> None:
        self.half = self.lanes * LANE_M / 2
        self.end = min(1.5 * self.origin.world.reach, math.pi / max(abs(self.bend), 1e-9))

    def point(self, along: float, left: float) -> Point:
        bend = self.bend or 1e-9
        radius, angle = 1 / bend - left, along * bend
        return self.origin.point(radius * math.sin(angle), 1 / bend - radius * math.cos(angle))

    def spot(self, along: float, left: float) -> Body:
        heading = self.origin.heading + along * self.bend
        return Body(self.origin.world, self.point(along, left), heading)

    def line(self, left: float) -> list[Point]:
        return [self.point(along, left) for along in np.linspace(-self.end, self.end, 33).tolist()]

    def strip(self, half: float) -> list[Point]:
        return self.line(half) + self.line(-half)[::-1]

    def every(self, gap: float) -> list[float]:
        gap = max(gap, 4 * self.origin.world.px)
        return steps(-self.end, self.end, int(2 * self.end / gap))


def lay_out(world: World, roads: Sequence[Road], surfaces: list[Colour]) -> None:
    """Cover the ground, and pave and mark the roads."""
    dice, ground = world.dice, world.ground
    ground.colours[:] = np.clip(shade(dice.paint(surfaces), 255), 0, 255)
    asphalt, pavement = dice.paint(ASPHALT), dice.paint(CONCRETE)
    for road in roads:
        verge = road.strip(road.half + dice.uniform(1, 4))
        ground.paint(verge, pavement)
        ground.fill(ground.sites, verge, 0)
        ground.paint(road.strip(road.half + 0.6), shade(pavement, dice.uniform(0.7, 1.25)))
    for road in roads:
        ground.paint(road.strip(road.half + 0.3), shade(asphalt, 1 + dice.around(0.06)))
        if world.px < 0.4:
            _mark(road, asphalt)


def _mark(road: Road, asphalt: Colour) -> None:
    dice, ground = road.origin.dice, road.origin.world.ground
    white = shade(dice.paint(WHITE), dice.uniform(0.75, 1))
    for left in steps(-road.half, road.half, road.lanes):
        worn = shade(asphalt, 1 + dice.around(0.12))
        ground.stroke(road.line(left), dice.uniform(0.6, 2.6), worn)
    for _ in range(dice.randint(0, 12)):
        mend = road.spot(dice.around(road.end), dice.around(road.half - 1))
        size = dice.spread(0.6, 9), dice.spread(0.5, 2.5)
        ground.paint(mend.outline(size=size), shade(asphalt, dice.uniform(0.65, 1.25)))
    dash, width = dice.spread(1, 5), dice.spread(0.1, 0.35)
    for edge in range(road.lanes + 1):
        left = edge * LANE_M - road.half
        if edge in (0, road.lanes) or dice.chance(0.2):
            if dice.chance(0.65):
                ground.stroke(road.line(left), width, white)
            continue
        for along in road.every(dash * 2.4):
            ground.stroke([road.point(along, left), road.point(along + dash, left)], width, white)
    if dice.chance(0.2):
        middle = dice.around(road.half / 2)
        for left in (-2.2, -0.8, 0.8, 2.2):
            ground.stroke(road.line(middle + left), 0.1, shade(asphalt, 0.65))
    for _ in range(dice.randint(0, 3)):
        along, long = dice.around(road.end * 0.6), dice.choice((0.5, 0.5, 3, 4))
        for left in steps(-road.half, road.half, road.lanes * 3):
            ground.paint(road.spot(along, left).outline(size=(long, 0.4)), white)
        for left in steps(-road.half, road.half, road.lanes):
            arrow = road.spot(along + 9, left)
            ground.paint([arrow.point(x, y) for x, y in _ARROW], white)


def _drive(road: Road) -> None:
    world, dice = road.origin.world, road.origin.dice
    lanes = [(left, dice.spread(2, 70)) for left in steps(-road.half, road.half, road.lanes)]
    lanes += [(side * (road.half + 1), dice.spread(1, 12)) for side in (-1, 1) if dice.chance(0.3)]
    for left, gap in lanes:
        along = dice.uniform(0, gap) - road.end
        while along < road.end:
            design = world.design()
            spot = road.spot(along + design.length / 2, left + dice.around(0.35))
            world.put(design, spot.at, spot.heading + math.pi * (left > 0) + dice.around(0.04))
            along += design.length + 0.6 + dice.expovariate(1 / gap)


def _furnish(road: Road) -> None:
    dice, leaves = road.origin.dice, road.origin.dice.paint(LEAVES)
    for side in (-1, 1):
        planted = dice.around(0.8)
        for along in road.every(dice.uniform(7, 16)):
            b = road.spot(along, side * (road.half + 2.5))
            if not b.world.ground.holds(*b.at, 8):
                continue
            if dice.chance(planted):
                land.tree(b, 0, 0, dice.uniform(3, 9), leaves)
            elif dice.chance(0.4):
                land.lamp(b, 0, -side)
            else:
                b.litter(dice.randint(0, 4), (0, 0, 0), (6, 2), dice.spread(0.6, 2), land.ODDMENTS)


def _scene(
    lanes: Sequence[tuple[int, int]],
    lots: Mapping[land.Lot, float],
    surfaces: list[Colour],
    ring: bool = False,
) -> Callable[[World], None]:
    """A scene whose roads cross, each with a number of lanes in its range."""

    def build(world: World) -> None:
        dice, roads = world.dice, []
        for _ in range(math.ceil(world.reach / 120)) if world.px < 2 else range(1):
            middle = world.anywhere(0.25)
            for index, counts in enumerate(lanes):
                origin = Body(world, middle, index * (math.pi / 2 + dice.around(0.5)))
                roads.append(
                    Road(origin, dice.randint(*counts), dice.around(0.008) * dice.random())
                )
        if ring:
            radius = dice.uniform(12, 24)
            roads.append(Road(Body(world, (middle[0], middle[1] - radius)), 2, 1 / radius))
        lay_out(world, roads, surfaces)
        for road in roads:
            _drive(road)
            _furnish(road)
        land.settle(world, lots, 0)
        world.ground.weather(dice)

    return build


_PARKING: dict[land.Lot, float] = {land.car_park: 8, land.building: 1, land.wood: 1}
ROAD_SCENES = {
    "street": (3, _scene([(2, 6)], land.TOWN, CONCRETE + GRASS)),
    "crossing": (3, _scene([(3, 7), (2, 6)], land.TOWN, CONCRETE)),
    "roundabout": (1, _scene([(2, 3), (2, 2)], land.TOWN, GRASS + CONCRETE, ring=True)),
    "motorway": (1, _scene([(5, 9)], land.COUNTRY, GRASS + SOIL)),
    "car-park": (2, _scene([(2, 2)], _PARKING, ASPHALT + CONCRETE)),
    "suburb": (2, _scene([(2, 2), (1, 2)], land.SUBURB, GRASS)),
    "countryside": (1, _scene([(1, 2)], land.COUNTRY, GRASS + SOIL)),
    "depot": (1, _scene([(2, 3)], land.INDUSTRY, CONCRETE + SOIL)),
}
"""By name: how often each is drawn, and its builder."""
