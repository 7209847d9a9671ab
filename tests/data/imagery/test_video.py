import pickle

import av
import numpy as np
import pytest
from flights import cue, ground, view, with_vehicles, write_srt, write_video
from PIL import Image

from skyshift.boxes import Detections
from skyshift.data.imagery import video as sampling
from skyshift.data.imagery.video import sample_frames
from skyshift.data.imagery.video_file import VideoFile
from skyshift.errors import SkyshiftError
from skyshift.inference.model import Model
from skyshift.inference.predictor import ModelCard

WORLD = ground(600, 100)


def pan(count):
    return [view(WORLD, (70 + 7 * i, 50), (96, 64)) for i in range(count)]


def first_frame(path):
    return next(VideoFile(path).frames())[2]


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.mp4", {"g": "12", "bf": "3"}),
        ("a.mkv", {"g": "12", "bf": "3"}),
        ("a.avi", {"codec": "mpeg4"}),
    ],
)
def test_lazy_frames_equal_the_decoded_video(tmp_path, name, options):
    path = write_video(tmp_path / name, pan(40), **options)
    decoded = [pixels for _, _, pixels in VideoFile(path).frames()]
    samples = sample_frames(path, name=f"day/{name}", every_s=0.5)
    assert len(samples) == 8
    for sample in samples:
        stored = pickle.dumps(sample)
        expected = decoded[int(sample.name[-10:-4])]
        assert len(stored) < 2000
        assert np.array_equal(pickle.loads(stored).image.read(), expected)
        assert np.array_equal(sample.image.read((5, 10, 50, 30)), expected[10:30, 5:50])
        assert (sample.sequence, sample.labelled) == (f"day/{name}", False)


def test_a_hover_is_dropped_but_traffic_below_it_is_kept(tmp_path):
    noise = np.random.default_rng(0).normal(0, 2, (20, 64, 96, 3))
    hover = list((pan(1)[0] + noise).astype(np.uint8))
    traffic = [with_vehicles(frame, [(5 + 4 * i, 30)]) for i, frame in enumerate(hover)]
    assert len(sample_frames(write_video(tmp_path / "a.mp4", hover))) == 1
    assert len(sample_frames(write_video(tmp_path / "b.mp4", traffic))) == 20


def test_a_long_video_is_spread_over_the_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(sampling, "MAX_FRAMES", 5)
    samples = sample_frames(write_video(tmp_path / "a.mp4", pan(50), g="10", sc_threshold="0"))
    assert [sample.name for sample in samples] == [f"a_mp4_0000{i}0.jpg" for i in range(5)]


def test_frames_carry_altitude_and_resolution_only_when_looking_down(tmp_path):
    path = write_video(tmp_path / "a.mp4", pan(3))
    write_srt(tmp_path / "a.SRT", [cue(height=30), cue(height=31, pitch=-40), cue(pitch=None)])
    samples = sample_frames(path)
    assert [sample.altitude_m for sample in samples] == [30, 31, 60]
    assert [sample.gsd_m for sample in samples] == [pytest.approx(0.45, abs=0.01), None, None]


def test_a_red_patch_reaches_the_model_the_same_from_a_video_frame(tmp_path):
    class Recorder:
        card = ModelCard(classes=("car",))

        def predict(self, images, min_score):
            seen.append(images)
            return [Detections()]

    seen = []
    patch = np.zeros((48, 64, 3), np.uint8)
    patch[8:24, 16:48] = (255, 0, 0)
    Image.fromarray(patch).save(tmp_path / "a.png")
    path = write_video(tmp_path / "a.mov", [patch], codec="png", pixels="rgb24")
    frame = sample_frames(path)[0].image
    for image in (tmp_path / "a.png", Image.fromarray(patch), patch, frame, first_frame(path)):
        Model(Recorder()).detect(image)
    assert len(seen) == 5
    assert all(np.array_equal(images, patch[None]) for images in seen)


def test_a_turned_video_is_upright(tmp_path):
    [stored] = pan(1)
    path = write_video(tmp_path / "a.mov", [stored], codec="png", pixels="rgb24", turn=90)
    assert VideoFile(path).size == (64, 96)
    assert np.array_equal(first_frame(path), Image.fromarray(stored).rotate(90, expand=True))


# The decoder holds a frame for each core, so damage near the end is met only in its last flush.
@pytest.mark.parametrize("damaged", [5, 10, 11])
def test_a_damaged_frame_is_skipped_aloud(tmp_path, capsys, damaged):
    path = write_video(tmp_path / "a.mp4", pan(12), g="3", bf="0")
    with av.open(path) as container:
        start = list(container.demux(video=0))[damaged].pos
    with path.open("r+b") as file:
        file.seek(start)
        file.write(b"\xff" * 8)
    assert len(list(VideoFile(path).frames())) == 11
    assert "skipped 1 damaged frame" in capsys.readouterr().err


def test_what_is_no_video_is_refused(tmp_path):
    whole = write_video(tmp_path / "whole.mp4", pan(5)).read_bytes()
    playlist = b"ffconcat version 1.0\nfile whole.mp4\n"
    for content in (b"", whole[: len(whole) // 2], playlist):
        (tmp_path / "a.mp4").write_bytes(content)
        with pytest.raises(SkyshiftError, match=r"a\.mp4: cannot be read"):
            sample_frames(tmp_path / "a.mp4")
