import numpy as np
import pytest
from label_files import coco, lay_out, objects

from skyshift.boxes import Detections
from skyshift.data.reading import read_dataset, write_dataset
from skyshift.errors import SkyshiftError
from skyshift.evaluation.coco import score


def points(tmp_path, table, **options):
    files = {"points.csv": table, "images/x.jpg": None, "images/y.jpg": None}
    return read_dataset(lay_out(tmp_path, files), **options)


@pytest.mark.parametrize(
    "table",
    [
        "image,x,y,class\nx.jpg,20.5,25,car\n",
        "\ufeffCars\r\n\r\nLabel;File name;Y;X\r\ncar;x;25;20,5",
    ],
)
def test_points_become_squares(tmp_path, table):
    data = points(tmp_path, table, point_size=10)
    assert objects(data) == [("images/x.jpg", "car", 15.5, 20, 25.5, 30)]
    assert data.samples[1].labelled


def test_the_default_square_is_agendas_on_the_ground(tmp_path):
    assert points(tmp_path, "image,x,y\nx.jpg,50,25\n").point_size == 42.36
    assert points(tmp_path, "image,x,y\nx.jpg,50,25\n", gsd_m=0.25).point_size == 21.18


@pytest.mark.parametrize(("row", "message"), [("0.5,0.5", "fractions"), ("404232,32", "outside")])
def test_other_units_are_refused(tmp_path, row, message):
    with pytest.raises(SkyshiftError, match=message):
        points(tmp_path, f"image,x,y\nx.jpg,{row}\n")


def test_tight_boxes_and_cut_squares_both_score(tmp_path):
    data = points(tmp_path, "image,x,y\nx.jpg,50,25\nx.jpg,3,25\n")
    for boxes in (np.array([[32, 17.5, 68, 32.5], [0, 18, 6, 32]]), data.samples[0].boxes):
        found = [Detections(boxes, np.ones(2), np.zeros(2, int)), Detections()]
        assert score(data, found).ap == 1


def test_boxes_become_squares_on_request_and_stay_points_when_written(tmp_path):
    files = {"l.json": coco({1: "x.jpg"}, [(1, 1, [10, 20, 30, 4])]), "x.jpg": None}
    data = read_dataset(lay_out(tmp_path / "in", files), point_size=10)
    assert objects(data) == [("x.jpg", "car", 20, 17, 30, 27)]
    write_dataset(data, "coco", tmp_path / "out")
    assert read_dataset(tmp_path / "out").point_size == 10
