import csv
import re
from itertools import combinations

import numpy as np
import pytest
import shapely
from maps import (
    UTM,
    bright_patches,
    car_park,
    ordered,
    rectangle,
    scene,
    write_geojson,
    write_raster,
)
from PIL import Image
from rasterio import Affine

import skyshift
from skyshift.data.reading import read_dataset
from skyshift.errors import SkyshiftError

CARS = car_park(640, 400, step=110)


@pytest.fixture
def site(tmp_path):
    write_raster(tmp_path / "site/ortho.tif", scene(640, 640, CARS))
    write_geojson(tmp_path / "site/cars.geojson", [rectangle(*box) for box in CARS])
    return tmp_path / "site"


def chips_in(folder):
    return read_dataset(folder, use=None).samples


def test_a_grid_holds_each_object_once_with_true_presence_flags(site, tmp_path):
    counts = skyshift.chip(site, out=tmp_path / "out", size=64)
    assert sum(counts.chips.values()) == 100 and sum(counts.objects.values()) == len(CARS)
    assert counts.chips["train"] > 60 and all(counts.objects[s] for s in ("train", "val", "test"))
    for split in counts.chips:
        rows = csv.DictReader((tmp_path / f"out/{split}/presence.csv").read_text().splitlines())
        flags = {row["image"]: row["presence"] for row in rows}
        for chip in chips_in(tmp_path / "out" / split):
            seen = bright_patches(chip.image.read()).boxes
            assert ordered(seen) == ordered(np.concatenate([chip.boxes, chip.ignore]))
            assert flags.get(chip.name) == ("1" if len(chip.boxes) else None if len(seen) else "0")


def test_rotated_chips_at_another_resolution_keep_labels_on_their_objects(site, tmp_path):
    options = {"size": 48, "count": 60, "rotate": True, "resolution": 0.2, "squares": 16}
    skyshift.chip(site, out=tmp_path / "out", shares="1", **options)
    checked = 0
    for chip in chips_in(tmp_path / "out"):
        assert (chip.image.size, chip.gsd_m) == ((48, 48), 0.2) and chip.image.read().min() >= 69
        for box in chip.boxes[((chip.boxes > 0) & (chip.boxes < 48)).all(1)]:
            x1, y1, x2, y2 = np.rint(box).astype(int)
            light = chip.image.read()[y1:y2, x1:x2, 0] - 70.0
            centre = [np.average(grid, weights=light) + 0.5 for grid in np.mgrid[y1:y2, x1:x2]]
            assert centre[::-1] == pytest.approx(box[:2] + 8, abs=0.1)
            checked += 1
    assert checked > 5


@pytest.mark.parametrize("options", [{"overlap": 24}, {"rotate": True, "count": 250}])
def test_splits_share_no_ground_even_across_overlapping_rasters(tmp_path, options):
    shifts = {"first": 0, "second": 130}
    for name, shift in shifts.items():
        place = Affine(0.1, 0, 5e5 + shift / 10, 0, -0.1, 53e5)
        write_raster(tmp_path / f"in/{name}.tif", scene(400, 400), UTM, place)
    skyshift.chip(tmp_path / "in", out=tmp_path / "out", size=64, shares="1,1,1", **options)
    ground = {}
    for path in (tmp_path / "out").glob("*/images/*.png"):
        name, x, y, turn = re.fullmatch(r"\d+_(\w+)_x(\d+)_y(\d+)(?:_r(\d+))?", path.stem).groups()
        x, y = int(x) + shifts[name], int(y)
        square = shapely.box(x - 31, y - 31, x + 31, y + 31)
        ground.setdefault(path.parts[-3], []).append(
            shapely.affinity.rotate(square, int(turn or 0))
        )
    assert len(ground) == 3
    for a, b in combinations(map(shapely.union_all, ground.values()), 2):
        assert not a.intersects(b)


@pytest.mark.parametrize("seed", range(6))
def test_a_site_too_small_for_three_splits_still_gives_chips_to_train(site, tmp_path, seed):
    assert skyshift.chip(site, out=tmp_path / "out", size=256, seed=seed).chips.get("train")


def test_nodata_and_unlabelled_ground_give_no_chips(tmp_path):
    pixels = scene(512, 128, [(140, 20, 160, 30)])
    pixels[:, :128] = 0
    write_raster(tmp_path / "in/a.tif", pixels, nodata=0)
    write_geojson(tmp_path / "in/a.geojson", [rectangle(140, 20, 160, 30)])
    write_geojson(tmp_path / "in/area.geojson", [rectangle(0, 0, 384, 128)])
    counts = skyshift.chip(tmp_path / "in", out=tmp_path / "out", size=128, shares="1")
    assert (counts.chips, counts.objects) == ({"train": 2}, {"train": 1})
    flags = list(csv.DictReader((tmp_path / "out/train/presence.csv").read_text().splitlines()))
    assert flags and all((tmp_path / "out/train" / row["image"]).exists() for row in flags)


def test_existing_splits_are_kept_and_small_photos_padded(tmp_path):
    for split in ("train", "test"):
        (tmp_path / "in" / split).mkdir(parents=True)
        Image.fromarray(scene(100, 40)).save(tmp_path / "in" / split / f"{split}.png")
    counts = skyshift.chip(tmp_path / "in", out=tmp_path / "out", size=64)
    assert counts.chips == {"train": 2, "test": 2}
    pixels = np.array(Image.open(next((tmp_path / "out/test/images").glob("*_test_*"))))
    assert (pixels[:40] == 70).all() and not pixels[40:].any()


def test_the_same_seed_gives_the_same_chips(site, tmp_path):
    def run(**options):
        skyshift.chip(site, out=tmp_path / "out", size=32, count=20, rotate=True, **options)
        return {path: path.read_bytes() for path in (tmp_path / "out").rglob("*.*")}

    assert run() == run(overwrite=True) != run(overwrite=True, seed=1)
    with pytest.raises(SkyshiftError, match="already exists"):
        run()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"size": 0}, "--size"),
        ({"overlap": 512}, "--overlap"),
        ({"shares": "80/20"}, "--shares"),
        ({"coarsest": 0.05}, "coarser than 0.05 m"),
        ({"size": 1024, "rotate": True}, "too small"),
        ({"resolution": 0.015, "size": 16, "overlap": 15}, "over the limit"),
    ],
)
def test_refusals(site, tmp_path, options, message):
    with pytest.raises(SkyshiftError, match=message):
        skyshift.chip(site, out=tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()
