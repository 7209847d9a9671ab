import json
import math

import pytest
from label_files import FORMATS, coco, lay_out, needs_real_files, objects, said

from skyshift.data import text
from skyshift.data.reading import check_images, read_dataset, write_dataset
from skyshift.errors import SkyshiftError

BOX = [10, 5, 20, 10]


@pytest.mark.parametrize("categories", [{0: "a", 1: "b"}, {7: "a", 8: "b"}, {9: "a", 2: "b"}])
@pytest.mark.parametrize("ids", [(0, 1), ("north", "south"), (40, 3)])
def test_any_ids_are_read_and_given_back(tmp_path, categories, ids):
    first, second = categories
    labels = coco(
        dict(zip(ids, ["x.jpg", "y.jpg"], strict=True)),
        [(ids[0], second, BOX), (ids[1], first, BOX)],
        categories,
    )
    data = read_dataset(lay_out(tmp_path / "in", {"l.json": labels, "x.jpg": None, "y.jpg": None}))
    assert objects(data) == [("x.jpg", "b", 10, 5, 30, 15), ("y.jpg", "a", 10, 5, 30, 15)]
    write_dataset(data, "coco", tmp_path / "out")
    written = json.loads((tmp_path / "out/annotations.json").read_text())
    assert written["categories"] == labels["categories"]
    assert [(a["image_id"], a["category_id"]) for a in written["annotations"]] == [
        (ids[0], second),
        (ids[1], first),
    ]


def test_crowds_masks_and_image_facts(tmp_path):
    labels = coco(
        {1: "x.jpg"},
        [
            (1, 1, BOX, {"iscrowd": 1, "segmentation": {"counts": [0, 5], "size": [50, 100]}}),
            ("1", 1.0, ["1", "2", "3", "4"], {"area": 7}),
            (1, 1, [], {"segmentation": [[1, 1, 9, 1, 5, 8]]}),
            (2, 1, BOX),
        ],
    )
    labels["images"][0] |= {"altitude": 60, "sequence": "pass"}
    data = read_dataset(lay_out(tmp_path, {"l.json": labels, "images/x.jpg": None}))
    (sample,) = data.samples
    assert sample.boxes.tolist() == [[1, 2, 4, 6], [1, 1, 9, 8]]
    assert sample.ignore.tolist() == [[10, 5, 30, 15]]
    assert (sample.areas[0], sample.altitude_m, sample.sequence) == (7, 60, "pass")
    assert "Skipped 1 annotation" in said(data)


def test_a_label_file_finds_the_folder_of_its_name_and_refuses_to_guess(tmp_path):
    labels = coco({1: "images/x.jpg"}, [(1, 1, BOX)])
    halves = {"target/images/x.jpg": None, "test/images/x.jpg": None}
    lay_out(tmp_path, {"target_labels.json": labels, "l.json": labels, **halves})
    (sample,) = read_dataset(tmp_path / "target_labels.json").samples
    assert (sample.name, sample.image.path) == ("images/x.jpg", tmp_path / "target/images/x.jpg")
    with pytest.raises(SkyshiftError, match="--images"):
        read_dataset(tmp_path / "l.json")
    chosen = read_dataset(tmp_path / "l.json", images=tmp_path / "test")
    assert chosen.samples[0].image.path == tmp_path / "test/images/x.jpg"


def test_missing_images_are_not_borrowed_from_a_neighbour(tmp_path):
    labels = coco({1: "images/x.jpg"}, [(1, 1, BOX)])
    lay_out(tmp_path, {"here/annotations.json": labels, "there/images/x.jpg": None})
    with pytest.raises(SkyshiftError, match=r"here/images/x\.jpg"):
        check_images(read_dataset(tmp_path / "here"))


def test_paths_of_another_machine(tmp_path):
    labels = coco({1: "C:\\Users\\me\\x.jpg"}, [(1, 1, BOX)])
    data = read_dataset(lay_out(tmp_path, {"l.json": labels, "images/x.jpg": None}))
    assert data.samples[0].name == "images/x.jpg"


def test_the_standard_layout_keeps_its_splits_apart(tmp_path):
    files = {"annotations/captions_val2017.json": {"images": []}}
    for split, x in (("train", 1), ("val", 2)):
        labels = coco({1: "x.jpg"}, [(1, 1, [x, 0, 5, 5])])
        files |= {f"annotations/instances_{split}2017.json": labels, f"{split}2017/x.jpg": None}
    files |= {"annotations/test2017.json": coco({1: "x.jpg"}, []), "test2017/x.jpg": None}
    lay_out(tmp_path, files)
    assert objects(read_dataset(tmp_path)) == [("train2017/x.jpg", "car", 1, 0, 6, 5)]
    assert objects(read_dataset(tmp_path, use="test")) == [("val2017/x.jpg", "car", 2, 0, 7, 5)]
    alone = read_dataset(tmp_path / "annotations/instances_val2017.json")
    assert alone.samples[0].image.path == tmp_path / "val2017/x.jpg"
    assert "Training on the val split" in said(alone)


def test_roboflows_parent_category_is_no_class(tmp_path):
    labels = coco({0: "x.jpg"}, [(0, 1, BOX)])
    labels["categories"] = [
        {"id": 0, "name": "cars", "supercategory": "none"},
        {"id": 1, "name": "car", "supercategory": "cars"},
    ]
    data = read_dataset(lay_out(tmp_path, {"_annotations.coco.json": labels, "x.jpg": None}))
    assert (data.classes, data.category_ids) == (("car",), (1,))


def test_linz_squares_are_point_labels_and_no_annotations_means_unlabelled(tmp_path):
    name = "annotations_coco_FakeBBoxes:42.36px_ForIoU:0.500.json"
    files = {f"train/{name}": coco({0: "x.jpg"}, [(0, 1, [9, 2, 42.36, 42.36])])}
    files |= {f"test/{name}": coco({0: "x.jpg"}, [])}
    lay_out(tmp_path, files | {"train/images/x.jpg": None, "test/images/x.jpg": None})
    data = read_dataset(tmp_path, use=None)
    assert data.point_size == 42.36
    assert {s.split: s.labelled for s in data.samples} == {"train": True, "test": False}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"images": [\n{"id": 1,', r"annotations\.json, line 2.*malformed JSON"),
        ("", "malformed JSON"),
        ('{"a":' * 100_000, "malformed JSON"),
        ({"images": 3}, "not COCO labels"),
        (coco({1: "x.jpg"}, [(1, 5, BOX)]), "category_id 5"),
        (coco({1: "x.jpg"}, [(1, 1, [1, 2, 3])]), "annotation 1 needs"),
        (coco({1: "x.jpg"}, [(1, 1, [1, 2, math.nan, 3])]), "not a number"),
        (coco({1: "x.jpg", "1": "y.jpg"}, [(1, 1, BOX)]), "shares the id"),
        (coco({1: "x.jpg"}, [(2, 1, BOX)]), "no annotation's image_id"),
        (coco({1: "x.jpg"}, [(1, 1, [0.1, 0.2, 0.3, 0.1])]), "fractions"),
        ({"images": [{"id": 1, "file_name": "x.jpg"}], "annotations": 3}, "must be a list"),
    ],
    ids=range(11),
)
def test_bad_files_are_refused(tmp_path, content, message):
    with pytest.raises(SkyshiftError, match=message):
        read_dataset(lay_out(tmp_path, {"annotations.json": content, "x.jpg": None}))


def test_two_files_for_the_same_images_are_refused(tmp_path):
    labels = coco({1: "x.jpg"}, [(1, 1, BOX)])
    with pytest.raises(SkyshiftError, match=r"both new\.json and old\.json"):
        read_dataset(lay_out(tmp_path, {"old.json": labels, "new.json": labels, "x.jpg": None}))


def test_a_file_past_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "annotations.json").open("wb") as file:
        file.truncate(text.MAX_LABEL_BYTES + 1)
    with pytest.raises(SkyshiftError, match="over the limit of 2,048 MB"):
        read_dataset(tmp_path)


@needs_real_files
def test_real_files():
    train = read_dataset(FORMATS / "coco/datumaro")
    assert train.category_ids == (1, 2, 4)
    assert objects(train) == [("images/train/a.jpg", "b", 2, 2, 5, 3)]
    (val,) = read_dataset(FORMATS / "coco/datumaro", use="test").samples
    assert (len(val.boxes), len(val.ignore)) == (1, 1)
    forest = read_dataset(FORMATS / "coco/deepforest")
    assert (len(forest), len(objects(forest)), forest.category_ids) == (2, 6, (2,))
    with pytest.raises(SkyshiftError, match=r"5dded5bc0140b80006d2e565_23\.tif"):
        check_images(forest)


def test_one_file_for_images_in_split_folders(tmp_path):
    labels = coco({1: "train/x.jpg", 2: "val/y.jpg"}, [(1, 1, BOX), (2, 1, BOX)])
    lay_out(tmp_path, {"l.json": labels, "train/x.jpg": None, "val/y.jpg": None})
    assert [s.name for s in read_dataset(tmp_path).samples] == ["train/x.jpg"]
    assert [s.name for s in read_dataset(tmp_path, split="val").samples] == ["val/y.jpg"]
