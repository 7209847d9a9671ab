import math

import pytest
from flights import REAL, cue, needs_real_files, write_srt

from skyshift.data.telemetry import srt
from skyshift.data.telemetry.pose import Pose
from skyshift.data.telemetry.srt import read_cues, read_srt
from skyshift.errors import SkyshiftError

CAMERA = "F/2.8, SS 320, ISO 100, EV 0"
DIALECTS = {
    "barometer": (
        "HOME(12.4000,41.8000) 2017.08.05 14:11:51\nGPS(12.4922,41.8902,16) BAROMETER:31.5",
        {"latitude": 41.8902, "longitude": 12.4922, "altitude_m": 31.5, "absolute_m": None},
    ),
    "old firmware": (
        "HOME(12.4,41.8) 2017.8.5 14:11:51\nGPS(12.4922,41.8902,16) Hb:31.5 Hs:30.9",
        {"latitude": 41.8902, "longitude": 12.4922, "altitude_m": 31.5},
    ),
    "one line": (
        f"{CAMERA}, GPS (12.4922, 41.8902, 17), D 221.21m, H 200.70m, H.S n/a, V.S 0.00m/s",
        {"latitude": 41.8902, "longitude": 12.4922, "altitude_m": 200.7, "pitch": None},
    ),
    "one line, no fix": (
        f"{CAMERA}, GPS (n/a), D n/a, H -1.20m, H.S 3.00m/s",
        {"latitude": None, "altitude_m": -1.2},
    ),
    "one line, no height": (
        f"{CAMERA}, GPS (12.4922, 41.8902, 17), D 221.21m, H n/a, H.S 3.00m/s",
        {"latitude": 41.8902, "altitude_m": None},
    ),
    "feet": (f"{CAMERA}, GPS (12.5, 41.9, 17), D 9.0ft, H 100.0ft", {"altitude_m": 30.48}),
    "rtk": (
        f"{CAMERA}, RTK (-58.5, -34.25, 15), HOME (-58.4, -34.2, -57.98m), D 698.70m, H 85.80m, "
        "H.S 0.00m/s, F.PRY (2.7°, -7.0°, 100.1°), G.PRY (-24.4°, 1.5°, 110.4°)",
        {"latitude": -34.25, "longitude": -58.5, "altitude_m": 85.8}
        | {"pitch": -24.4, "roll": 1.5, "yaw": 110.4, "heading": 100.1},
    ),
    "matrice": (
        "2022.06.21 16:06:17\nGPS(41.8902,12.4922,0.0M) BAROMETER:31.5M",
        {"latitude": 41.8902, "longitude": 12.4922, "altitude_m": 31.5},
    ),
    "no datum": (
        "[focal_len : 240] [latitude : 41.8902] [longtitude : 12.4922] [altitude: 27.300000]",
        {"latitude": 41.8902, "longitude": 12.4922, "altitude_m": None, "unstated_m": 27.3},
    ),
    "radians": (
        f"[latitude : {math.radians(41.89):.8f}] [longtitude : {math.radians(-72.5):.8f}]",
        {"latitude": 41.89, "longitude": -72.5},
    ),
    "relative and absolute": (cue(height=6, pitch=None), {"altitude_m": 6, "absolute_m": 506}),
    "absolute only": ("[abs_alt: 506.0]", {"altitude_m": None, "absolute_m": 506}),
    "gimbal": (cue(pitch=-45, yaw=-162.8), {"pitch": -45, "yaw": -162.8, "roll": 0}),
    "gimbal of zeros": (cue(pitch=0), {"pitch": None, "yaw": None, "roll": None}),
    "no fix": (cue(0, 0), {"latitude": None, "longitude": None, "altitude_m": 60}),
    "autel": (
        "HOME(W: 97.2, N: 32.7) 2025-08-27 13:21:35\nGPS(W: 97.1, N: 32.6, 174.21m)",
        {"latitude": 32.6, "longitude": -97.1, "altitude_m": None, "absolute_m": 174.21},
    ),
    "camera only": ("[iso : 100] [fnum : 280]", {"latitude": None, "altitude_m": None}),
}


def test_every_dialect_is_read_even_in_one_file(tmp_path):
    path = write_srt(tmp_path / "a.srt", [text for text, _ in DIALECTS.values()])
    for pose, (name, (_, expected)) in zip(read_srt(path).poses, DIALECTS.items(), strict=True):
        assert {key: getattr(pose, key) for key in expected} == pytest.approx(expected), name


@needs_real_files
@pytest.mark.parametrize(
    ("name", "cues", "latitude", "longitude", "height", "more"),
    [
        ("mavic_pro.SRT", 468, -20.2533, 149.0251, 1.9, {}),
        ("old_format.SRT", 468, -20.2533, 149.0251, 1.9, {}),
        ("p4p_sample.SRT", 5, 47.4692, 8.2090, 45.6, {}),
        ("p4_rtk.SRT", 55, -34.237922, -58.851745, 85.8, {"pitch": -24.4, "yaw": 110.4}),
        ("matrice_300.srt", 381, 36.6146, -6.1120, 0.3, {}),
        ("mavic_air.SRT", 2, None, None, None, {}),
        ("mavic_air2.srt", 25, 41.420684, 2.162162, None, {"unstated_m": 27.3}),
        ("MAVIC3.head.srt", 100, 3.41531, -3.37440, -2.4, {}),
        ("mini5pro.SRT", 5, 53.365108, 6.460719, 6.0, {}),
        ("avata360.SRT", 5, 53.365080, 6.460739, 5.4, {"yaw": -162.8}),
        ("neo2_nogps.SRT", 6, None, None, 0.4, {}),
    ],
)
def test_real_files(name, cues, latitude, longitude, height, more):
    timeline = read_srt(REAL / "dji_srt" / name)
    pose = timeline.at(0)
    assert (len(timeline), timeline.notes) == (cues, ())
    assert (pose.latitude, pose.longitude, pose.altitude_m) == (latitude, longitude, height)
    assert {key: getattr(pose, key) for key in more} == more


def test_focal_length_and_zoom_in_both_spellings():
    texts = ["[focal_len : 240]", "[focal_len: 24.00] [dzoom_ratio: 1.00]"]
    texts += ["[focal_len : 120] [dzoom_ratio: 20000, delta:0]"]
    focals = [pose.focal for pose in read_cues(enumerate(texts)).poses]
    assert focals == pytest.approx([24 / 34.616] * 3)  # A 4:3 frame of 43.27 mm is 34.616 wide.


@pytest.mark.parametrize(
    "change",
    [
        lambda text: "\ufeff" + text,
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace(": ", ":\xa0"),
        lambda text: text.replace("\n", "\n\n"),
        lambda text: text.replace("\n\n", "\n"),
        lambda text: "\n".join(line for line in text.split("\n") if "-->" not in line),
    ],
    ids=["bom", "crlf", "hard spaces", "doubled lines", "no blank lines", "no timecodes"],
)
def test_saved_another_way(tmp_path, change):
    path = write_srt(tmp_path / "a.srt", [cue(height=height) for height in (10, 20, 30)])
    clean = read_srt(path)
    path.write_bytes(change(path.read_text()).encode())
    changed = read_srt(path)
    assert changed.poses == clean.poses
    assert changed.times == pytest.approx([0, 0.1, 0.2])


@pytest.mark.parametrize("text", ["GPS(39.9,16.4,69.8)", "GPS(39.9,116.4,12)"])
def test_a_position_of_unknown_order_is_left_out_aloud(text):
    timeline = read_cues([(0, text)])
    assert timeline.poses == [Pose()]
    assert "left out" in timeline.notes[0]


def test_other_files_and_huge_ones_are_refused(tmp_path, monkeypatch):
    path = tmp_path / "a.srt"
    path.write_text("a shopping list")
    with pytest.raises(SkyshiftError, match=r"a\.srt: holds no subtitle cues"):
        read_srt(path)
    monkeypatch.setattr(srt, "MAX_BYTES", 10)
    with pytest.raises(SkyshiftError, match="limit"):
        read_srt(path)
