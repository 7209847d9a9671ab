import csv
import json

import av
import numpy as np
import pyogrio
import pytest
import shapely
from flights import BLUE, ColourPredictor, cue, ground, view, with_vehicles, write_srt, write_video
from pyproj import Geod

from skyshift.boxes import Detections
from skyshift.data.imagery.video_file import VideoFile
from skyshift.data.telemetry.hints import Hints
from skyshift.errors import SkyshiftError
from skyshift.inference.model import Model
from skyshift.workflows.detect_video import detect_video

MODEL = Model(ColourPredictor())
CARS, TRUCKS = [(200, 60), (260, 130), (330, 90)], [(400, 120)]
GSD_M = 60 / (24 * 320 / 43.27)
GEOD = Geod(ellps="WGS84")


def place(x, y):
    """Longitude and latitude of a pixel of the world, whose top is north."""
    return GEOD.fwd(11.5, 48.1, np.degrees(np.arctan2(x, -y)), np.hypot(x, y) * GSD_M)[:2]


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    """A flight east with one frame dropped."""
    folder = tmp_path_factory.mktemp("card")
    world = with_vehicles(with_vehicles(ground(600, 200), CARS), TRUCKS, BLUE)
    xs = range(130, 470, 17)
    write_srt(folder / "DJI_1.SRT", [cue(*place(x, 100)[::-1]) for x in xs])
    ticks = [tick for tick in range(len(xs)) if tick != 2]
    return write_video(
        folder / "DJI_1.MP4", [view(world, (xs[i], 100)) for i in ticks], ticks=ticks
    )


def rows(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def errors_m(places):
    pairs = zip(CARS + TRUCKS, sorted(places), strict=True)
    return [GEOD.inv(*place(*true), *found)[2] for true, found in pairs]


def times(path):
    video = VideoFile(path)
    return [video.seconds(pts) for _, pts, _ in video.frames()]


def test_labels_and_an_open_layer_are_not_overwritten(clip, tmp_path):
    (tmp_path / "labels.json").write_text('{"images": [], "annotations": []}')
    (tmp_path / "open.gpkg-wal").touch()
    for name, message in (("labels.json", "holds labels"), ("open.gpkg", "open in a GIS")):
        with pytest.raises(SkyshiftError, match=message):
            detect_video(MODEL, clip, tmp_path / name, overwrite=True)


def test_flight_to_count(clip, tmp_path):
    result = detect_video(MODEL, clip, tmp_path / "out.mp4")
    assert result.counts == {"car": 3, "truck": 1}
    assert str(result).startswith("car: 3\ntruck: 1\n")
    assert {path.name for path in tmp_path.iterdir()} == {"out.mp4", "out.csv", "out.tracks.csv"}
    assert times(tmp_path / "out.mp4") == times(clip)
    tracks = rows(tmp_path / "out.tracks.csv")
    assert max(errors_m((float(r["longitude"]), float(r["latitude"])) for r in tracks)) < 2 * GSD_M
    seen = [row for row in rows(tmp_path / "out.csv") if row["track"]]
    assert len(seen) == sum(int(track["frames"]) for track in tracks)
    assert {(r["track"], r["class"]) for r in seen} == {(r["track"], r["class"]) for r in tracks}
    with av.open(tmp_path / "out.mp4") as container:
        drawn = next(container.decode(video=0)).to_ndarray(format="rgb24")
    assert drawn[34:38, 198, 1].max() > 150  # The yellow top edge of the first car's box.
    assert np.abs(drawn[40, 198].astype(int) - (235, 20, 20)).max() < 25


@pytest.mark.parametrize("suffix", [".geojson", ".gpkg"])
def test_one_outline_for_each_vehicle(clip, tmp_path, suffix):
    detect_video(MODEL, clip, out := tmp_path / f"out{suffix}", stride=2)
    meta, _, geometry, fields = pyogrio.raw.read(out)
    assert meta["crs"] == "EPSG:4326"
    assert sorted(fields[list(meta["fields"]).index("class")]) == ["car", "car", "car", "truck"]
    assert (
        max(
            errors_m(shapely.get_coordinates(shapely.centroid(shapely.from_wkb(geometry))).tolist())
        )
        < 2 * GSD_M
    )


def test_coco_results_and_one_vehicle_found_as_two_classes(clip, tmp_path):
    class Undecided(ColourPredictor):
        def predict(self, images, min_score):
            [found] = super().predict(images, min_score)
            return [
                Detections.join(
                    [found, Detections(found.boxes, found.scores - 0.1, 1 - found.classes)]
                )
            ]

    result = detect_video(Model(Undecided()), clip, tmp_path / "out.json")
    assert result.counts == {"car": 3, "truck": 1}
    first = json.loads((tmp_path / "out.json").read_text())[0]
    assert (first["image_id"], first["category_id"], first["track_id"]) == (0, 1, 1)
    assert first["bbox"] == pytest.approx([188, 35, 20, 10], abs=2)


def test_without_a_gimbal_it_counts_but_places_nothing(tmp_path, capsys):
    frames = [with_vehicles(ground(65, 49), [(30, 20)])] * 4
    path = write_video(tmp_path / "odd.mp4", frames, pixels="yuv444p")
    write_srt(tmp_path / "odd.srt", [cue(pitch=None)] * 4)
    assert detect_video(MODEL, path, tmp_path / "a.mp4").counts == {"car": 1, "truck": 0}
    assert "--pitch" in capsys.readouterr().err
    assert {(r["altitude_m"], r["latitude"]) for r in rows(tmp_path / "a.csv")} == {("60.0", "")}
    with pytest.raises(SkyshiftError, match=r"no ground positions without .*--pitch.*--yaw"):
        detect_video(MODEL, path, tmp_path / "b.gpkg")
    hinted = detect_video(MODEL, path, tmp_path / "b.gpkg", hints=Hints(pitch=-90, yaw=0))
    assert hinted.objects[0].best.latitude == pytest.approx(48.1, abs=1e-4)


def test_nothing_is_replaced_unasked(clip, tmp_path):
    (tmp_path / "out.csv").write_text("time_s,altitude_m\n0,60\n")
    with pytest.raises(SkyshiftError, match=r"out\.csv: already exists"):
        detect_video(MODEL, clip, tmp_path / "out.mp4")
    with pytest.raises(SkyshiftError, match=r"out\.csv: is not an earlier result"):
        detect_video(MODEL, clip, tmp_path / "out.mp4", overwrite=True)
    for overwrite in (False, True):
        assert (
            detect_video(MODEL, clip, tmp_path / "b.mp4", stride=9, overwrite=overwrite).frames == 3
        )
    hints = Hints(telemetry=tmp_path / "out.csv")
    for out in (clip, tmp_path / "out.mp4"):
        with pytest.raises(SkyshiftError, match="would replace the input"):
            detect_video(MODEL, clip, out, hints=hints, overwrite=True)


def test_an_interrupted_run_leaves_nothing(clip, tmp_path):
    class Interrupted(ColourPredictor):
        calls = 0

        def predict(self, images, min_score):
            self.calls += 1
            if self.calls == 5:
                raise KeyboardInterrupt
            return super().predict(images, min_score)

    with pytest.raises(KeyboardInterrupt):
        detect_video(Model(Interrupted()), clip, tmp_path / "out.mp4")
    assert not list(tmp_path.iterdir())
