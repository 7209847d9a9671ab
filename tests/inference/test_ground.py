from dataclasses import replace

import cv2
import numpy as np
import pytest
from flights import write_photo
from pyproj import Geod
from scipy.spatial.transform import Rotation

from skyshift.data.telemetry.photo import read_photo_telemetry
from skyshift.data.telemetry.pose import Pose
from skyshift.inference.ground import box_positions, lacking, locate, offsets_m

SIZE = (400, 300)
DOWN = Pose(latitude=60, longitude=10, altitude_m=100, pitch=-90, yaw=0, roll=0, focal=0.5)
TOP_AND_RIGHT = np.array([[200.0, 50.0], [300.0, 150.0]])


@pytest.mark.parametrize(
    ("angles", "expected"),
    [
        ({}, [[0, 50], [50, 0]]),
        ({"yaw": 90}, [[50, 0], [0, -50]]),
        ({"yaw": 180, "roll": 180}, [[0, 50], [50, 0]]),
        ({"pitch": -45}, [[0, 300], [50 * 2**0.5, 100]]),
    ],
)
def test_worked_examples(angles, expected):
    found = offsets_m(TOP_AND_RIGHT, SIZE, replace(DOWN, **angles))
    np.testing.assert_allclose(found, expected, atol=1e-6)


def test_places_projected_into_a_camera_come_back():
    rng = np.random.default_rng(0)
    for _ in range(40):
        yaw, pitch, roll = rng.uniform([-180, -100, -20], [180, -40, 20])
        latitude, longitude, height = rng.uniform([-70, -180, 10], [70, 180, 120])
        lens = {"centre": (0.01, -0.02), "distortion": (-0.2, 0.08, 0.001, 0.002, -0.02)}
        pose = Pose(latitude, longitude, height, pitch=pitch, yaw=yaw, roll=roll, focal=0.7, **lens)
        camera = Rotation.from_euler("ZYX", [yaw, pitch, roll], degrees=True)
        rays = np.column_stack([np.ones(5), rng.uniform(-0.4, 0.4, (5, 2))])
        north, east, down = camera.apply(rays).T
        matrix = np.array([[280, 0, 204], [0, 280, 142], [0, 0, 1.0]])
        zero = np.zeros(3)
        pixels, _ = cv2.projectPoints(rays[:, [1, 2, 0]], zero, zero, matrix, lens["distortion"])
        start = np.full(5, longitude), np.full(5, latitude)
        bearing, reach = np.degrees(np.arctan2(east, north)), np.hypot(east, north) * height / down
        true = Geod(ellps="WGS84").fwd(*start, bearing, reach)[:2]
        error_m = Geod(ellps="WGS84").inv(*true, *locate(pixels[:, 0], SIZE, pose).T)[2]
        assert error_m.max() < 0.1


def test_a_ray_above_the_horizon_has_no_position():
    sky, street = locate(np.array([[200.0, 20], [200, 280]]), SIZE, replace(DOWN, pitch=-10))
    assert np.isnan(sky).all()
    assert np.isfinite(street).all()


@pytest.mark.parametrize(
    ("name", "value"),
    [(name, None) for name in ("latitude", "altitude_m", "pitch", "yaw", "focal")]
    + [("altitude_m", -2.4)],
)
def test_nothing_is_guessed(name, value):
    pose = replace(DOWN, **{name: value})
    assert np.isnan(locate(TOP_AND_RIGHT, SIZE, pose)).all()
    assert (len(lacking(pose)), lacking(DOWN)) == (1, [])


def test_no_boxes():
    assert box_positions(np.zeros((0, 4)), SIZE, DOWN).shape == (0, 2)


@pytest.mark.parametrize(
    ("orientation", "size", "upright"),
    [(3, SIZE, (350, 280)), (6, (300, 400), (280, 50)), (8, (300, 400), (20, 350))],
)
def test_turning_a_photo_moves_nothing_on_the_ground(tmp_path, orientation, size, upright):
    stored = read_photo_telemetry(write_photo(tmp_path / "a.jpg"))
    turned = read_photo_telemetry(write_photo(tmp_path / "b.jpg", orientation=orientation))
    expected = offsets_m(np.array([50, 20]), SIZE, stored)
    np.testing.assert_allclose(offsets_m(np.array(upright), size, turned), expected)
