import pytest
from label_files import lay_out, objects, said

from skyshift.data.reading import read_dataset
from skyshift.errors import SkyshiftError


def test_headers_flags_and_patches(tmp_path):
    files = {
        "images/P1.png": None,
        "labelTxt/P1.txt": "imagesource:GoogleEarth\r\ngsd:0.25\r\n"
        "20 0 30 10 20 20 10 10 small-vehicle 0\r\n90 0 101 0 101 9 90 9 ship\r\n",
        "images/P2__1__0___924.png": None,
        "labelTxt/P2__1__0___924.txt": "1 1 5 1 5 5 1 5 ship 2\n1 1 9 1 9 9 1 9 ship 0\n1 1\n",
        "images/P3.png": None,
        "labelTxt/P3.txt": "imagesource:GF\ngsd:null\n",
    }
    data = read_dataset(lay_out(tmp_path, files))
    scene, patch, empty = data.samples
    assert [found[1:] for found in objects(data)] == [
        ("small-vehicle", 10, 0, 30, 20),
        ("ship", 90, 0, 100, 9),
        ("ship", 1, 1, 9, 9),
    ]
    assert scene.corners[0].tolist() == [[20, 0], [30, 10], [20, 20], [10, 10]]
    assert (data.format, scene.gsd_m, empty.gsd_m, patch.sequence) == ("dota", 0.25, None, "P2")
    assert patch.ignore.tolist() == [[1, 1, 5, 5]]
    assert "1 incomplete row" in said(data)


def test_two_versions_of_the_labels_need_a_choice(tmp_path):
    row = "1 1 5 1 5 5 1 5 ship 0\n"
    files = {"images/P.png": None, "labelTxt-v1.0/P.txt": row, "labelTxt-v1.5/P.txt": row * 2}
    with pytest.raises(SkyshiftError, match="could each label"):
        read_dataset(lay_out(tmp_path, files))
    assert len(objects(read_dataset(tmp_path / "labelTxt-v1.5", images=tmp_path / "images"))) == 2
