import csv
import json
import shutil
import sqlite3
import subprocess
from contextlib import closing

import numpy as np
import pyogrio.raw
import pytest
import shapely
from flights import ColourPredictor, ground, with_vehicles, write_photo, write_video
from maps import (
    REAL,
    UTM,
    bright_model,
    car_park,
    lonlat,
    needs_real_files,
    ordered,
    polygon,
    scene,
    write_geojson,
    write_raster,
)
from PIL import Image
from pycocotools.coco import COCO
from pyproj import Geod
from rasterio import Affine

import skyshift
from skyshift.boxes import Detections
from skyshift.cli import main
from skyshift.errors import SkyshiftError
from skyshift.inference.model import Model

CAR = (40, 30, 80, 50)
PARK = car_park(640, 640)


def read_json(path):
    return json.loads(path.read_text())


def read_csv(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def write_image(path, boxes=(CAR,)):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(scene(120, 90, boxes)).save(path)
    return path


@pytest.fixture
def labelled(tmp_path):
    boxes = {"z": CAR, "a": (5, 5, 25, 15)}
    for name, box in boxes.items():
        write_image(tmp_path / f"data/images/{name}.png", [box])
    document = {
        "info": {},
        "images": [
            {"id": 70 + i, "file_name": f"images/{name}.png", "width": 120, "height": 90}
            for i, name in enumerate(boxes)
        ],
        "annotations": [
            {"id": i + 1, "image_id": 70 + i, "category_id": 9, "bbox": [x, y, r - x, b - y]}
            for i, (x, y, r, b) in enumerate(boxes.values())
        ],
        "categories": [{"id": 9, "name": "Car"}],
    }
    (tmp_path / "data/annotations.json").write_text(json.dumps(document))
    return tmp_path / "data"


@pytest.fixture
def ortho(tmp_path):
    return write_raster(tmp_path / "ortho.tif", scene(640, 640, PARK))


@pytest.fixture
def archive(tmp_path):
    for name in ("a.png", "c/d.png", "e.png"):
        write_image(tmp_path / "archive" / name)
    (tmp_path / "archive/b.png").write_bytes(b"not a picture")
    return tmp_path / "archive"


def test_a_data_set_gets_its_own_ids_back(labelled, tmp_path):
    out = tmp_path / "found.json"
    skyshift.detect(bright_model(category_ids=(3,)), labelled, out=out)
    results = COCO(labelled / "annotations.json").loadRes(str(out))
    rows = [(r["image_id"], r["category_id"], r["bbox"]) for r in results.anns.values()]
    assert rows == [(70, 9, [40, 30, 40, 20]), (71, 9, [5, 5, 20, 10])]


def test_results_for_the_images_alone_score_rightly(labelled, tmp_path):
    out = tmp_path / "found.json"
    skyshift.detect(bright_model(category_ids=(3,)), labelled / "images", out=out)
    first = read_json(out)[0]
    assert (first["file_name"], first["category_id"], first["category_name"]) == ("a.png", 3, "car")
    assert skyshift.evaluate(out, labelled).ap == pytest.approx(1)


def test_a_table_keeps_names_as_text_and_unknowns_empty(tmp_path):
    image = write_image(tmp_path / "=1+1.png")
    skyshift.detect(bright_model(classes=("@car",)), image, out=tmp_path / "a.csv", gsd_m=0.1)
    (row,) = read_csv(tmp_path / "a.csv")
    assert (row["image"], row["class"], row["x2"]) == ("'=1+1.png", "'@car", "80.0")
    assert (row["width_m"], row["height_m"], row["latitude"]) == ("4.0", "2.0", "")


def test_pictures(labelled, tmp_path):
    skyshift.detect(bright_model(), labelled / "images/z.png", out=tmp_path / "one.png")
    assert np.array(Image.open(tmp_path / "one.png"))[40, 40].tolist() == [255, 221, 0]
    out = tmp_path / "pictures"
    out.mkdir()
    (out / "mine.txt").write_text("keep")
    skyshift.detect(bright_model(), labelled / "images", out=out, overwrite=True)
    assert sorted(path.name for path in out.iterdir()) == ["a.png.jpg", "mine.txt", "z.png.jpg"]


@pytest.mark.parametrize(
    ("given", "out", "options", "message"),
    [
        ("data", "data/annotations.json", {}, "already exists"),
        ("data", "data/annotations.json", {"overwrite": True}, "holds labels"),
        ("data/images/a.png", "data/images/a.png", {"overwrite": True}, "replace the input"),
        ("data", "data/images", {"overwrite": True}, "lies in the input"),
        ("data", "found.jpg", {}, "name a folder"),
        ("data", "found.xlsx", {}, "must end in"),
        ("data", "found.gpkg", {}, "no georeference"),
        ("data", "found.csv", {"workers": 0}, "--workers"),
        ("data", "found.csv", {"aoi": "1,2,3"}, "west,south,east,north"),
        ("absent", "found.csv", {}, "no such file"),
    ],
)
def test_refusals_leave_everything_as_it_was(labelled, tmp_path, given, out, options, message):
    def state():
        return {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}

    before = state()
    with pytest.raises(SkyshiftError, match=message):
        skyshift.detect(bright_model(), tmp_path / given, out=tmp_path / out, **options)
    assert state() == before


def test_a_geopackage_is_in_the_rasters_crs(ortho, tmp_path):
    skyshift.detect(bright_model(), ortho, out=tmp_path / "a.gpkg")
    meta, _, shapes, columns = pyogrio.raw.read(tmp_path / "a.gpkg")
    fields = dict(zip(meta["fields"], columns, strict=True))
    x1, y1, x2, y2 = shapely.bounds(shapely.from_wkb(shapes)).T
    boxes = np.column_stack([x1 - 5e5, 53e5 - y2, x2 - 5e5, 53e5 - y1]) * 10
    assert meta["crs"] == UTM and ordered(boxes) == ordered(PARK)
    assert [set(fields[key]) for key in ("class", "score", "width_m", "height_m")] == [
        {"car"},
        {0.9},
        {2},
        {1},
    ]


@pytest.mark.parametrize(
    ("crs", "transform", "size_m"),
    [
        (UTM, Affine(0.08, 0.06, 500_000, 0.06, -0.08, 5_300_000), (4, 2)),
        ("EPSG:4326", Affine(1e-6, 0, 10, 0, -1e-6, 60), (2.23, 2.23)),
        ("EPSG:3857", Affine(0.2, 0, 1e6, 0, -0.2, 8_399_738), (4.01, 2)),
        ("EPSG:2263", Affine(0.5, 0, 990_000, 0, 0.5, 200_000), (6.1, 3.05)),
    ],
)
def test_geojson_is_wgs84_longitude_first_with_ground_metres(tmp_path, crs, transform, size_m):
    raster = write_raster(tmp_path / "a.tif", scene(120, 90, [CAR]), crs, transform)
    skyshift.detect(bright_model(), raster, out=tmp_path / "a.geojson")
    document = read_json(tmp_path / "a.geojson")
    (feature,) = document["features"]
    (ring,) = feature["geometry"]["coordinates"]
    assert "crs" not in document and ring[0] == ring[-1] and shapely.LinearRing(ring).is_ccw
    assert ring[0] == pytest.approx(lonlat(40, 30, crs, transform), abs=1e-9, rel=0)
    assert (feature["properties"]["width_m"], feature["properties"]["height_m"]) == size_m


@pytest.mark.skipif(not shutil.which("ogrinfo"), reason="needs GDAL's ogrinfo")
@pytest.mark.parametrize(("name", "code"), [("a.gpkg", 32632), ("a.geojson", 4326)])
def test_ogrinfo_reads_the_layer(ortho, tmp_path, name, code):
    skyshift.detect(bright_model(), ortho, out=tmp_path / name)
    shown = subprocess.run(
        ["ogrinfo", "-so", "-al", tmp_path / name], capture_output=True, text=True
    )
    assert not shown.stderr
    for line in (f"Feature Count: {len(PARK)}", f'ID["EPSG",{code}]', "width_m: Real"):
        assert line in shown.stdout


@pytest.mark.parametrize("name", ["a.gpkg", "a.geojson"])
def test_nothing_found_is_an_empty_layer(tmp_path, name):
    raster = write_raster(tmp_path / "a.tif", scene(50, 50) * 0, nodata=0)
    skyshift.detect(bright_model(), raster, out=tmp_path / name)
    assert pyogrio.read_info(tmp_path / name)["features"] == 0


def test_a_geopackage_that_is_open_elsewhere_is_not_replaced(ortho, tmp_path):
    skyshift.detect(bright_model(), ortho, out=tmp_path / "a.gpkg")
    with closing(sqlite3.connect(tmp_path / "a.gpkg")) as viewer:
        viewer.execute("PRAGMA journal_mode=WAL")
        viewer.execute("SELECT * FROM detections").fetchall()
        with pytest.raises(SkyshiftError, match="is open in a GIS"):
            skyshift.detect(bright_model(), ortho, out=tmp_path / "a.gpkg", overwrite=True)


def test_rasters_in_several_systems_share_a_wgs84_layer(tmp_path):
    for crs in (UTM, "EPSG:32633"):
        write_raster(tmp_path / f"in/{crs[-2:]}.tif", scene(120, 90, [CAR]), crs)
    skyshift.detect(bright_model(), tmp_path / "in", out=tmp_path / "a.gpkg")
    meta, _, shapes, _ = pyogrio.raw.read(tmp_path / "a.gpkg")
    assert meta["crs"] == "EPSG:4326"
    assert shapely.bounds(shapely.from_wkb(shapes))[:, 0] == pytest.approx([9, 15], abs=0.001)


def test_only_the_aoi_is_searched(tmp_path):
    cars = car_park(1600, 200)
    raster, out = write_raster(tmp_path / "a.tif", scene(1600, 200, cars)), tmp_path / "a.csv"
    model, wedge = bright_model(), polygon([(0, 0), (200, 0), (0, 200)])
    run = skyshift.detect(
        model, raster, out=out, aoi=write_geojson(tmp_path / "w.geojson", [wedge])
    )
    inside = [box for box in cars if sum(box) / 2 < 200]
    assert ordered(run.detections["a.tif"].boxes) == ordered(inside)
    assert len(model.predictor.seen) == 3
    degrees = ",".join(map(str, lonlat(0, 200) + lonlat(70, 0)))
    assert skyshift.detect(model, raster, out=out, aoi=degrees, overwrite=True).counts == {"car": 3}
    with pytest.raises(SkyshiftError, match="outside the --aoi"):
        skyshift.detect(model, raster, out=out, aoi="1,2,3,4", overwrite=True)


def test_an_interrupted_raster_resumes_with_the_same_result(ortho, tmp_path):
    out = tmp_path / "out/a.json"
    with pytest.raises(KeyboardInterrupt):
        skyshift.detect(bright_model(stop_after=4), ortho, out=out)
    assert not out.exists()
    (journal,) = out.parent.glob(".*/*.jsonl")
    journal.write_bytes(journal.read_bytes()[:-9])
    for change in ({"threshold": 0.1}, {"runtime": "torch"}):
        with pytest.raises(SkyshiftError, match="another model, input or settings"):
            skyshift.detect(bright_model(), ortho, out=out, **change)
    model = bright_model()
    skyshift.detect(model, ortho, out=out)
    assert len(model.predictor.seen) == 9 - 3 and list(out.parent.iterdir()) == [out]
    skyshift.detect(bright_model(), ortho, out=tmp_path / "straight.json")
    assert out.read_text() == (tmp_path / "straight.json").read_text()


def test_a_changed_raster_is_not_resumed(ortho, tmp_path):
    with pytest.raises(KeyboardInterrupt):
        skyshift.detect(bright_model(stop_after=4), ortho, out=tmp_path / "a.csv")
    write_raster(ortho, scene(640, 640, [CAR]))
    assert skyshift.detect(bright_model(), ortho, out=tmp_path / "a.csv").counts == {"car": 1}


def test_a_bad_file_is_reported_and_a_rerun_does_only_that(archive, tmp_path, monkeypatch, capsys):
    model, out = bright_model(), tmp_path / "found.csv"
    monkeypatch.setattr("skyshift.workflows.detect_jobs.load", lambda *_, **__: model)
    (tmp_path / "model.safetensors").touch()
    command = ["detect", str(tmp_path / "model.safetensors"), str(archive), "--out", str(out)]

    def status():
        with pytest.raises(SystemExit) as stopped:
            main(command)
        return stopped.value.code

    assert status() == 1 and "b.png: cannot be read" in capsys.readouterr().err
    assert [row["image"] for row in read_csv(out)] == ["a.png", "c/d.png", "e.png"]
    write_image(archive / "b.png")
    assert status() == 0 and "car: 4" in capsys.readouterr().out
    assert len(read_csv(out)) == len(model.predictor.seen) == 4
    assert status() == 2


def test_a_rerun_spares_an_output_that_was_edited(archive, tmp_path):
    skyshift.detect(bright_model(), archive, out=tmp_path / "a.csv")
    (tmp_path / "a.csv").write_text("checked by hand")
    with pytest.raises(SkyshiftError, match="already exists"):
        skyshift.detect(bright_model(), archive, out=tmp_path / "a.csv")


def test_processes_and_a_cluster_give_the_same_file(archive, tmp_path, scheduler):
    ways = {"one": {}, "two": {"workers": 2}, "dask": {"scheduler": scheduler}}
    for name, options in ways.items():
        run = skyshift.detect(bright_model(), archive, out=tmp_path / f"{name}.json", **options)
        assert len(run.failures) == 1 and "b.png" in run.failures[0]
        assert read_json(tmp_path / f"{name}.json") == read_json(tmp_path / "one.json") != []


class MiddlePredictor(ColourPredictor):
    """Sees 40 x 20 px of car, 100 px to the right of the middle."""

    def predict(self, images, min_score):
        y, x = np.array(images.shape[1:3]) / 2
        return [
            Detections(np.array([[x + 80, y - 10, x + 120, y + 10]]), np.ones(1), np.zeros(1, int))
        ]


def test_a_drone_photos_objects_get_ground_positions(tmp_path):
    write_photo(tmp_path / "a.jpg")
    for name in ("a.csv", "a.geojson"):
        skyshift.detect(Model(MiddlePredictor()), tmp_path / "a.jpg", out=tmp_path / name)
    (row,) = read_csv(tmp_path / "a.csv")
    gsd_m = 40 / (24 * 500 / 43.27)
    place = float(row["longitude"]), float(row["latitude"])
    bearing, _, distance = Geod(ellps="WGS84").inv(-70.25, -33.5, *place)
    assert (bearing, distance) == pytest.approx((120, 100 * gsd_m), abs=0.02)
    assert float(row["width_m"]) == pytest.approx(40 * gsd_m, abs=0.01)
    (feature,) = read_json(tmp_path / "a.geojson")["features"]
    assert shapely.geometry.shape(feature["geometry"]).contains(shapely.Point(place))


def test_a_drone_photo_is_resampled_by_its_height(tmp_path):
    write_photo(tmp_path / "a.jpg")
    model = bright_model(gsd_m=2 * 40 / (24 * 500 / 43.27))
    model.detect(tmp_path / "a.jpg")
    skyshift.detect(model, tmp_path / "a.jpg", out=tmp_path / "a.csv")
    assert [seen.shape for seen in model.predictor.seen] == [(150, 200, 3)] * 2


def test_a_card_of_photos_and_video(tmp_path):
    (tmp_path / "card").mkdir()
    frame, model = with_vehicles(ground(128, 96), [(60, 40)]), Model(ColourPredictor())
    Image.fromarray(frame).save(tmp_path / "card/a.png")
    video = write_video(tmp_path / "card/b.mp4", [frame] * 10)
    assert skyshift.detect(model, video, out=tmp_path / "b.csv").counts["car"] == 1
    assert skyshift.detect(model, tmp_path / "card", out=tmp_path / "all.csv").counts["car"] == 2
    assert len(read_csv(tmp_path / "all.csv")) == 1
    assert len(read_csv(tmp_path / "all_videos/b.mp4.tracks.csv")) == 1


@needs_real_files
def test_every_real_raster(tmp_path):
    run = skyshift.detect(bright_model(), REAL / "raster", out=tmp_path / "a.gpkg", tile=1344)
    assert len(run.detections) == 8 and not len(run.detections["all-nodata.tif"])
    assert ["float_nan" in run.failures[0], "rotated" in run.failures[1]] == [True, True]
    skyshift.detect(bright_model(), REAL / "raster/rotated.tif", out=tmp_path / "b.gpkg")
    assert pyogrio.read_info(tmp_path / "b.gpkg")["crs"] is None
