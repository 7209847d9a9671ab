import json
import shutil

import numpy as np
import pytest
from label_files import FORMATS, coco, lay_out, needs_real_files
from matplotlib.figure import Figure
from PIL import Image

import skyshift
from skyshift.cli import main
from skyshift.errors import SkyshiftError
from skyshift.inference.drawing import class_colour


@pytest.fixture
def data(tmp_path):
    boxes = [(1, 1, [10, 5, 20, 10])] * 2 + [(1, 2, [90, 5, 20, 4]), (2, 1, [0, 0, 3, 3])]
    train = coco({1: "a.png", 2: "gone.png", 3: "bad.png"}, boxes, {1: "car", 2: "[red]bus"})
    val = coco({1: "copy.png"}, [(1, 1, [0, 0, 40, 40], {"iscrowd": 1})])
    files = {"train/l.json": train, "val/l.json": val, "train/a.png": None, "train/bad.png": "?"}
    root = lay_out(tmp_path / "data", files)
    shutil.copy(root / "train/a.png", root / "val/copy.png")
    return root


def test_counts_and_findings(data, capsys):
    with pytest.raises(SystemExit, match="0"):
        main(["inspect", str(data), "--json", "--gsd", "0.5"])
    report = json.loads(capsys.readouterr().out)
    assert [report[key] for key in ("format", "images", "boxes", "ignored")] == ["coco", 4, 4, 1]
    assert report["classes"] == {"car": 3, "[red]bus": 1}
    assert report["splits"]["val"] == {"images": 1, "boxes": 0}
    assert report["ranges"]["object_m"] == {"min": 1.5, "median": 7.5, "max": 10}
    found = " ".join(report["findings"])
    for words in (
        "Clipped 1 box",
        "train/gone.png",
        "bad.png: cannot be read",
        "train/a.png (train) = val/copy.png (val)",
        "1 object labelled twice",
        "1 object under 6 px",
    ):
        assert words in found


def test_the_sheet_shows_boxes_where_they_are(data, tmp_path, capsys):
    arguments = ["inspect", str(data), "--sheet", str(tmp_path / "sheet.png")]
    with pytest.raises(SystemExit, match="0"):
        main(arguments)
    assert "[red]bus" in capsys.readouterr().out
    pixels = np.array(Image.open(tmp_path / "sheet.png"))[40:, :400]
    y, x = np.nonzero((pixels == class_colour(0)).all(2))
    assert (np.ptp(x), np.ptp(y)) == (80, 40)
    with pytest.raises(SystemExit, match="2"):
        main(arguments)
    with pytest.raises(SkyshiftError, match="would replace the input"):
        skyshift.inspect(data, sheet=data / "train/a.png", overwrite=True)


def test_a_plain_photo_has_every_key(data):
    report = skyshift.inspect(data / "train/a.png")
    assert (report["images"], report["boxes"], report["width"], report["height"]) == (1, 0, 100, 50)
    assert [report[key] for key in ("altitude_m", "gsd_m", "latitude", "longitude")] == [None] * 4


@needs_real_files
@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("dji_photo/DJI_0025.JPG", {"altitude_m": 40, "latitude": 46.8427739, "gsd_m": 0.0175}),
        ("dji_srt/p4p_sample.SRT", {"altitude_m": 45.6, "longitude": 8.209, "width": None}),
        ("exif/Landscape_6.jpg", {"width": 1800, "height": 1200}),
        ("raster/cogeo.tif", {"gsd_m": 0.473}),
        ("raster/RGBA.uint16.tif", {"valid": 0.489}),
        ("raster/rotated.tif", {"gsd_m": None, "latitude": None}),
        ("coco/deepforest", {"images": 2, "boxes": 6}),
        ("geovector/australia.shp", {"images": 1, "boxes": 1}),
    ],
)
def test_real_files(name, expected):
    report = skyshift.inspect(FORMATS / name)
    assert {key: report[key] for key in expected} == pytest.approx(expected, abs=1e-3)


def test_figures_plot_classes_locations_and_relative_sizes(tmp_path, monkeypatch):
    boxes = [(1, 2, [60, 5, 20, 10]), (1, 2, [60, 5, 20, 10]), (1, 1, [0, 25, 50, 25])]
    labels = coco({1: "a.jpg"}, boxes, {1: r"$\frac{$", 2: "ship"})
    lay_out(tmp_path / "data", {"a.jpg": None, "labels.json": labels})
    drawn, save = [], Figure.savefig
    monkeypatch.setattr(Figure, "savefig", lambda f, path: (drawn.append(f), save(f, path)))
    skyshift.inspect(tmp_path / "data", figures=tmp_path / "figures.png")
    classes, places, sizes = drawn[0].axes[:3]
    assert [bar.get_width() for bar in classes.patches] == [2, 1]
    assert classes.get_yticklabels()[0].get_text() == "ship"
    for axes, busiest in ((places, (0.7, 0.2)), (sizes, (0.2, 0.2))):
        cells = axes.collections[0]
        corners = cells.get_coordinates()[:-1, :-1].reshape(-1, 2)
        assert corners[cells.get_array().argmax()].tolist() == pytest.approx(busiest, abs=0.03)
    with pytest.raises(SkyshiftError, match="no labelled objects"):
        skyshift.inspect(tmp_path / "data/a.jpg", figures=tmp_path / "none.png")
