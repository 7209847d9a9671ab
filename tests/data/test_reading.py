import os
import warnings

import pytest
from label_files import lay_out, said

from skyshift.data import checking
from skyshift.data.reading import check_images, read_dataset, read_unlabelled
from skyshift.errors import SkyshiftError


def test_unlabelled_reading_ignores_label_files_however_broken(tmp_path):
    table = "image,altitude_m\nimages/x.jpg,60\n"
    lay_out(tmp_path, {"images/x.jpg": None, "images/._x.jpg": "", "altitudes.csv": table})
    assert read_dataset(tmp_path).format == "images"
    lay_out(tmp_path, {"annotations.json": "{", "labels/x.txt": "?", "data.yaml": "["})
    (sample,) = read_unlabelled(tmp_path, gsd_m=0.1).samples
    assert (sample.name, sample.labelled) == ("images/x.jpg", False)
    assert (sample.altitude_m, sample.gsd_m) == (60, 0.1)


def test_a_target_with_splits_can_leave_its_test_images_out(tmp_path):
    lay_out(tmp_path, {"train/x.jpg": None, "test/y.jpg": None})
    assert len(read_unlabelled(tmp_path)) == 2
    assert [s.name for s in read_unlabelled(tmp_path, use="train").samples] == ["train/x.jpg"]


def test_linked_folders_are_followed_without_looping(tmp_path):
    lay_out(tmp_path, {"store/x.jpg": None, "data/a/y.jpg": None})
    (tmp_path / "data/b").symlink_to(tmp_path / "store")
    (tmp_path / "data/a/up").symlink_to(tmp_path / "data")
    assert [s.name for s in read_unlabelled(tmp_path / "data").samples] == ["a/y.jpg", "b/x.jpg"]


@pytest.mark.parametrize(
    ("files", "options", "message"),
    [
        ({}, {}, "no such file or folder"),
        ({"notes.md": ""}, {}, "holds no images"),
        ({"x.jpg": None}, {"format": "kitti"}, "--format kitti is unknown"),
        ({"x.jpg": None, "x.txt": "(1,2),(3,4),1"}, {}, "fit no label format"),
        ({"x.jpg": None}, {"gsd_m": -1}, "--gsd"),
        ({"labels/x.txt": "0 0.5 0.5 0.1 0.1"}, {}, "holds no images.*--images"),
    ],
)
def test_mistakes(tmp_path, files, options, message):
    with pytest.raises(SkyshiftError, match=message):
        read_dataset(lay_out(tmp_path / "data", files), **options)


@pytest.mark.parametrize("suffix", [".jpg", ".png"])
@pytest.mark.parametrize("kept", [0, 0.8])
def test_a_damaged_image_is_found_even_where_few_are_decoded(tmp_path, monkeypatch, suffix, kept):
    monkeypatch.setattr(checking, "DECODED_IMAGES", 1)
    data = read_unlabelled(lay_out(tmp_path, {f"{n}{suffix}": (400, 300) for n in range(5)}))
    check_images(data)
    path = tmp_path / f"3{suffix}"
    os.truncate(path, int(kept * path.stat().st_size))
    with pytest.raises(SkyshiftError, match=f"3{suffix}"):
        check_images(data)


def test_files_that_might_be_labels_are_not_passed_over_in_silence(tmp_path):
    lay_out(tmp_path, {"x.jpg": None, "boxes.csv": "a,b\n1,2\n", "README.txt": "Hello"})
    assert "no labels in boxes.csv." in said(read_dataset(tmp_path))
    with pytest.raises(SkyshiftError, match="fits no label format"):
        read_dataset(tmp_path / "boxes.csv")


def test_a_labelling_tools_notes_do_not_make_yolo_data_coco(tmp_path):
    notes = {"categories": [{"id": 0, "name": "small car"}], "info": {}}
    files = {"images/x.jpg": None, "labels/x.txt": "0 0.5 0.5 0.1 0.1", "notes.json": notes}
    data = read_dataset(lay_out(tmp_path, files | {"classes.txt": "small\xa0car\0"}))
    assert (data.format, data.classes) == ("yolo", ("small car",))


def test_checking_images_in_threads_leaves_the_callers_warnings_on(tmp_path):
    data = read_unlabelled(lay_out(tmp_path, {f"{index}.png": None for index in range(20)}))
    filters = list(warnings.filters)
    for _ in range(30):
        check_images(data)
    assert warnings.filters == filters
