import pytest
from flights import cue, ground, write_srt, write_video

from skyshift.data.imagery.video_file import VideoFile
from skyshift.data.telemetry.describe import describe, is_telemetry
from skyshift.data.telemetry.flight import Flight
from skyshift.data.telemetry.hints import Hints
from skyshift.data.telemetry.pose import Pose
from skyshift.data.telemetry.table import read_timed_table
from skyshift.data.telemetry.timeline import Timeline
from skyshift.errors import SkyshiftError

FRAMES = [ground(64, 48)] * 5


@pytest.fixture
def clip(tmp_path):
    return write_video(tmp_path / "DJI_1.MP4", FRAMES)


def heights(path, hints=None):
    video = VideoFile(path)
    flight = Flight.of(video, hints or Hints())
    return [flight.at(video.seconds(pts)).altitude_m for _, pts, _ in video.frames()]


def test_a_dropped_frame_does_not_shift_the_telemetry(tmp_path):
    path = write_video(tmp_path / "DJI_1.MP4", FRAMES, ticks=[0, 1, 3, 4, 5])
    write_srt(tmp_path / "DJI_1.SRT", [cue(height=10 + i) for i in range(6)])
    assert heights(path) == [10, 11, 13, 14, 15]


def test_subtitles_inside_the_video(tmp_path):
    cues = [(i / 10, 0.1, cue(height=20 + i)) for i in range(5)]
    path = write_video(tmp_path / "DJI_1.MP4", FRAMES, cues=cues)
    assert heights(path) == [20, 21, 22, 23, 24]
    write_srt(tmp_path / "dji_1.srt", [cue(height=50)])
    assert heights(path) == [50] * 5


def test_a_table_adds_to_the_subtitles_and_wins(clip, tmp_path):
    write_srt(tmp_path / "DJI_1.SRT", [cue(height=10, pitch=None)] * 5)
    (tmp_path / "DJI_1.telemetry.csv").write_text("time_s,altitude_m,pitch\n0,30,-90\n1,40,-90\n")
    assert heights(clip) == pytest.approx([30, 31, 32, 33, 34])
    facts = describe(clip)
    assert (facts["width"], facts["height"], facts["latitude"]) == (64, 48, 48.1)
    assert facts["gsd_m"] == pytest.approx(30 / (24 * 80 / 43.27))


def test_an_altitude_without_a_datum_waits_for_the_user(clip, tmp_path):
    write_srt(tmp_path / "DJI_1.SRT", ["[latitude: 41.4] [longitude: 2.1] [altitude: 127.0]"])
    assert heights(clip) == [None] * 5
    assert heights(clip, Hints(takeoff_altitude=100)) == [27] * 5
    facts = describe(tmp_path / "DJI_1.SRT")
    assert (facts["altitude_m"], facts["altitude_datum"]) == (127, "not stated")
    assert "--takeoff-altitude" in facts["notes"][0]
    (tmp_path / "DJI_1.telemetry.csv").write_text("time_s,takeoff_altitude\n0,7\n")
    assert heights(clip) == [120] * 5


def test_a_table_of_one_row_holds_throughout(tmp_path):
    (path := tmp_path / "log.csv").write_text("time_s,pitch\n0,-90\n")
    assert read_timed_table(path).at(600) == Pose(pitch=-90)


def test_no_telemetry(clip):
    facts = describe(clip)
    assert [facts[key] for key in ("altitude_m", "gsd_m", "latitude", "longitude")] == [None] * 4


def test_a_log_on_another_clock_is_refused(clip, tmp_path):
    (log := tmp_path / "log.csv").write_text("time,altitude_m\n14:30:00,30\n")
    with pytest.raises(SkyshiftError, match=r"log\.csv: starts at 52200 s"):
        heights(clip, Hints(telemetry=log))


@pytest.mark.parametrize(
    "table",
    [
        "time_s,altitude_m\n0,1\n1.5,2\n",
        "Time (ms);Altitude\n0;1\n1500;2\n",
        "time,rel_alt\n00:00:01.5,2\n00:00:00,1\n",
    ],
)
def test_times_in_a_table(tmp_path, table):
    (path := tmp_path / "log.csv").write_text(table)
    assert is_telemetry(path)
    assert read_timed_table(path).times == [0, 1.5]
    assert describe(path)["altitude_m"] == 1


def test_a_table_of_labels_is_no_telemetry(tmp_path):
    (path := tmp_path / "points.csv").write_text("image,x,y,altitude_m\na.jpg,1,2,60\n")
    assert not is_telemetry(path)


def test_blending_goes_the_short_way_and_stops_at_gaps():
    poses = [Pose(yaw=170, altitude_m=10), Pose(yaw=-170, altitude_m=20), Pose(), Pose(yaw=5)]
    timeline = Timeline(zip((1, 2, 3, 60), poses, strict=True))
    assert timeline.at(1.25) == Pose(yaw=175, altitude_m=12.5)
    assert timeline.at(0) == poses[0]
    assert timeline.at(30) == timeline.at(70) == Pose()


def test_a_gimbal_flip_is_not_blended():
    flip = [(0, Pose(pitch=-90, yaw=20, roll=0)), (1, Pose(pitch=-90, yaw=-160, roll=180))]
    assert Timeline(flip).at(0.4) == flip[0][1]


def test_a_hint_out_of_range_is_refused():
    with pytest.raises(SkyshiftError, match="--pitch 90: give a value from -135 to 0"):
        Hints(pitch=90)
