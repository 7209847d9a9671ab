import numpy as np
from label_files import lay_out, objects

from skyshift.boxes import Detections
from skyshift.data.dataset import ANY_CLASS
from skyshift.data.labels.visdrone import mostly_covered
from skyshift.data.reading import read_dataset
from skyshift.evaluation.coco import score

ROWS = """0,0,10,20,0,0,0,0
10,0,10,20,0,0,0,0,
50,10,10,10,1,4,0,1
4,4,12,8,1,4,0,0
70,10,10,10,0,9,0,0
80,10,10,10,0,11,0,0
30,30,5,0,1,1,0,0
"""


def test_regions_excuse_what_lies_in_their_union(tmp_path):
    data = read_dataset(lay_out(tmp_path, {"images/x.jpg": None, "annotations/x.txt": ROWS}))
    assert objects(data) == [("images/x.jpg", "car", 50, 10, 60, 20)]
    assert data.samples[0].ignore_classes.tolist() == [ANY_CLASS, ANY_CLASS, 3, 8]
    boxes = np.array([[1.0, 12, 24, 19], [50, 10, 60, 20]])
    scores = score(data, [Detections(boxes, np.array([0.9, 0.5]), np.array([3, 3]))])
    assert (scores.ap, scores.precision) == (1, 1)


def test_yolo_rows_under_visdrones_names_are_yolo(tmp_path):
    files = {"images/x.jpg": None, "annotations/x.txt": "0 0.2 0.2 0.2 0.2\n"}
    assert read_dataset(lay_out(tmp_path, files)).format == "yolo"


def test_cover_agrees_with_counting_pixels():
    random = np.random.default_rng(0)
    corners = random.integers(0, 40, (206, 2))
    boxes = np.hstack([corners, corners + random.integers(1, 25, (206, 2))])
    mask = np.zeros((70, 70))
    for x1, y1, x2, y2 in boxes[:6]:
        mask[y1:y2, x1:x2] = 1
    expected = [mask[y1:y2, x1:x2].mean() >= 0.5 for x1, y1, x2, y2 in boxes[6:]]
    assert mostly_covered(boxes[6:], boxes[:6]).tolist() == expected
