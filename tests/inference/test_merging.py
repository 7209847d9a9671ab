import numpy as np
import pytest

from skyshift.boxes import Detections, iou
from skyshift.inference.merging import suppress


def textbook(found, limit):
    overlap, kept = iou(found.boxes, found.boxes), []
    for i in np.argsort(-found.scores):
        if not any(overlap[i, k] > limit and found.classes[i] == found.classes[k] for k in kept):
            kept.append(i)
    return found[np.array(kept, int)]


@pytest.mark.parametrize("limit", [0, 0.3, 0.5, 0.8])
@pytest.mark.parametrize("count", [0, 1, 2, 300])
def test_equals_the_textbook_algorithm(count, limit):
    random = np.random.default_rng(count)
    corners = random.uniform(-20, 60, (count, 2))
    boxes = np.hstack([corners, corners + random.uniform(2, 90, (count, 2))])
    found = Detections(boxes, random.random(count), random.integers(0, 3, count))
    assert suppress(found, limit).boxes.tolist() == textbook(found, limit).boxes.tolist()


def test_there_is_no_cap():
    corners = np.mgrid[:60, :60].reshape(2, -1).T.repeat(2, 0) * 10.0
    found = Detections(np.hstack([corners, corners + 8]), np.ones(7200), np.zeros(7200, int))
    assert len(suppress(found)) == 3600
