"""One scene, from its number to its finished images and labels."""

import io
import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from PIL import Image

from skyshift.boxes import Floats, no_boxes
from skyshift.data.dataset import Sample
from skyshift.errors import SkyshiftError
from skyshift.synthesis.rendering.backgrounds import Finder, backdrop, populate
from skyshift.synthesis.rendering.camera import Camera
from skyshift.synthesis.rendering.dice import Dice
from skyshift.synthesis.rendering.engine import engine
from skyshift.synthesis.rendering.ground import Ground
from skyshift.synthesis.rendering.labels import Label, read_labels
from skyshift.synthesis.rendering.light import TIMES, WEATHERS, Light, blend_in, photograph
from skyshift.synthesis.rendering.settings import SUBJECTS, Settings
from skyshift.synthesis.rendering.user_models import user_kind
from skyshift.synthesis.rendering.world import Kind, World

SCAN_OVERLAP = 0.4
GSD_LIMITS = 0.02, 10


@dataclass(frozen=True)
class Shot:
    jpeg: bytes
    mask_png: bytes | None
    facts: dict[str, Any]
    """For the image's COCO record."""
    labels: list[Label]
    ignore: Floats


def kinds_of(settings: Settings) -> list[Kind]:
    own = [user_kind(path, settings.subject, settings.up) for path in settings.models]
    return [k for k in (*SUBJECTS[settings.subject].kinds, *own) if k.name in settings.kinds]


def check_resolution(settings: Settings) -> None:
    finest, coarsest = GSD_LIMITS
    for view in zip(settings.altitude_m or (), settings.pitch, settings.fov, strict=False):
        if not finest <= (gsd_m := Camera(settings.size, *view).gsd_m) <= coarsest:
            raise SkyshiftError(
                f"--altitude {view[0]:g} with --fov {view[2]:g} gives {gsd_m:.3g} m a pixel, "
                f"outside {finest:g} to {coarsest:g}. Change one of them, or --size."
            )


def stage(settings: Settings, dice: Dice) -> tuple[str, World, list[Camera]]:
    """A scene's name, what is in it, and the cameras that fly over it."""
    first, scenes = _camera(settings, dice), SUBJECTS[settings.subject].scenes
    step = (1 - SCAN_OVERLAP) * settings.size[0] * first.gsd_m
    stops = np.arange(settings.frames) - (settings.frames - 1) / 2
    cameras = [replace(first, along=stop * step) for stop in stops.tolist()]
    world = World(dice, Ground(cameras), kinds_of(settings), settings.subject == "ships")
    name = _draw(dice, scenes, settings.scenes)
    scenes[name][1](world)
    return name, world, cameras


def shoot(settings: Settings, find: Finder | None, job: tuple[int, Sample | None]) -> list[Shot]:
    """Render the scene of this number, over a background if there is one."""
    number, background = job
    dice = Dice(f"{settings.seed}/{number}")
    weather, time = _draw(dice, WEATHERS, settings.weathers), _draw(dice, TIMES, settings.times)
    light = Light.draw(dice, weather, time)
    if background is None:
        scene, world, cameras = stage(settings, dice)
        facts, ignore = {"scene": scene}, no_boxes()
    else:
        afloat = settings.subject == "ships"
        behind = backdrop(background, settings.size, afloat, find, dice)
        height, width = behind.pixels.shape[:2]
        gsd_m = (behind.gsd_m, behind.gsd_m) if behind.gsd_m else settings.gsd_m
        cameras = [_camera(replace(settings, size=(width, height), gsd_m=gsd_m), dice)]
        world = World(dice, Ground(cameras), kinds_of(settings), afloat)
        populate(world, behind)
        facts, ignore = {"background": background.name}, behind.ignore
    shots = []
    for camera in cameras:
        drawn, ids = engine().draw(world, camera, light)
        if background is None:
            pixels, quality = photograph(drawn, light, dice), dice.randint(65, 95)
        else:
            pixels, quality = blend_in(drawn, behind.pixels, dice), 93
        view = {"altitude": camera.altitude_m, "gsd_m": camera.gsd_m}
        view |= {"pitch": camera.pitch, "fov": camera.fov}
        shots.append(
            Shot(
                _encoded(pixels, "JPEG", quality=quality),
                _encoded(ids, "PNG") if settings.masks else None,
                {"width": camera.size[0], "height": camera.size[1]}
                | {name: round(value, 4) for name, value in view.items()}
                | facts
                | {"weather": weather, "time": time},
                read_labels(ids, world, camera),
                ignore,
            )
        )
    # They refer back to the world, whose maps would otherwise wait long for the collector.
    world.objects.clear()
    return shots


def _camera(settings: Settings, dice: Dice) -> Camera:
    # Mostly near the steeper end, as survey imagery is.
    pitch = dice.triangular(*settings.pitch, settings.pitch[0])
    # Imagery is turned to north, and so are many streets and quays.
    yaw = dice.angle() if dice.chance(0.6) else dice.randrange(4) * math.pi / 2 + dice.around(0.05)
    camera = Camera(settings.size, 1, pitch, dice.uniform(*settings.fov), yaw)
    if settings.altitude_m:
        return replace(camera, altitude_m=dice.spread(*settings.altitude_m))
    return replace(camera, altitude_m=dice.spread(*settings.gsd_m) / camera.gsd_m)


def _draw(dice: Dice, table: Mapping[str, tuple], names: tuple[str, ...]) -> str:
    """One of the names, by the weight that its row starts with."""
    return dice.weighted({name: table[name][0] for name in names})


def _encoded(pixels: np.ndarray, format: str, **options: int) -> bytes:
    Image.fromarray(pixels).save(file := io.BytesIO(), format, **options)
    return file.getvalue()
