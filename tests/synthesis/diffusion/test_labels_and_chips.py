from dataclasses import replace

import numpy as np
import pytest
import tiny
import torch

from skyshift.boxes import Detections
from skyshift.data.dataset import Sample
from skyshift.data.imagery.memory import ArrayImage
from skyshift.synthesis.diffusion import chips, refinement
from skyshift.synthesis.diffusion.labelling import doubt_band, judged, with_labels
from skyshift.synthesis.diffusion.prompts import Kind
from skyshift.synthesis.diffusion.refinement import DOUBTFUL, DUPLICATE, FALSE, TRUE
from skyshift.synthesis.diffusion.settings import ClassifierSettings

BLANK = Sample("blank", ArrayImage(np.zeros((112, 112, 3), np.uint8)))


def found(scores, lefts=None):
    lefts = 20.0 * np.arange(len(scores)) if lefts is None else np.array(lefts, float)
    boxes = lefts[:, None] * [1, 0, 1, 0] + [0, 0, 16, 16]
    return Detections(boxes, np.array(scores), np.zeros(len(scores), int))


def test_a_best_f1_score_of_a_half_gives_the_papers_thresholds():
    assert doubt_band(0.5) == pytest.approx((0.3, 0.7))


@pytest.mark.parametrize(
    ("scores", "boxes", "ignored", "doubtful"),
    [
        ([], 0, 0, True),
        ([0.9, 0.1], 1, 0, False),
        ([0.6], 1, 0, True),
        ([0.9, 0.4], 1, 1, True),
        ([0.9, 0.9, 0.8, 0.4], 3, 1, False),
    ],
)
def test_which_images_are_doubtful(scores, boxes, ignored, doubtful):
    sample, verdict = judged(BLANK, found(scores), 0.5)
    assert (len(sample.boxes), len(sample.ignore), verdict) == (boxes, ignored, doubtful)


def test_a_pseudo_box_cut_by_the_border_is_rebuilt_from_its_inner_edge():
    cut = replace(found([0.9]), boxes=np.array([[0.0, 30, 26, 70]]))
    assert with_labels(BLANK, cut, 42.36).boxes[0] == pytest.approx([0, 28.82, 26, 71.18])


def test_verdicts():
    detections = found([0.6, 0.5, 0.2, 0.1], lefts=[0, 20, 22, 60])
    verdicts = refinement.verdicts_of(detections, 0.3, 0.7, trust_top=True)
    assert verdicts.tolist() == [TRUE, DOUBTFUL, DUPLICATE, FALSE]
    assert refinement.verdicts_of(detections, 0.3, 0.7, trust_top=False)[0] == DOUBTFUL


def test_the_classifier_decides_doubtful_boxes_by_their_pixels(tmp_path):
    pixels = np.zeros((16, 80, 3), np.uint8)
    pixels[:, :16] = pixels[:, 40:56] = 255
    sample, detections = Sample("a", ArrayImage(pixels)), found([0.9, 0.6, 0.4, 0.1])
    verdicts = refinement.verdicts_of(detections, 0.3, 0.7, True)
    settings = ClassifierSettings(
        backbone="test_resnet", pretrained=False, epochs=10, batch=2, rate=3e-3
    )
    rest = settings, tmp_path / "none.pt", 0, torch.device("cpu")
    (keep,) = refinement.refine([sample], [detections], [verdicts], *rest)
    assert keep.tolist() == [True, False, True, False]
    assert refinement.refine([sample], [detections[:3]], [verdicts[:3]], *rest) is None


def test_source_chips_show_their_scene_and_mark_exactly_its_boxes(tmp_path):
    empty, full = chips.labelled_cuts(tiny.SOURCE.samples, 48, 12, np.random.default_rng(0))
    chips.write_chips({Kind.SOURCE_WITHOUT: empty, Kind.SOURCE_WITH: full}, 48, tmp_path)
    written = chips.Chips.open(tmp_path)
    assert len(empty) == len(full) == 12
    for index, (scene, chip) in enumerate(empty + full):
        x, y = chip.corners[0].round().astype(int)
        assert np.array_equal(written.pixels[index], scene.image.read((x, y, x + 48, y + 48)))
        ys, xs = np.mgrid[y : y + 48, x : x + 48] + 0.5
        inside = np.zeros((48, 48), bool)
        for x1, y1, x2, y2 in scene.boxes:
            inside |= (x1 <= xs) & (xs <= x2) & (y1 <= ys) & (ys <= y2)
        assert np.array_equal(written.blobs[index] > 0, inside)
        assert inside.any() == written.kinds[index]


def test_target_chips_follow_the_flags_and_a_wide_yes_asks_the_detector():
    scene = Sample(
        "scene",
        ArrayImage(np.zeros((200, 400, 3), np.uint8)),
        occupied=np.array([[0.0, 0, 40, 36], [200, 0, 400, 200]]),
        vacant=np.array([[0.0, 120, 80, 200], [100, 0, 110, 10]]),
    )
    rng, detections = np.random.default_rng(0), found([0.9, 0.2, 0.1], lefts=[100, 292, 380])
    vacant = chips.vacant_cuts([scene], 40, 99, rng)
    assert {chip.centre for _, chip in vacant} == {(20, 140), (60, 140), (20, 180), (60, 180)}
    occupied = chips.occupied_cuts([scene], 40, 99, rng, lambda _: (detections, 0.5))
    narrow, wide = sorted(chip.centre for _, chip in occupied)
    assert narrow == (20, 20) and np.abs(np.subtract(wide, (300, 8))).max() < 20
