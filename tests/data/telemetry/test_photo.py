import math

import pytest
from flights import NADIR, REAL, needs_real_files, write_photo
from PIL import Image

from skyshift.data.telemetry.describe import describe
from skyshift.data.telemetry.hints import Hints
from skyshift.data.telemetry.photo import read_photo_telemetry
from skyshift.data.telemetry.pose import Pose


@needs_real_files
def test_real_photo():
    facts = describe(REAL / "dji_photo" / "DJI_0025.JPG")
    assert (facts["altitude_m"], facts["absolute_altitude_m"]) == (40.0, 198.51)
    assert (facts["gimbal_pitch"], facts["gimbal_yaw"]) == (-89.9, -132.0)
    assert facts["latitude"] == pytest.approx(46.8427739, abs=1e-7)
    assert facts["longitude"] == pytest.approx(-91.9938259, abs=1e-7)
    assert 0.017 <= facts["gsd_m"] <= 0.018


@pytest.mark.parametrize("elements", [False, True])
def test_relative_altitude_is_used(tmp_path, elements):
    pose = read_photo_telemetry(write_photo(tmp_path / "a.jpg", elements=elements))
    assert (pose.altitude_m, pose.latitude, pose.longitude) == (40, -33.5, -70.25)
    assert pose.gsd_m((400, 300)) == pytest.approx(40 / (24 * 500 / 43.27))


def test_missing_relative_altitude_stays_missing(tmp_path):
    tags = {name: value for name, value in NADIR.items() if name != "RelativeAltitude"}
    pose = read_photo_telemetry(write_photo(tmp_path / "a.jpg", tags))
    assert (pose.altitude_m, pose.gsd_m((400, 300))) == (None, None)
    assert Hints(takeoff_altitude=158.51).complete(pose).altitude_m == pytest.approx(40)


@pytest.mark.parametrize(
    ("pitch", "yaw", "roll", "known", "nadir"),
    [(0, 0, 0, False, False), (-90, 10, 180, True, True), (-45, 10, 0, True, False)],
)
def test_resolution_only_when_known_to_look_down(tmp_path, pitch, yaw, roll, known, nadir):
    angles = {"GimbalPitchDegree": pitch, "GimbalYawDegree": yaw, "GimbalRollDegree": roll}
    pose = read_photo_telemetry(write_photo(tmp_path / "a.jpg", NADIR | angles))
    assert (pose.pitch is not None, pose.gsd_m((400, 300)) is not None) == (known, nadir)


def test_a_silent_gimbal_takes_the_given_pitch_and_the_aircraft_heading(tmp_path):
    tags = NADIR | {"GimbalPitchDegree": 0, "GimbalYawDegree": 0, "FlightYawDegree": "+77.0"}
    pose = Hints(pitch=-90).complete(read_photo_telemetry(write_photo(tmp_path / "a.jpg", tags)))
    assert (pose.nadir, pose.yaw) == (True, 77)


@pytest.mark.parametrize("name", ["GpsLongitude", "GpsLongtitude", "Longitude"])
def test_xmp_position_wins(tmp_path, name):
    path = write_photo(tmp_path / "a.jpg", {"GpsLatitude": "+47.5", name: "-8.25"})
    pose = read_photo_telemetry(path)
    assert (pose.latitude, pose.longitude) == (47.5, -8.25)


@pytest.mark.parametrize(
    ("model", "size", "sensor"),
    [
        ("FC220", (400, 225), (400, 300)),
        ("FC6310S", (480, 270), (480, 320)),
        ("FC6310S", (400, 300), (450, 300)),
    ],
)
def test_focal_length_goes_by_the_uncropped_sensor(tmp_path, model, size, sensor):
    pose = read_photo_telemetry(write_photo(tmp_path / "a.jpg", size=size, model=model))
    assert pose.focal * size[0] == pytest.approx(24 * math.hypot(*sensor) / 43.27)


def test_a_crop_that_kept_its_headers_has_no_resolution(tmp_path):
    pose = read_photo_telemetry(write_photo(tmp_path / "a.jpg", size=(112, 112)))
    assert (pose.altitude_m, pose.gsd_m((112, 112))) == (40, None)


@pytest.mark.parametrize(("flag", "focal_px"), [(1, 366.6), (0, 370)])
def test_calibration_follows_a_resize(tmp_path, flag, focal_px):
    tags = NADIR | {
        "CalibratedFocalLength": 3666,
        "CalibratedOpticalCenterX": 2700,
        "CalibratedOpticalCenterY": 1800,
        "DewarpFlag": flag,
        "DewarpData": "2020-01-01;3705,3695,27,-54,-0.26,0.11,0.001,0.002,-0.03",
    }
    pose = read_photo_telemetry(write_photo(tmp_path / "a.jpg", tags, size=(540, 360)))
    assert pose.focal * 540 == pytest.approx(focal_px)
    assert pose.distortion == (None if flag else (-0.26, 0.11, 0.001, 0.002, -0.03))


def test_a_plain_image_has_no_pose(tmp_path):
    Image.new("RGB", (8, 6)).save(tmp_path / "a.jpg")
    assert read_photo_telemetry(tmp_path / "a.jpg") == Pose()
