"""Altitude on its way to a conditioned model, and scores by band and by centre."""

import json

import numpy as np
import pytest
from flights import NADIR, cue, ground, write_photo, write_srt, write_video
from label_files import coco, lay_out

import skyshift
from skyshift.boxes import Detections, iou
from skyshift.cli import main
from skyshift.data.labels.points import square_side
from skyshift.errors import SkyshiftError
from skyshift.inference.model import Model
from skyshift.inference.predictor import ModelCard

CAR = [40, 20, 20, 10]


class Altimeter:
    card = ModelCard(classes=("car",), needs_altitude=True)

    def __init__(self):
        self.told = []

    def predict(self, images, min_score, altitude_m):
        self.told.append(altitude_m)
        return [Detections()]


def flown(root, altitudes, boxes=None):
    labels = coco(
        {i: f"{i}.png" for i in range(len(altitudes))},
        boxes or [(i, 1, CAR) for i in range(len(altitudes))],
    )
    for record, metres in zip(labels["images"], altitudes, strict=True):
        write_photo(root / record["file_name"], {}, size=(100, 50))
        record |= {} if metres is None else {"altitude_m": metres}
    return lay_out(root, {"annotations.json": labels})


def results(folder, *found):
    rows = [{"image_id": i, "category_id": 1, "bbox": box, "score": 0.9} for i, box in found]
    return lay_out(folder, {"found.json": rows}) / "found.json"


@pytest.mark.parametrize("command", ["detect", "evaluate"])
def test_records_then_the_table_then_the_option(tmp_path, command):
    data, predictor = flown(tmp_path / "data", [25, None, None]), Altimeter()
    (data / "altitudes.csv").write_text("image,altitude_m\n0.png,99\n1.png,60\n")
    options = {"out": tmp_path / "found.csv"} if command == "detect" else {}
    with pytest.raises(SkyshiftError, match=r"2\.png: no altitude.*--altitude"):
        getattr(skyshift, command)(Model(predictor), data, **options)
    assert not predictor.told
    getattr(skyshift, command)(Model(predictor), data, altitude_m=80, **options)
    assert predictor.told == [25, 60, 80]


def test_a_photo_tells_its_own_and_an_array_cannot(tmp_path):
    photo = write_photo(tmp_path / "a.jpg", NADIR | {"RelativeAltitude": "+47.5"})
    model = Model(Altimeter())
    model.detect(photo)
    model.detect(photo, altitude_m=10)
    skyshift.detect(model, photo, out=tmp_path / "found.csv", altitude_m=80)
    assert model.predictor.told == [47.5, 10, 47.5]
    with pytest.raises(SkyshiftError, match="no altitude"):
        model.detect(ground(32, 32))


def test_each_frame_gets_its_own_and_a_gap_is_refused_at_once(tmp_path):
    model, card = Model(Altimeter()), tmp_path / "card"
    card.mkdir()
    video = write_video(card / "a.mp4", [ground(64, 48)] * 20)
    write_srt(card / "a.srt", [cue(height=50 + i) for i in range(3)])
    for given in (video, card):
        with pytest.raises(SkyshiftError, match=r"a\.mp4 at 1\.5 s: no altitude"):
            skyshift.detect(
                model, given, out=tmp_path / "found" if given == card else tmp_path / "a.csv"
            )
    assert not model.predictor.told
    skyshift.detect(model, video, out=tmp_path / "a.csv", altitude_m=80)
    assert model.predictor.told[:3] == [50, 51, 52] and model.predictor.told[-1] == 80


def test_bands_are_scored_apart(tmp_path, capsys):
    boxes = [(i, 1, CAR) for i in range(4)]
    data = flown(tmp_path / "data", [29.9, 30, 70, 70.1, None], boxes)
    found = results(tmp_path, (0, CAR), (1, CAR), (4, CAR))
    bands = skyshift.evaluate(found, data).as_dict()["per_band"]
    assert {name: (band["images"], band["recall"]) for name, band in bands.items()} == {
        "low": (1, 1), "medium": (2, 0.5), "high": (1, 0), "unknown": (1, None),
    }  # fmt: skip
    assert bands["medium"]["ap50"] == pytest.approx(51 / 101)
    with pytest.raises(SystemExit, match="0"):
        main(["evaluate", str(found), str(data), "--bands", "50,100"])
    rows = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert "low, under 50 m 2 100.0 100.0 100.0 100.0 100.0" in rows
    assert not any(row.startswith("high") for row in rows)
    assert skyshift.evaluate(found, flown(tmp_path / "bare", [None] * 5)).per_band == {}


@pytest.mark.parametrize("radius", [12, 5])
def test_the_square_allows_as_much_ground_as_the_circle(radius):
    side, step = square_side(radius), radius / 200
    offsets = np.mgrid[step / 2 : side / 2 : step, step / 2 : side / 2 : step].reshape(2, -1).T
    hits = iou(np.array([[0, 0, side, side]]), np.hstack([offsets, offsets + side])) >= 0.5
    assert 4 * hits.sum() * step**2 == pytest.approx(np.pi * radius**2, rel=2e-3)
    assert square_side() == 42.36


@pytest.mark.parametrize(("offset", "radius", "ap50"), [(10, 12, 1), (15, 12, 0), (10, 5, 0)])
def test_box_labels_are_scored_by_their_centres(tmp_path, capsys, offset, radius, ap50):
    data, found = flown(tmp_path / "data", [None]), results(tmp_path, (0, [48 + offset, 23, 4, 4]))
    options = ["--json", "--protocol", "points", "--radius", str(radius)]
    with pytest.raises(SystemExit, match="0"):
        main(["evaluate", str(found), str(data), *options])
    assert json.loads(capsys.readouterr().out)["ap50"] == ap50


def test_exact_boxes_in_a_corner_keep_their_centres(tmp_path):
    box = [0, 0, 22, 22]
    data = flown(tmp_path / "data", [None], [(0, 1, box)])
    assert skyshift.evaluate(results(tmp_path, (0, box)), data, protocol="points").ap == 1


@pytest.mark.parametrize(
    "options",
    [
        {"bands": "70,30"},
        {"bands": "50"},
        {"altitude_m": -3},
        {"protocol": "dots"},
        {"radius": 5},
        {"protocol": "points", "radius": 0},
    ],
)
def test_impossible_options_are_refused(options):
    with pytest.raises(SkyshiftError, match=r"--(bands|altitude|protocol|radius) "):
        skyshift.evaluate(Model(Altimeter()), "never read", **options)
