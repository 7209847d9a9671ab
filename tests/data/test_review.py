import json
import zipfile
from dataclasses import replace

import numpy as np
import pyogrio
import pytest
from flights import ground, view, write_video
from label_files import coco, lay_out, objects
from maps import ordered, scene, write_raster

from skyshift.data.dataset import Dataset
from skyshift.data.overlap import apart_from
from skyshift.data.reading import check_images, read_dataset, read_unlabelled
from skyshift.data.review import on_target, write_for_review
from skyshift.data.windows import as_windows
from skyshift.errors import SkyshiftError

BOX = [10.0, 12, 30, 22]


def review(samples, out):
    guess = {"labelled": True, "boxes": np.array([BOX]), "classes": np.array([1])}
    write_for_review(Dataset([replace(s, **guess) for s in samples], ("bus", "car")), out)


def through_cvat(out, export, with_images=False):
    """CVAT's export keeps only names, sizes and shapes, and numbers the images afresh."""
    with zipfile.ZipFile(out / "cvat.zip") as given, zipfile.ZipFile(export, "w") as saved:
        document = json.loads(given.read("annotations/instances_default.json"))
        assert document["info"]["model_labelled"]
        kept = ("id", "file_name", "width", "height")
        images = [{key: record[key] for key in kept} for record in document["images"]]
        saved.writestr(
            "annotations/instances_default.json",
            json.dumps(document | {"images": images, "info": {"description": ""}}),
        )
        for name in (f"images/default/{record['file_name']}" for record in images):
            content = given.read(name)
            if with_images:
                saved.writestr(name, content)
    return export


def taken_back(path, target):
    labels = on_target(read_dataset(path, partly_labelled=True), target)
    check_images(labels)
    return labels


@pytest.mark.parametrize("form", ["archive", "archive with images", "unzipped", "uncorrected"])
def test_corrections_land_on_the_targets_own_images(tmp_path, form):
    files = {"a/0_1.jpg": None, "b/0_1.jpg": None, "b/2.png": None}
    lay_out(tmp_path / "target", files | {"altitudes.csv": "image,altitude_m\nb/0_1.jpg,120\n"})
    review(read_unlabelled(tmp_path / "target").samples[1:2], tmp_path / "out")
    (tmp_path / "downloads").mkdir()
    path = through_cvat(tmp_path / "out", tmp_path / "downloads/task.zip", form != "archive")
    if form == "unzipped":
        zipfile.ZipFile(path).extractall(path := tmp_path / "unzipped")
    target = read_unlabelled((tmp_path / "target").rename(tmp_path / "moved"), gsd_m=0.2)
    labels = taken_back(tmp_path / "out" if form == "uncorrected" else path, target)
    [sample] = labels.samples
    assert objects(labels) == [(sample.name, "car", *BOX)]
    assert (sample.altitude_m, sample.gsd_m) == (120, 0.2)
    assert labels.model_labelled == (form == "uncorrected")
    assert [s.name for s in apart_from(target.samples, [sample])] == ["a/0_1.jpg", "b/2.png"]


def test_a_namesake_from_another_flight_is_not_taken(tmp_path):
    lay_out(tmp_path, {"one/DJI_0001.jpg": None, "two/DJI_0001.jpg": None})
    review(read_unlabelled(tmp_path / "one").samples, tmp_path / "out")
    labels = taken_back(tmp_path / "out", read_unlabelled(tmp_path / "two"))
    assert labels.samples[0].image.path.is_relative_to(tmp_path / "out")
    (tmp_path / "downloads").mkdir()
    export = through_cvat(tmp_path / "out", tmp_path / "downloads/task.zip")
    with pytest.raises(SkyshiftError, match="suggested from other imagery"):
        taken_back(export, read_unlabelled(tmp_path / "two"))


def test_a_labelled_frame_leaves_the_rest_of_its_video_unlabelled(tmp_path):
    world = ground(600, 300)
    write_video(tmp_path / "clip.mp4", [view(world, (150 + 40 * i, 150)) for i in range(5)])
    target = read_unlabelled(tmp_path / "clip.mp4")
    review(target.samples[2:3], tmp_path / "out")
    labels = taken_back(through_cvat(tmp_path / "out", tmp_path / "task.zip"), target)
    assert labels.samples[0].image == target.samples[2].image
    assert len(apart_from(target.samples, labels.samples)) == len(target) - 1


@pytest.mark.parametrize("georeferenced", [True, False])
def test_windows_of_a_raster_come_back_in_place(tmp_path, georeferenced):
    nowhere = {} if georeferenced else {"crs": None, "transform": None}
    write_raster(tmp_path / "site/ortho.tif", scene(3000, 1000, [(1010, 12, 1030, 22)]), **nowhere)
    target = read_unlabelled(tmp_path / "site")
    windows = as_windows(target.samples[0])
    review(windows[1:2], tmp_path / "out")
    if georeferenced:
        path = tmp_path / "out/labels.gpkg"
        assert pyogrio.raw.read(path, layer="labels", columns=["origin"])[3][0] == "model-labelled"
    else:
        path = through_cvat(tmp_path / "out", tmp_path / "task.zip")
    [sample] = taken_back(path, target).samples
    assert ordered(sample.boxes) == [BOX]
    assert (sample.image.read((10, 12, 30, 22)) == 230).all()
    assert [s.name for s in apart_from(windows, [sample])] == ["ortho.tif@0,0", "ortho.tif@2000,0"]


def test_a_rectangle_that_was_rotated_in_cvat_is_turned(tmp_path):
    turned = (1, 1, [30, 20, 40, 10], {"segmentation": [], "attributes": {"rotation": 90.0}})
    lay_out(tmp_path, {"a.jpg": None, "labels.json": coco({1: "a.jpg"}, [turned])})
    assert objects(read_dataset(tmp_path)) == [("a.jpg", "car", 45, 5, 55, 45)]


def test_other_archives_are_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "other.zip", "w") as archive:
        archive.writestr("annotations/instances_train.json", json.dumps(coco({1: "a.jpg"}, [])))
        archive.writestr("images/a.jpg", "")
    with pytest.raises(SkyshiftError, match="Unzip it"):
        read_dataset(tmp_path / "other.zip")
    (tmp_path / "cut.zip").write_bytes((tmp_path / "other.zip").read_bytes()[:90])
    with pytest.raises(SkyshiftError, match="Download it again"):
        read_dataset(tmp_path / "cut.zip")
