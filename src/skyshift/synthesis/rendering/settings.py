"""What can be rendered, and the checked settings of one data set."""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from skyshift.errors import SkyshiftError
from skyshift.synthesis.rendering.dice import Range
from skyshift.synthesis.rendering.road_scenes import ROAD_SCENES
from skyshift.synthesis.rendering.sea_scenes import SEA_SCENES
from skyshift.synthesis.rendering.ships import SHIPS
from skyshift.synthesis.rendering.vehicles import VEHICLES
from skyshift.synthesis.rendering.world import Kind, World

Span = str | float | Sequence[float]
"""One value, or the lowest and highest: `0.5`, `(0.3, 0.9)` or `"0.3,0.9"`."""
Names = str | Sequence[str]

SCAN_FRAMES = 4
BELOW_HORIZON = 15
"""Degrees that the top of the view must stay below it."""


@dataclass(frozen=True)
class Subject:
    noun: str
    kinds: tuple[Kind, ...]
    scenes: Mapping[str, tuple[float, Callable[[World], None]]]
    # Training resamples every image to the median resolution, so a wide range would only blur
    # and enlarge. The objects' own sizes give the variety.
    gsd_m: Range
    fov: Range
    lengths_m: Range
    """What a user's model may measure, if it is in metres."""


SUBJECTS = {
    "ships": Subject("ship", SHIPS, SEA_SCENES, (0.3, 0.6), (5, 30), (2, 460)),
    "vehicles": Subject("vehicle", VEHICLES, ROAD_SCENES, (0.095, 0.17), (15, 60), (1.5, 30)),
}


@dataclass(frozen=True)
class Settings:
    """All that decides the images. It is sent to workers, so it holds names and paths."""

    subject: str
    seed: int
    size: tuple[int, int]
    gsd_m: Range
    altitude_m: Range | None
    """In the place of `gsd_m`."""
    pitch: Range
    fov: Range
    frames: int
    """Images of each scene."""
    scenes: tuple[str, ...]
    weathers: tuple[str, ...]
    times: tuple[str, ...]
    kinds: tuple[str, ...]
    models: tuple[Path, ...]
    up: str
    masks: bool

    def __post_init__(self) -> None:
        width, height = self.size
        upper_half = math.atan(math.tan(math.radians(self.fov[1] / 2)) * height / width)
        if self.pitch[1] + math.degrees(upper_half) > -BELOW_HORIZON:
            raise SkyshiftError(
                f"--pitch {self.pitch[1]:g} with --fov {self.fov[1]:g} looks within "
                f"{BELOW_HORIZON}° of the horizon. Pitch further down, or narrow the view."
            )


def span(option: str, given: Span, low: float, high: float) -> Range:
    parts = given.split(",") if isinstance(given, str) else given
    try:
        values = sorted(map(float, parts if isinstance(parts, Sequence) else [parts]))
    except ValueError:
        values = []
    if not 1 <= len(values) <= 2 or not all(low <= value <= high for value in values):
        raise SkyshiftError(
            f"{option} is {given}. Give a value from {low:g} to {high:g}, or a range as LOW,HIGH."
        )
    return values[0], values[-1]


def image_size(given: str | int | Sequence[int]) -> tuple[int, int]:
    parts = given.lower().replace("×", "x").split("x") if isinstance(given, str) else given
    sides = [str(side).strip() for side in (parts if isinstance(parts, Sequence) else [parts])]
    if not 1 <= len(sides) <= 2 or not all(s.isdecimal() and 64 <= int(s) <= 4096 for s in sides):
        raise SkyshiftError(f"--size is {given}. Give 64 to 4096 pixels, as 512 or 2000x1600.")
    return int(sides[0]), int(sides[-1])


def chosen(option: str, given: Names | None, known: Collection[str]) -> tuple[str, ...]:
    """The names given, in the order of `known`; all of them for None."""
    parts = known if given is None else given.split(",") if isinstance(given, str) else given
    names = {name if name in known else name.strip() for name in parts}
    if not names or not names <= set(known):
        raise SkyshiftError(f"{option} is {given!r}. Choose from {', '.join(known)}.")
    return tuple(name for name in known if name in names)
