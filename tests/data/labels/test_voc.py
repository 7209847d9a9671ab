import math

import numpy as np
import pytest
from label_files import FORMATS, lay_out, needs_real_files, objects

from skyshift.data.reading import check_images, read_dataset
from skyshift.errors import SkyshiftError


def thing(name, *box, extra=""):
    edges = zip(("xmin", "ymin", "xmax", "ymax"), box, strict=True)
    numbers = "".join(f"<{tag}>{value}</{tag}>" for tag, value in edges)
    return f"<object>{extra}<name>{name}</name><bndbox>{numbers}</bndbox></object>"


def voc(tmp_path, body, start="", **options):
    text = f"{start}<annotation><filename>stale.jpg</filename>{body}</annotation>"
    return read_dataset(
        lay_out(tmp_path, {"Annotations/x.xml": text, "JPEGImages/x.jpg": None}), **options
    )


@pytest.mark.parametrize(
    ("box", "origin", "expected"),
    [
        ((1, 2, 10, 20.5), None, [0, 1, 10, 20.5]),
        ((0, 2, 10, 20), None, [0, 2, 10, 20]),
        ((1, 2, 10, 20), 0, [1, 2, 10, 20]),
    ],
)
def test_origin(tmp_path, box, origin, expected):
    assert voc(tmp_path, thing("a", *box), voc_origin=origin).samples[0].boxes.tolist() == [
        expected
    ]


def test_parts_are_no_objects_and_difficult_ones_are_ignored(tmp_path):
    head = thing("head", 2, 2, 3, 3).replace("object>", "part>")
    body = "<size><width>0</width><height>0</height></size>" + thing("Car", 1, 1, 9, 9, extra=head)
    data = voc(tmp_path, body + thing("car", 11, 1, 19, 9, extra="<difficult>1</difficult>"))
    assert objects(data) == [("JPEGImages/x.jpg", "Car", 0, 0, 9, 9)]
    assert data.samples[0].ignore.tolist() == [[10, 0, 19, 9]]


def test_rotated_boxes(tmp_path):
    box = f"<cx>50</cx><cy>25</cy><w>20</w><h>10</h><angle>{math.pi / 2}</angle>"
    data = voc(tmp_path, f"<object><name>a</name><robndbox>{box}</robndbox></object>")
    np.testing.assert_allclose(data.samples[0].corners, [[[55, 15], [55, 35], [45, 35], [45, 15]]])


def test_image_sets_are_splits(tmp_path):
    other = f"<annotation>{thing('a', 1, 1, 5, 5)}</annotation>"
    lists = {"ImageSets/Main/trainval.txt": "x\n", "ImageSets/Main/test.txt": "y\n"}
    lay_out(tmp_path, {"Annotations/y.xml": other, "JPEGImages/y.jpg": None, **lists})
    assert [s.name for s in voc(tmp_path, thing("a", 1, 1, 9, 9)).samples] == ["JPEGImages/x.jpg"]
    assert [s.name for s in read_dataset(tmp_path, use="test").samples] == ["JPEGImages/y.jpg"]


@pytest.mark.parametrize("entity", ['"car"', 'SYSTEM "classes.txt"'])
def test_entities_are_never_expanded(tmp_path, entity):
    with pytest.raises(SkyshiftError, match=r"x\.xml.*DOCTYPE"):
        voc(tmp_path, thing("&e;", 1, 1, 5, 5), f"<!DOCTYPE a [<!ENTITY e {entity}>]>")


@pytest.mark.parametrize(
    ("body", "message"), [("<object>", "unreadable XML"), (thing("a", 1, "", 5, 5), "object 1")]
)
def test_bad_files_are_refused(tmp_path, body, message):
    with pytest.raises(SkyshiftError, match=message):
        voc(tmp_path, body)


def test_labels_made_on_another_size_are_refused(tmp_path):
    data = voc(tmp_path, "<size><width>200</width><height>100</height></size>")
    with pytest.raises(SkyshiftError, match="200 x 100"):
        check_images(data)


@needs_real_files
def test_real_files():
    data = read_dataset(FORMATS / "voc/datumaro", use=None)
    assert (len(data), [found[1] for found in objects(data)]) == (2, ["cat", "person"])
    trees = objects(read_dataset(FORMATS / "voc/deepforest"))
    assert (len(trees), trees[0][2:]) == (61, (202, 66, 227, 90))
