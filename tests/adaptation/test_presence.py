import numpy as np

from skyshift.adaptation.pseudo_labels import pseudo_label
from skyshift.adaptation.survey import survey
from skyshift.boxes import Detections
from skyshift.data.dataset import ANY_CLASS, Sample
from skyshift.data.imagery.memory import ArrayImage

CHIPS = np.array([[x, 0, x + 100, 100] for x in range(0, 400, 100)], float)


def labels(centres, scores, occupied=(), vacant=()):
    image = ArrayImage(np.zeros((100, 400, 3), np.uint8))
    sample = Sample("a", image, occupied=CHIPS[list(occupied)], vacant=CHIPS[list(vacant)])
    boxes = np.array([[x - 15, 40, x + 15, 60] for x in centres], float).reshape(-1, 4)
    found = Detections(boxes, np.array(scores, np.float32), np.zeros(len(boxes), int))
    return pseudo_label([sample], [found], sure=0.7, doubtful=0.3)[0]


def centres(boxes):
    return sorted(boxes[:, ::2].mean(1).tolist())


def test_a_vacant_chip_is_background_however_sure_the_model():
    result = labels([50, 70, 150], [0.99, 0.5, 0.9], vacant=[0])
    assert centres(result.boxes) == [150] and not len(result.ignore)


def test_an_occupied_chip_keeps_its_best_box_alone():
    result = labels([20, 70, 150], [0.15, 0.2, 0.25], occupied=[0])
    assert centres(result.boxes) == [70]


def test_an_occupied_chip_with_nothing_found_is_ignored():
    result = labels([], [], occupied=[2], vacant=[0])
    assert np.array_equal(result.ignore, CHIPS[[2]]) and result.ignore_classes == [ANY_CLASS]


def test_a_box_just_across_the_border_answers_for_its_object():
    assert centres(labels([98], [0.5], occupied=[1], vacant=[0]).boxes) == [98]


def test_an_object_that_two_flagged_chips_show_promotes_no_false_alarm():
    assert centres(labels([93, 170], [0.9, 0.15], occupied=[0, 1]).boxes) == [93]


def test_a_survey_of_a_large_archive_keeps_the_flagged_images():
    image = ArrayImage(np.zeros((100, 400, 3), np.uint8))
    samples = [Sample(str(i), image, vacant=CHIPS[: int(i % 50 == 0)]) for i in range(500)]
    assert sum(len(sample.vacant) for sample in survey(samples, 0.5)) == 10
