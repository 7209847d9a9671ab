"""A scene as it is built: its ground, the parts that stand on it, and the objects to be found."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from skyshift.synthesis.rendering.dice import Colour, Dice, Range
from skyshift.synthesis.rendering.ground import Ground
from skyshift.synthesis.rendering.shapes import BOX, Shape

Triple = tuple[float, float, float]
Point = tuple[float, float]
MOST_OBJECTS = 65535
OWN_SHARE = 0.4
"""Of the objects, at least this many are the user's models, if there are any."""
SCENERY, RIGGING = 0, -1
"""Instance ids of parts that hide an object's mask, and of those too thin to change it."""


@dataclass(frozen=True)
class Kind:
    name: str
    build: Callable[["Body"], None]
    lengths_m: Range
    slenderness: Range
    """Length over width."""
    share: float = 1.0
    pleasure: bool = False
    """Whether it is at home in a marina."""
    own: bool = False
    """Whether it is a model of the user's."""


@dataclass(frozen=True)
class Design:
    kind: Kind
    length: float
    width: float


class World:
    def __init__(self, dice: Dice, ground: Ground, kinds: Sequence[Kind], afloat: bool) -> None:
        self.dice, self.ground, self.kinds, self.afloat = dice, ground, kinds, afloat
        self.parts: dict[Shape, list[tuple[float, ...]]] = defaultdict(list)
        self.objects: list[tuple[Kind, Body]] = []
        """The instance id of each is its index plus 1."""
        self._own = [kind for kind in kinds if kind.own]
        self.px = ground.texel_m
        self.reach = math.hypot(*ground.sides_m) / 2 + math.hypot(*self.centre())
        """Nothing in view is further from the origin."""

    def centre(self) -> Point:
        return self.ground.metres(self.ground.size[0] / 2, self.ground.size[1] / 2)

    def anywhere(self, margin: float = 0) -> Point:
        """A point in view, this share of the sides from the edges."""
        x, y = (side * self.dice.uniform(margin, 1 - margin) for side in self.ground.size)
        return self.ground.metres(x, y)

    def some(self, low: float, high: float, in_line: bool = False) -> range:
        """From `low` to `high` for every 512 × 512 pixels or, `in_line`, for every 512."""
        frames = math.prod(self.ground.size) / 512**2
        return range(math.ceil(self.dice.uniform(low, high) * frames ** (0.5 if in_line else 1)))

    def design(self, length: float | None = None, among: Sequence[Kind] = ()) -> Design:
        """One of a kind that is built to about this length."""
        kinds = among or self.kinds
        if self._own and self.dice.chance(OWN_SHARE):
            kinds = self._own
        if length is not None:
            misfits = [max(k.lengths_m[0] / length, length / k.lengths_m[1], 1) for k in kinds]
            kinds = [k for k, misfit in zip(kinds, misfits, strict=True) if misfit == min(misfits)]
        kind = self.dice.choices(kinds, [kind.share for kind in kinds])[0]
        low, high = kind.lengths_m
        length = self.dice.uniform(low, high) if length is None else min(max(length, low), high)
        return Design(kind, length, length / self.dice.uniform(*kind.slenderness))

    def put(self, design: Design, at: Point, heading: float, speed: float = 0) -> "Body | None":
        """Build an object to be found, if there is room for it."""
        size = design.length, design.width, design.width
        body = Body(self, at, heading, size, len(self.objects) + 1, speed)
        if body.id > MOST_OBJECTS or not self.ground.claim(self.ground.berths, body.outline()):
            return None
        design.kind.build(body)
        self.objects.append((design.kind, body))
        return body


@dataclass
class Body:
    """A frame to build in. Its units are `size` metres along x (ahead), y and z."""

    world: World
    at: Point = (0, 0)
    heading: float = 0
    size: Triple = (1, 1, 1)
    id: int = SCENERY
    speed: float = 0
    """From 0, at rest, to 1."""
    mottle: float = 0.04
    """How stained the next parts are."""

    def __post_init__(self) -> None:
        self.dice = self.world.dice
        self.square = self.size[1] / self.size[0]
        """The length that equals a width of 1."""
        self._cos, self._sin = math.cos(self.heading), math.sin(self.heading)
        self._grain = 1 / (self.world.px * self.dice.spread(400, 1200))

    def point(self, x: float, y: float) -> Point:
        x, y = x * self.size[0], y * self.size[1]
        return (
            self.at[0] + x * self._cos - y * self._sin,
            self.at[1] + x * self._sin + y * self._cos,
        )

    def outline(self, at: Point = (0, 0), size: Point = (1, 1)) -> list[Point]:
        corners = ((-0.5, -0.5), (0.5, -0.5), (0.5, 0.5), (-0.5, 0.5))
        return [self.point(at[0] + x * size[0], at[1] + y * size[1]) for x, y in corners]

    def add(
        self,
        shape: Shape,
        at: Triple,
        size: Triple,
        top: Colour,
        side: Colour | None = None,
        *,
        taper: Point = (1, 1),
        lean: Point = (0, 0),
        turn: float = 0,
        rigging: bool = False,
    ) -> None:
        """A part, by the middle of its base. `taper` scales its top, and `lean` shifts it."""
        long, wide, high = self.size
        length, width = size[0] * long, size[1] * wide
        if length * width > 0.03 * self.world.px**2 or size[2] * high > 2 * self.world.px:
            place = *self.point(at[0], at[1]), at[2] * high, self.heading + turn
            form = length, width, size[2] * high, *taper, lean[0] * long, lean[1] * wide
            skin = *top, self.mottle, *(side or top), self._grain
            self.world.parts[shape].append((*place, *form, *skin, RIGGING if rigging else self.id))

    def patch(self, at: Triple, size: Point, colour: Colour, shape: Shape = BOX) -> None:
        """A thin panel on a surface."""
        self.add(shape, at, (*size, 0.012), colour)

    def spar(self, start: Triple, end: Point, thickness: float, colour: Colour) -> None:
        """A level beam."""
        x, y = end[0] - start[0], (end[1] - start[1]) * self.square
        middle = (start[0] + end[0]) / 2, (start[1] + end[1]) / 2, start[2]
        size = math.hypot(x, y), thickness, thickness
        self.add(BOX, middle, size, colour, turn=math.atan2(y, x), rigging=self.id != SCENERY)

    def pole(self, at: Triple, height: float, thickness: float, colour: Colour) -> None:
        self.add(BOX, at, (thickness * self.square, thickness, height), colour, rigging=True)

    def litter(
        self, count: int, at: Triple, over: Point, largest: float, paints: Sequence[Colour]
    ) -> None:
        """Small boxes strewn over a rectangle: gear, vents, crates."""
        dice = self.dice
        for _ in range(count):
            long, wide, high = (largest * dice.uniform(0.25, 1) for _ in range(3))
            place = at[0] + dice.around(over[0] / 2), at[1] + dice.around(over[1] / 2), at[2]
            self.add(BOX, place, (long * self.square, wide, high * 0.7), dice.paint(paints))


def steps(low: float, high: float, count: int) -> list[float]:
    """The middles of `count` equal pieces."""
    return [low + (high - low) * (index + 0.5) / count for index in range(count)]
