import numpy as np
import pytest
from label_files import coco, lay_out
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

import skyshift
from skyshift.boxes import Detections
from skyshift.data.dataset import ANY_CLASS, Dataset, Sample
from skyshift.data.imagery.memory import ArrayImage
from skyshift.evaluation import pieces
from skyshift.evaluation.coco import score
from skyshift.evaluation.matching import EXCUSED, FALSE_ALARM, HIT, match
from skyshift.evaluation.threshold import best_f1_threshold


def random_case(seed):
    """Crowded labels and results with ties, crowds, mask areas and boxes past the border."""
    random = np.random.default_rng(seed)
    ids = random.permutation(6).tolist()
    truths, results = [], []
    for image in ids[1:]:
        for _ in range(150 if image == ids[1] else 12):
            box = np.r_[random.uniform(-5, 300, 2), random.uniform(4, 130, 2)].round(seed % 2)
            category = int(random.choice([3, 7], p=[0.85, 0.15]))
            extra = {"iscrowd": int(random.random() < 0.05), "area": 0.8 * box[2] * box[3]}
            truths.append((image, category, box.tolist(), extra))
            for _ in range(random.integers(3)):
                moved = (box + random.normal(0, 0.08, 4) * np.tile(box[2:], 2)).round(seed % 2)
                results.append(
                    {
                        "image_id": image if random.random() < 0.9 else ids[0],
                        "category_id": category if random.random() < 0.9 else 9,
                        "bbox": moved.tolist(),
                        "score": round(random.random(), 2 if seed < 4 else 12),
                    }
                )
    labels = coco({key: f"{key}.jpg" for key in ids}, truths, {3: "a", 7: "b", 9: "c"})
    for annotation in labels["annotations"]:
        annotation["id"] += 1  # pycocotools takes the id 0 for "no match"
    return labels | {"info": {}}, results


@pytest.mark.parametrize(("seed", "strict"), [(0, True), (1, True), (2, False), (3, False)])
def test_scores_equal_pycocotools(tmp_path, seed, strict):
    labels, results = random_case(seed)
    lay_out(tmp_path, {"labels.json": labels, "found.json": results})
    ours = skyshift.evaluate(tmp_path / "found.json", tmp_path / "labels.json", strict_coco=strict)
    truth = COCO(tmp_path / "labels.json")
    theirs = COCOeval(truth, truth.loadRes(results), "bbox")
    theirs.params.maxDets = [100 if strict else 10_000]
    theirs.evaluate()
    theirs.accumulate()
    table = np.ma.masked_less(theirs.eval["precision"][..., 0], 0)
    expected = [table[..., 0], table[0, ..., 0], table[5, ..., 0], *np.rollaxis(table, 3)[1:]]
    figures = [ours.ap, ours.ap50, ours.ap75, ours.ap_small, ours.ap_medium, ours.ap_large]
    assert figures == pytest.approx([part.mean() for part in expected], abs=1e-9)
    assert ours.per_class["b"].ap == pytest.approx(table[:, :, 1, 0].mean(), abs=1e-9)
    assert ours.per_class["c"].ap is None
    np.testing.assert_allclose(ours.curves["a"], table[0, :, 0, 0], atol=1e-9)
    parts = [part for part in theirs.evalImgs if part and part["aRng"] == [0, 1e10]]
    counted = np.concatenate([p["dtMatches"][0][~p["dtIgnore"][0].astype(bool)] for p in parts])
    assert ours.precision == pytest.approx((counted > 0).mean())
    assert ours.recall == pytest.approx((counted > 0).sum() / ours.boxes)


def test_a_scene_cut_into_pieces_scores_as_the_whole(tmp_path, monkeypatch):
    labels, results = random_case(5)
    lay_out(tmp_path, {"labels.json": labels, "found.json": results})
    whole = skyshift.evaluate(tmp_path / "found.json", tmp_path / "labels.json")
    monkeypatch.setattr(pieces, "MOST_PAIRS", 0)
    monkeypatch.setattr(pieces, "PIECE", 7)
    monkeypatch.setattr("skyshift.evaluation.matching.BLOCK", 3)
    assert skyshift.evaluate(tmp_path / "found.json", tmp_path / "labels.json") == whole


def scene(count, **fields):
    boxes = np.arange(count)[:, None] * [20.0, 0, 20, 0] + [0, 0, 10, 10]
    image = ArrayImage(np.zeros((1, 1, 3), np.uint8))
    return Dataset([Sample("x", image, True, boxes, np.zeros(count, int), **fields)], ("a", "b"))


def test_there_is_no_cap_unless_asked_for():
    data = scene(150)
    found = [Detections(data.samples[0].boxes, np.ones(150), np.zeros(150, int))]
    assert score(data, found).ap == 1
    assert score(data, found, strict_coco=True).ap == pytest.approx(67 / 101)
    assert score(data, [Detections()]).ap == 0


@pytest.mark.parametrize(
    ("excuses", "outcome"), [(0, EXCUSED), (ANY_CLASS, EXCUSED), (1, FALSE_ALARM)]
)
def test_a_region_excuses_detections_of_its_class(excuses, outcome):
    data = scene(1, ignore=np.array([[0.0, 0, 90, 90]]), ignore_classes=np.array([excuses]))
    boxes = np.array([[50.0, 50, 60, 60], [70, 70, 80, 80], [0, 0, 10, 10]])
    found = Detections(boxes, np.array([0.9, 0.8, 0.7]), np.zeros(3, int))
    assert match(data.samples[0], found).outcomes.tolist() == [outcome, outcome, HIT]
    assert score(data, [found]).ap50 == pytest.approx(1 if outcome == EXCUSED else 1 / 3)


def test_the_threshold_lies_midway_between_hits_and_false_alarms():
    data = scene(3)
    boxes = np.vstack([data.samples[0].boxes, data.samples[0].boxes + 100])
    found = Detections(boxes, np.array([0.9, 0.8, 0.7, 0.3, 0.2, 0.1]), np.zeros(6, int))
    assert best_f1_threshold(data, [found[2:]]) == pytest.approx(0.5)
    assert best_f1_threshold(data, [found[3:]], default=0.4) == 0.4
    scores = score(data, [found], threshold=0.25)
    assert (scores.precision, scores.recall, scores.detections) == (0.75, 1, 4)
