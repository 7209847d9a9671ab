from dataclasses import replace

import cv2
import numpy as np
import pytest
import torch

from skyshift.adaptation.adversarial import reverse_gradient
from skyshift.adaptation.guard import Evidence, choose, find_fault, gather
from skyshift.adaptation.pasting import paste
from skyshift.adaptation.pseudo_labels import pseudo_label
from skyshift.adaptation.recipes import Recipe
from skyshift.adaptation.scale import estimate_scale, has_mixed_sizes, zoomed
from skyshift.adaptation.survey import survey
from skyshift.adaptation.views import detect_in_views, fuse
from skyshift.boxes import Detections, intersection
from skyshift.data.dataset import Sample
from skyshift.data.imagery.memory import ArrayImage
from skyshift.inference.model import Model
from skyshift.inference.predictor import ModelCard
from skyshift.training.crops import Crop


class Blobs:
    """Finds bright blobs, and is surest of those 24 px wide."""

    card = ModelCard(classes=("blob",), threshold=0.4)

    def predict(self, images, min_score):
        stats = cv2.connectedComponentsWithStats((images[0].max(-1) > 127).view(np.uint8))[2][1:]
        boxes = np.hstack([stats[:, :2], stats[:, :2] + stats[:, 2:4]]).astype(float)
        scores = 0.95 * np.exp(-np.abs(np.log(stats[:, 2] / 24)))
        return [Detections(boxes, scores, np.zeros(len(boxes), int))[scores >= min_score]]


def squares(colours=((255, 255, 255),) * 16, **facts):
    pixels, boxes = np.zeros((240, 240, 3), np.uint8), []
    for index, colour in enumerate(colours):
        x, y = 12 + index % 4 * 60, 18 + index // 4 * 60
        pixels[y : y + 24, x : x + 24] = colour
        boxes.append((x, y, x + 24, y + 24))
    return Sample(
        "a", ArrayImage(pixels), True, np.array(boxes, float), np.zeros(len(boxes), int), **facts
    )


@pytest.mark.parametrize("ratio", [1 / 3, 0.5, 1, 2])
def test_scale_is_found_from_detections(ratio):
    scale = estimate_scale(Model(Blobs()), [squares()], [zoomed(squares(), ratio)] * 2)
    assert scale.ratio == pytest.approx(ratio, rel=0.05)


def test_altitude_gives_the_scale_unless_detections_show_another_camera():
    source = [squares(altitude_m=60)]
    same_camera = estimate_scale(Model(Blobs()), source, [zoomed(source[0], 0.5)])
    assert (same_camera.ratio, same_camera.evidence) == (pytest.approx(0.5), "altitude")
    long_lens = replace(zoomed(squares(), 2), altitude_m=120)
    assert estimate_scale(Model(Blobs()), source, [long_lens] * 2).ratio == pytest.approx(2)


def test_false_alarms_tell_no_scale():
    ground = squares([(0, 0, 0)])
    for x in range(10, 230, 12):
        ground.image.read()[100:106, x : x + 6] = 255
    assert estimate_scale(Model(Blobs()), [squares()], [ground] * 3).evidence is None


def test_empty_ground_tells_no_scale_and_earns_no_agreement():
    empty = [squares([(0, 0, 0)])]
    assert estimate_scale(Model(Blobs()), [squares()], empty).evidence is None
    assert gather(Model(Blobs()), None, empty).agreement == 0
    assert gather(Model(Blobs()), None, [squares()]) == Evidence(0.4, None, pytest.approx(1), 16)


@pytest.mark.parametrize(
    ("source_ap50", "objects", "fault"),
    [(0.88, 130, None), (0.6, 100, "drift"), (0.9, 10, "collapse"), (0.9, 400, "runaway")],
)
def test_faults(source_ap50, objects, fault):
    start = Evidence(0.4, 0.9, 0.8, 100)
    found = find_fault(Evidence(0.4, source_ap50, 0.9, objects), start, start)
    assert found is None if fault is None else found.startswith(fault)


@pytest.mark.parametrize(
    ("agreements", "faulty", "kept"),
    [
        ([0.7, 0.9, 0.8], [0, 0, 0], 1),
        ([0.7, 0.9, 0.89], [0, 0, 0], 2),
        ([0.7, 0.8, 0.99], [0, 0, 1], 1),
        ([0.7, 0.69, 0.7], [0, 0, 0], 0),
        ([0.71, 0.68, 0.74], [0, 0, 0], 0),
        ([0, 0, 0], [0, 0, 0], 0),
    ],
)
def test_choice(agreements, faulty, kept):
    assert choose(agreements, faulty) == kept


def test_a_target_that_may_hold_no_object_must_earn_more_agreement():
    assert [choose([0.77, 0.83], [0, 0], unfamiliar) for unfamiliar in (False, True)] == [1, 0]
    assert choose([0.77, 0.93], [0, 0], unfamiliar=True) == 1


def test_doubtful_detections_are_neither_object_nor_background():
    sample = squares()
    found = Detections(sample.boxes[:3], np.array([0.9, 0.5, 0.1]), np.array([0, 1, 0]))
    (labelled,) = pseudo_label([sample], [found], sure=0.7, doubtful=0.3)
    assert np.array_equal(labelled.boxes, sample.boxes[:1])
    assert np.array_equal(labelled.ignore, sample.boxes[1:2]) and labelled.ignore_classes == [1]


@pytest.mark.parametrize("seed", range(10))
def test_pasted_objects_lie_under_their_boxes_on_free_ground(seed):
    sample = squares()
    donor = Crop(sample.image.read(), sample.boxes, sample.classes)
    taken = np.array([[0.0, 0, 240, 60]])
    ground = Crop(np.full((240, 240, 3), 20, np.uint8), ignore=taken, ignore_classes=np.array([0]))
    result = paste(ground, donor, 8, np.random.default_rng(seed))
    seen = Blobs().predict(result.pixels[None], 0)[0].boxes
    assert len(seen) and sorted(seen.tolist()) == sorted(result.boxes.tolist())
    assert not intersection(result.boxes, taken).any() and ground.pixels.max() == 20


def test_a_survey_is_bounded_and_spread_over_large_images():
    large = [Sample(str(i), ArrayImage(np.zeros((2048, 2048), np.uint8))) for i in range(4)]
    parts = survey(large, 4.2)
    assert {part.name[0] for part in parts} == set("0123")
    assert sum(np.prod(part.image.size) for part in parts) < 4.3e6


def test_the_gradient_is_reversed_and_the_values_are_not():
    values = torch.tensor([1.0, -2.0], requires_grad=True)
    passed = reverse_gradient(values, 0.1)
    passed.sum().backward()
    assert torch.equal(passed, values) and values.grad.tolist() == pytest.approx([-0.1, -0.1])


def test_a_survey_of_labelled_photos_finds_their_objects():
    image, box = ArrayImage(np.zeros((3000, 4000), np.uint8)), np.array([[3500.0, 80, 3540, 99]])
    photos = [Sample(str(i), image, True, box, np.array([0])) for i in range(5)]
    assert [len(part.boxes) for part in survey(photos, 5)] == [1] * 5


def test_objects_too_long_for_a_crop_are_ignored():
    found = Detections(np.array([[0.0, 0, 9, 99], [0, 0, 9, 101]]), np.ones(2), np.zeros(2, int))
    (labelled,) = pseudo_label([squares()], [found], 0.7, 0.3, longest=100)
    assert labelled.boxes[:, 3] == [99] and labelled.ignore[:, 3] == [101]


def test_strictness_moves_the_threshold_towards_one_or_zero():
    moved = [Recipe(strictness=s).pseudo_label_threshold(0.2) for s in (0.5, 0, -0.5)]
    assert moved == pytest.approx([0.6, 0.2, 0.1])


def test_views_are_put_back_on_the_objects_and_their_scores_averaged():
    sample = squares([(255, 255, 255)] * 3)
    found = detect_in_views(Model(Blobs()), sample, (0.5, 2))
    assert np.array(sorted(found.boxes.tolist())) == pytest.approx(sample.boxes)
    assert found.scores == pytest.approx([0.95 * (1 + 0.5 + 0.5) / 3] * 3)


def test_a_view_gives_each_object_its_best_box_of_that_class():
    def view(*rows):
        x, scores, classes = np.reshape(rows, (-1, 3)).T
        return Detections(x[:, None] + [0, 0, 20, 20], scores, classes.astype(int))

    fused = fuse([view((0, 0.9, 0)), view((1, 0.1, 0), (2, 0.3, 0), (1, 0.6, 1)), view()])
    assert fused.classes.tolist() == [0, 1] and fused.scores == pytest.approx([0.4, 0.2])
    assert fused.boxes[:, 0] == pytest.approx([0.5, 1]) and not len(fuse([view(), view()]))


def test_sizes_are_mixed_within_a_class_and_then_tell_no_scale():
    boxes = np.repeat([[0.0, 0, 5, 10], [0, 0, 100, 20]], 8, 0)
    one_class = replace(squares(), boxes=boxes)
    assert has_mixed_sizes([one_class])
    assert not has_mixed_sizes([replace(one_class, classes=np.repeat([0, 1], 8))])
    assert estimate_scale(Model(Blobs()), [one_class], [squares()]).evidence is None


def test_a_target_that_scores_like_the_sources_harder_objects_tells_its_scale():
    source = [squares()] * 4 + [zoomed(squares(), 0.75)]
    # At the best of the zooms, these score 0.79, between the source's 0.71 and 0.95.
    scale = estimate_scale(Model(Blobs()), source, [zoomed(squares(), 10 / 24)] * 2)
    assert scale.ratio == pytest.approx(10 / 24, rel=0.1)
