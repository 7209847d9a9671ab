from dataclasses import replace
from itertools import combinations

import cv2
import numpy as np
import pytest
import shapely

from skyshift.synthesis.rendering.camera import Camera
from skyshift.synthesis.rendering.dice import Dice
from skyshift.synthesis.rendering.engine import engine
from skyshift.synthesis.rendering.ground import Ground
from skyshift.synthesis.rendering.labels import read_labels
from skyshift.synthesis.rendering.light import HEADROOM, TIMES, WEATHERS, Light
from skyshift.synthesis.rendering.settings import SUBJECTS, Settings
from skyshift.synthesis.rendering.shapes import BOX
from skyshift.synthesis.rendering.shots import stage
from skyshift.synthesis.rendering.world import Body, Design, Kind, World

SUN_IN_THE_EAST = Light("clear", "noon", (0.5**0.5, 0, 0.5**0.5), direct=0.6, haze=0)
CRATE = Kind("crate", lambda b: b.add(BOX, (0, 0, 0), (1, 1, 0.5), (1, 0, 0)), (1, 99), (3, 3))
OVERHEAD = Camera((128, 128), 4000, -90, np.degrees(2 * np.arctan(64 / 4000)))


def settings_for(subject, scene):
    about = SUBJECTS[subject]
    return Settings(
        subject, 0, (320, 256), about.gsd_m, None, (-90, -60), about.fov, 1, (scene,),
        tuple(WEATHERS), tuple(TIMES), tuple(kind.name for kind in about.kinds), (), "y", False,
    )  # fmt: skip


def grey_world(camera):
    world = World(Dice(0), Ground([camera]), [CRATE], afloat=False)
    world.ground.colours[:] = 200
    return world


@pytest.mark.parametrize("seed", range(12))
def test_boxes_are_where_opencv_projects_the_object(seed):
    dice = Dice(seed)
    pitch, fov, yaw = dice.uniform(-90, -50), dice.uniform(30, 60), dice.angle()
    camera = Camera((200, 160), 100, pitch, fov, yaw)
    world = grey_world(camera)
    crate = world.put(Design(CRATE, 18, 6), (dice.around(6), dice.around(6)), dice.angle())
    (label,) = read_labels(engine().draw(world, camera, SUN_IN_THE_EAST)[1], world, camera)

    focal, tilt = 100 / np.tan(np.radians(fov / 2)), np.radians(pitch + 90)
    spin = cv2.Rodrigues(np.array([0, 0, -yaw]))[0]
    turn = cv2.Rodrigues(np.array([np.pi - tilt, 0, 0]))[0] @ spin
    corners = np.array([(*point, z) for point in crate.outline() for z in (0, 3)])
    lens = np.array([[focal, 0, 100], [0, focal, 80], [0, 0, 1]])
    shift = np.array([0, 0, 100 / np.cos(tilt)])
    pixels = cv2.projectPoints(corners, cv2.Rodrigues(turn)[0], shift, lens, None)[0][:, 0]
    assert label.box == pytest.approx([*pixels.min(0), *pixels.max(0)], abs=1)
    assert camera.gsd_m == pytest.approx(shift[2] / focal)


def test_a_shadow_falls_away_from_the_sun_and_is_in_no_box():
    world = grey_world(OVERHEAD)
    world.put(Design(CRATE, 30, 20), (0, 0), 0)
    pixels, ids = engine().draw(world, OVERHEAD, SUN_IN_THE_EAST)
    green = pixels[64, :, 1] / HEADROOM / 200
    assert green[40:48] == pytest.approx(0.4, abs=0.02)
    assert green[np.r_[:38, 80:128]] == pytest.approx(1, abs=0.02)
    assert read_labels(ids, world, OVERHEAD)[0].box.tolist() == [49, 54, 79, 74]


def test_what_is_mostly_hidden_or_cut_off_is_not_clear():
    world = grey_world(OVERHEAD)
    for at in ((0, 40), (0, 0), (0, -40), (73, 0)):
        world.put(Design(CRATE, 30, 10), at, 0)
    Body(world).add(BOX, (5, 0, 20), (30, 20, 1), (0, 1, 0))
    Body(world).add(BOX, (0, -40, 20), (40, 20, 1), (0, 1, 0))
    labels = read_labels(engine().draw(world, OVERHEAD, SUN_IN_THE_EAST)[1], world, OVERHEAD)
    assert {label.instance: label.clear for label in labels} == {1: True, 2: False, 4: False}


@pytest.mark.parametrize(
    ("subject", "scene"), [(s, n) for s in SUBJECTS for n in SUBJECTS[s].scenes]
)
def test_objects_never_overlap_and_ships_lie_on_water(subject, scene):
    placed = 0
    for seed in range(3):
        _, world, (camera,) = stage(settings_for(subject, scene), Dice(seed))
        view = shapely.Polygon(camera.footprint())
        outlines = [shapely.Polygon(body.outline()) & view for _, body in world.objects]
        for one, other in combinations(outlines, 2):
            assert not one.intersects(other) or (one & other).area < world.px**2
        ground, placed = world.ground, placed + len(outlines)
        shore = shapely.MultiPoint(np.argwhere(cv2.erode(ground.land, None))[::3, ::-1] + 0.5)
        for _, body in world.objects:
            assert not shapely.Polygon(ground.texels(body.outline())).intersects(shore)
    assert placed


@pytest.mark.parametrize("subject", SUBJECTS)
def test_every_kind_is_drawn_at_its_true_size(subject):
    for kind in SUBJECTS[subject].kinds:
        length = kind.lengths_m[1]
        camera = replace(OVERHEAD, altitude_m=OVERHEAD.altitude_m * length / 100)
        world = grey_world(camera)
        design = world.design(length, [kind])
        world.put(design, (0, 0), 0.6)
        (label,) = read_labels(engine().draw(world, camera, SUN_IN_THE_EAST)[1], world, camera)
        long, wide = np.hypot(*np.diff(label.corners[:3], axis=0).T) * camera.gsd_m
        assert long == pytest.approx(length, rel=0.04), kind.name
        assert wide == pytest.approx(design.width, rel=0.16), kind.name
