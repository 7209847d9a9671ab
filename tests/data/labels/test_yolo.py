import shutil

import numpy as np
import pytest
from label_files import FORMATS, lay_out, needs_real_files, objects, said
from PIL import Image

from skyshift.data.reading import read_dataset
from skyshift.errors import SkyshiftError

ROW = "1 0.2 0.2 0.2 0.2\n"
NAMES = "names: [bus, car]\n"
PAIR = {"images/train/x.jpg": None, "labels/train/x.txt": ROW}
BESIDE = {"obj/x.jpg": None, "obj/x.txt": ROW}


@pytest.mark.parametrize(
    "files",
    [
        PAIR | {"data.yaml": "path: .\ntrain: images/train\nnames:\n  0: bus\n  1: car\n"},
        PAIR | {"data.yaml": f"train: [images/train/x.jpg]\nnc: 2\nval:\n{NAMES}"},
        PAIR | {"data.yaml": f"train: t.txt\n{NAMES}", "t.txt": "data/images/train/x.jpg\r\n"},
        PAIR | {"set.yml": f"\ufeffpath: ../datasets/gone\r\ntrain: images\\train\r\n{NAMES}"},
        PAIR | {"data.yaml": f"train: /home/me/cars/images/train\nval: gone/val\n{NAMES}"},
        PAIR | {"data.yaml": NAMES},
        PAIR | {"labels/train/classes.txt": "bus\ncar\n"},
        {"train/images/x.jpg": None, "train/labels/x.txt": ROW}
        | {"data.yaml": f"train: ../train/images\n{NAMES}"},
        BESIDE | {"obj.names": "bus\ncar\n"},
        BESIDE
        | {"obj.data": "classes = 2\ntrain = data/train.txt\nnames = data/obj.names\n"}
        | {"obj.names": "bus\ncar\n", "train.txt": "data/obj/x.jpg\n"},
    ],
)
def test_every_layout_gives_the_same_box(tmp_path, files):
    data = read_dataset(lay_out(tmp_path, files))
    assert (data.format, data.classes, data.category_ids) == ("yolo", ("bus", "car"), (0, 1))
    assert [found[1:] for found in objects(data)] == [("car", 10, 5, 30, 15)]


def rows(tmp_path, text, description=NAMES, **options):
    files = {"images/x.jpg": None, "labels/x.txt": text, "data.yaml": description}
    return read_dataset(lay_out(tmp_path, files), **options)


def test_empty_and_missing_label_files(tmp_path):
    lay_out(tmp_path, {"images/y.jpg": None, "labels/y.txt": "", "images/z.jpg": None})
    data = rows(tmp_path, ROW)
    assert [(s.labelled, len(s.boxes)) for s in data.samples] == [(True, 1), (True, 0), (True, 0)]
    assert "1 image, taken as background: images/z.jpg" in said(data)
    partly = rows(tmp_path, ROW, partly_labelled=True)
    assert [sample.labelled for sample in partly.samples] == [True, True, False]
    shutil.rmtree(tmp_path / "labels")
    with pytest.raises(SkyshiftError, match="none of its 3 images has a label file"):
        read_dataset(tmp_path)


def test_a_corner_past_the_edge_is_clipped_and_counted(tmp_path):
    data = rows(tmp_path, "0 0.94 0.5 0.2 0.2\n")
    assert objects(data) == [("images/x.jpg", "bus", 84, 20, 100, 30)]
    assert "Clipped 1 box" in said(data)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("0 20 10 20 10", "looks like pixels"),
        ("2 0.2 0.2 0.2 0.2", "class 2 has no name"),
        ("car 0.2 0.2 0.2 0.2", "cannot read"),
        ("0 0,2 0,2 0,2 0,2", "cannot read"),
        ("0 0.2 0.2 0.2", "cannot read"),
        ("0.5 0.2 0.2 0.2 0.2", "cannot read"),
    ],
)
def test_bad_rows_are_refused_with_file_and_line(tmp_path, row, message):
    with pytest.raises(SkyshiftError, match=rf"x\.txt, line 2: .*{message}"):
        rows(tmp_path, ROW + row)


def test_repeats_confidences_polygons_and_oriented_boxes(tmp_path):
    assert len(objects(rows(tmp_path, ROW + ROW + "0 0.5 0.5 0.1 0.1 0.87\n"))) == 2
    diamond = "0 0.2 0.0 0.3 0.2 0.2 0.4 0.1 0.2\n"
    (sample,) = rows(tmp_path, diamond).samples
    np.testing.assert_allclose(sample.corners, [[[20, 0], [30, 10], [20, 20], [10, 10]]])
    (sample,) = rows(tmp_path, diamond + "0 0.1 0.1 0.4 0.1 0.4 0.5\n").samples
    assert sample.corners is None
    np.testing.assert_allclose(sample.boxes, [[10, 0, 30, 20], [10, 5, 40, 25]])


def test_fractions_are_of_the_upright_image(tmp_path):
    lay_out(tmp_path, {"x.txt": ROW, "classes.txt": "bus\ncar"})
    exif = Image.Exif()
    exif[274] = 6
    Image.new("RGB", (50, 100)).save(tmp_path / "x.jpg", exif=exif)
    assert objects(read_dataset(tmp_path)) == [("x.jpg", "car", 10, 5, 30, 15)]


def test_names_stay_text_and_no_code_runs(tmp_path):
    mark = tmp_path / "ran"
    description = (
        f"names: [no, 007]\ndownload: open('{mark}', 'w')\n"
        f"x: !!python/object/apply:os.mkdir ['{mark}']\n"
    )
    assert rows(tmp_path, ROW, description).classes == ("no", "007")
    assert not mark.exists()
    assert rows(tmp_path, ROW, "nc: 2").classes == ("class_0", "class_1")


@pytest.mark.parametrize(
    ("description", "message"),
    [
        (f"nc: 3\n{NAMES}", "`nc` is 3 but `names` has 2"),
        ("names: {1: a, 2: b}", "number the `names` from 0"),
        ("names: [a, b\ntrain: x", "malformed YAML"),
        (f"train: gone\n{NAMES}", "no images for `train: gone`"),
        (f"{NAMES}names: [car, bus]", "`names` twice"),
    ],
)
def test_bad_descriptions_are_refused(tmp_path, description, message):
    with pytest.raises(SkyshiftError, match=message):
        rows(tmp_path, ROW, description)


def test_an_image_listed_in_two_splits_is_reported_and_read_once(tmp_path):
    data = rows(tmp_path, ROW, f"train: images\nval: images\n{NAMES}", use=None)
    assert len(data) == 1
    assert "in two splits" in said(data)


@needs_real_files
@pytest.mark.parametrize("name", sorted(path.name for path in FORMATS.glob("yolo/yolo*")))
def test_real_files(name):
    data = read_dataset(FORMATS / "yolo" / name)
    (sample,) = data.samples
    assert (sample.image.size, sample.classes.tolist()) == ((15, 10), [2, 4])
    if "oriented" in name:
        assert sample.corners[1, 3, 1] == pytest.approx(-0.09808)
    elif "segmentation" not in name:
        np.testing.assert_allclose(sample.boxes, [[0, 2, 4, 4], [3, 3, 5, 6]], atol=1e-4)
