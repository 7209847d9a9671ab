import numpy as np
import pytest
from label_files import FORMATS, lay_out, needs_real_files

import skyshift
from skyshift.boxes import envelope
from skyshift.data.dataset import Dataset, Sample
from skyshift.data.imagery.memory import ArrayImage
from skyshift.data.reading import read_dataset, write_dataset
from skyshift.errors import SkyshiftError

CLASSES = ("small car", "<no>")


def random_data(oriented):
    random = np.random.default_rng(1)
    samples = []
    for index, count in enumerate([5, 0, 3, 4]):
        corners = random.uniform(15, 35, (count, 1, 2)) + random.uniform(-15, 15, (count, 4, 2))
        sample = Sample(
            f"flight{index}/frame.jpg",
            ArrayImage(random.integers(0, 255, (50 + index, 70, 3), np.uint8)),
            labelled=True,
            boxes=envelope(corners),
            classes=np.arange(count) % 2,
            corners=corners if oriented else None,
            ignore=np.array([[0.0, 0, 9, 9]]),
            ignore_classes=np.array([1]),
            altitude_m=60.5 + index,
            split="train" if index < 3 else "val",
        )
        samples.append(sample)
    return Dataset(samples, CLASSES)


@pytest.mark.parametrize("oriented", [False, True])
@pytest.mark.parametrize("format", ["coco", "yolo", "voc", "dota"])
def test_round_trip(tmp_path, format, oriented):
    original = random_data(oriented)
    write_dataset(original, "coco", tmp_path / "first")
    skyshift.convert(tmp_path / "first", to=format, out=tmp_path / "second")
    skyshift.convert(tmp_path / "second", to="coco", out=tmp_path / "third")
    assert read_dataset(tmp_path / "second").format == format
    again = read_dataset(tmp_path / "third", use=None)
    assert [name.replace("-", " ") for name in again.classes] == list(CLASSES)
    for before, after in zip(original.samples, again.samples, strict=True):
        np.testing.assert_allclose(after.boxes, before.boxes, atol=1e-3)
        np.testing.assert_array_equal(after.image.read(), before.image.read())
        assert after.classes.tolist() == before.classes.tolist()
        assert (after.split, after.altitude_m) == (before.split, before.altitude_m)
        assert after.ignore.tolist() == ([] if format == "yolo" else before.ignore.tolist())
        if oriented and len(before.boxes):
            np.testing.assert_allclose(after.corners, before.corners, atol=1e-3)
        else:
            assert after.corners is None


def test_upright_gives_plain_yolo_rows_and_losses_are_told(tmp_path, capsys):
    write_dataset(random_data(True), "coco", tmp_path / "in")
    skyshift.convert(tmp_path / "in", to="yolo", out=tmp_path / "out", upright=True, split="val")
    (path,) = (tmp_path / "out/labels").iterdir()
    assert np.loadtxt(path).shape == (4, 5)
    assert "left out 1 region" in capsys.readouterr().err


def test_only_our_own_files_are_ever_replaced(tmp_path):
    data, out = tmp_path / "in", tmp_path / "out"
    write_dataset(random_data(False), "coco", data)
    skyshift.convert(data, to="voc", out=out)
    with pytest.raises(SkyshiftError, match="--overwrite"):
        skyshift.convert(data, to="yolo", out=out)
    skyshift.convert(data, to="yolo", out=out, overwrite=True)
    assert not list(out.rglob("*.xml"))
    lay_out(out, {"train/mine.md": "notes"})
    with pytest.raises(SkyshiftError, match=r"train/mine\.md"):
        skyshift.convert(data, to="coco", out=out, overwrite=True)
    for inside in (data, tmp_path, data / "copy"):
        with pytest.raises(SkyshiftError, match="--out"):
            skyshift.convert(data, to="coco", out=inside, overwrite=True)


def test_a_failure_leaves_nothing_behind(tmp_path):
    write_dataset(random_data(False), "coco", tmp_path / "in")
    with pytest.raises(SkyshiftError, match="no georeference"):
        skyshift.convert(tmp_path / "in", to="geopackage", out=tmp_path / "out")
    assert [path.name for path in tmp_path.iterdir()] == ["in"]


@needs_real_files
def test_voc_on_a_real_raster_goes_to_a_map_and_back(tmp_path):
    before = skyshift.convert(FORMATS / "voc/deepforest", to="gpkg", out=tmp_path / "out")
    (after,) = read_dataset(tmp_path / "out", use=None).samples
    np.testing.assert_allclose(after.boxes, before.samples[0].boxes, atol=0.01)
