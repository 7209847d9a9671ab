import pytest
from label_files import coco, lay_out, said

from skyshift.data.classes import match_classes, select_classes
from skyshift.data.dataset import ANY_CLASS
from skyshift.data.reading import read_dataset
from skyshift.errors import SkyshiftError


@pytest.fixture
def data(tmp_path):
    boxes = [(1, key, [10 * key, 0, 5, 5]) for key in (1, 2, 3)]
    crowd = (1, 2, [0, 9, 5, 5], {"iscrowd": 1})
    labels = coco({1: "x.jpg"}, [*boxes, crowd], {1: "Car", 2: "small van", 3: "bus", 4: "unused"})
    return read_dataset(lay_out(tmp_path, {"l.json": labels, "x.jpg": None}))


def test_classes_join_by_name(data):
    joined = match_classes(data, ("BUS", "ship", "small-van", "car"))
    assert joined.samples[0].classes.tolist() == [3, 2, 0]
    assert joined.samples[0].ignore_classes.tolist() == [2]
    assert joined.category_ids == (3, 6, 2, 1)
    with pytest.raises(SkyshiftError, match=r"small van.*--classes"):
        match_classes(data, ("car", "bus"))


@pytest.mark.parametrize(
    ("option", "names", "classes", "excused"),
    [
        ("bus, car", ("bus", "car"), [1, 0], []),
        ("car+small van=vehicle", ("vehicle",), [0, 0], [0]),
        ("small van=car", ("car",), [0, 0], [0]),
        ("bus=coach,*", ("coach", "Car", "small van", "unused"), [1, 2, 0], [2]),
        ("*=thing", ("thing",), [0, 0, 0], [0]),
        ("car,*=ignore", ("car",), [0], [ANY_CLASS] * 3),
        ("car=bus,bus=car", ("bus", "car"), [0, 1], []),
    ],
)
def test_select_rename_and_merge(data, option, names, classes, excused):
    chosen = select_classes(data, option)
    (sample,) = chosen.samples
    assert (chosen.classes, sample.classes.tolist()) == (names, classes)
    assert sample.ignore_classes.tolist() == excused
    assert (len(sample.boxes), len(sample.ignore)) == (len(classes), len(excused))


@pytest.mark.parametrize("option", ["cra", "car,buss", "", "car=", "car+bus", "car,car=x", "a=b=c"])
def test_mistakes_are_refused(data, option):
    with pytest.raises(SkyshiftError, match="--classes"):
        select_classes(data, option)


def test_a_merged_name_that_is_absent_is_noted(data):
    assert "names truk" in said(select_classes(data, "car+truk=vehicle"))
