import json

import cv2
import numpy as np
import pytest
from label_files import coco, lay_out
from PIL import Image

import skyshift
from skyshift.boxes import Detections
from skyshift.cli import main
from skyshift.errors import SkyshiftError
from skyshift.inference.model import Model
from skyshift.inference.predictor import ModelCard


class WhiteBoxes:
    card = ModelCard(classes=("bus", "car"), category_ids=(1, 2), threshold=0.4)

    def predict(self, images, min_score):
        x, y, width, height = cv2.boundingRect(images[0, ..., 0])
        box = np.array([[x, y, x + width, y + height]], float)
        return [Detections(box, np.array([0.9]), np.array([1]))]


@pytest.fixture
def data(tmp_path):
    """Ids run against the files' order, and the car's id is the model's id for a bus."""
    root = tmp_path / "data"
    boxes = [(2, 1, [10, 5, 20, 10]), (1, 1, [60, 5, 20, 10])]
    labels = coco({2: "images/a.png", 1: "images/b.png"}, boxes, {1: "Car", 2: "bus"})
    (lay_out(root, {"annotations.json": labels}) / "images").mkdir()
    for name, x in (("a", 10), ("b", 60)):
        image = Image.new("RGB", (100, 50))
        image.paste("white", (x, 5, x + 20, 15))
        image.save(root / f"images/{name}.png")
    return root


def test_a_model_is_scored_by_class_name(data):
    scores = skyshift.evaluate(Model(WhiteBoxes()), data)
    assert (scores.ap, scores.threshold, scores.per_class["Car"].recall) == (1, 0.4, 1)
    assert skyshift.evaluate(Model(WhiteBoxes()), data, classes="car+bus=vehicle").ap == 1


def test_a_class_that_the_model_lacks_is_refused_until_it_is_mapped(data):
    path = data / "annotations.json"
    path.write_text(path.read_text().replace("Car", "van"))
    with pytest.raises(SkyshiftError, match=r"van.*--classes"):
        skyshift.evaluate(Model(WhiteBoxes()), data)
    assert skyshift.evaluate(Model(WhiteBoxes()), data, classes="van=car").ap == 1


@pytest.mark.parametrize("searched", ["images", "."])
@pytest.mark.parametrize("format", ["coco", "yolo", "voc"])
def test_what_detect_wrote_scores_rightly(data, tmp_path, searched, format):
    skyshift.convert(data, to=format, out=tmp_path / format)
    skyshift.detect(Model(WhiteBoxes()), tmp_path / format / searched, out=tmp_path / "found.json")
    assert skyshift.evaluate(tmp_path / "found.json", tmp_path / format).ap == 1


def result(**changes):
    return {"image_id": 2, "category_id": 1, "bbox": [10, 5, 20, 10], "score": 0.9} | changes


def test_the_command_prints_fractions(data, capsys):
    lay_out(data, {"found.json": [result(), result(image_id=1, bbox=[60, 5, 20, 10])]})
    for flags in (["--json"], []):
        with pytest.raises(SystemExit, match="0"):
            main(["evaluate", str(data / "found.json"), str(data), *flags])
    figures, _, table = capsys.readouterr().out.rpartition("}")
    assert json.loads(figures + "}")["ap50"] == 1
    assert "100.0" in table


@pytest.mark.parametrize(
    ("results", "message"),
    [
        ([result(), result(image_id=3)], "image_id 3"),
        ([result(file_name="other.png")], r"other\.png"),
        ([result(category_id=0)], "category_id 0"),
        ([result(category_name="ship")], "--classes"),
        ([result(), result(score=None)], "detection 2"),
        ([result(bbox=[1, 1, -5, 5])], "detection 1"),
        ([3], "detection 1"),
        ({"images": []}, "not COCO results"),
    ],
)
def test_results_that_do_not_fit_are_refused(data, tmp_path, results, message):
    with pytest.raises(SkyshiftError, match=message):
        skyshift.evaluate(lay_out(tmp_path, {"found.json": results}) / "found.json", data)


def test_results_choose_their_split_unless_they_fit_several(tmp_path):
    files = {"by_id.json": [result()], "by_name.json": [result(file_name="val.jpg")]}
    for split, x in (("train", 40), ("val", 10), ("test", 70)):
        labels = coco({2: f"{split}.jpg"}, [(2, 1, [x, 5, 20, 10])])
        files |= {f"data/{split}/annotations.json": labels}
    data = lay_out(tmp_path, files) / "data"
    assert skyshift.evaluate(tmp_path / "by_name.json", data).ap == 1
    with pytest.raises(SkyshiftError, match="--split"):
        skyshift.evaluate(tmp_path / "by_id.json", data)
    assert skyshift.evaluate(tmp_path / "by_id.json", data, split="val").ap == 1


def test_unlabelled_data_is_refused(data):
    with pytest.raises(SkyshiftError, match="no labels"):
        skyshift.evaluate(Model(WhiteBoxes()), data / "images")
