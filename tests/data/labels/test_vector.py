import numpy as np
import pyogrio.raw
import pytest
import shapely
from maps import (
    REAL,
    UTM,
    lonlat,
    needs_real_files,
    ordered,
    polygon,
    rectangle,
    scene,
    write_geojson,
    write_raster,
)
from PIL import Image
from rasterio import Affine

from skyshift.boxes import Detections
from skyshift.data.dataset import ANY_CLASS
from skyshift.data.labels.vector_area import boxes_outside
from skyshift.data.reading import read_dataset, write_dataset
from skyshift.errors import SkyshiftError
from skyshift.evaluation.matching import EXCUSED, FALSE_ALARM, HIT, match

BOXES = [(20, 30, 60, 50), (200, 150, 220, 190)]
SHAPES = [rectangle(*box) for box in BOXES]


@pytest.fixture
def site(tmp_path):
    write_raster(tmp_path / "ortho.tif", scene(300, 200, BOXES))
    return tmp_path


def write_utm_layer(path, boxes, layer=None, crs=UTM):
    x1, y1, x2, y2 = np.array(boxes).T / 10
    shapes = shapely.to_wkb(shapely.box(5e5 + x1, 53e5 - y2, 5e5 + x2, 53e5 - y1))
    names = np.array(["car"] * len(boxes), object)
    pyogrio.raw.write(
        str(path), shapes, [names], ["CLASS"], layer=layer, geometry_type="Polygon", crs=crs
    )
    return path


def test_degrees_over_a_utm_raster_are_reprojected(site):
    labels = write_geojson(
        site / "l.geojson", [*SHAPES, None], [{"Label": "car"}, {"Label": 7}, None]
    )
    for given in (site, labels):
        data = read_dataset(given)
        (sample,) = data.samples
        assert (data.format, data.classes, sample.corners) == ("vector", ("car", "7"), None)
        assert sample.boxes == pytest.approx(np.array(BOXES), abs=0.01)
        assert sample.gsd_m == pytest.approx(0.1, rel=0.001)
        assert any("1 feature of l.geojson with no shape" in note for note in data.notes)


@pytest.mark.parametrize("name", ["l.gpkg", "l.shp"])
def test_geopackage_and_shapefile(site, name):
    data = read_dataset(write_utm_layer(site / name, BOXES))
    assert data.classes == ("car",) and ordered(data.samples[0].boxes) == ordered(BOXES)


@pytest.mark.parametrize("stated", [True, False])
def test_geojson_in_map_units(site, stated):
    shape = shapely.geometry.mapping(shapely.box(500_002, 5_299_995, 500_006, 5_299_997))
    crs = {"type": "name", "properties": {"name": "urn:ogc:def:crs:EPSG::32632"}}
    data = read_dataset(write_geojson(site / "l.json", [shape], **({"crs": crs} if stated else {})))
    assert ordered(data.samples[0].boxes) == ordered(BOXES[:1])
    assert any("no coordinate system" in note for note in data.notes) != stated


def test_points_need_a_size(site):
    labels = write_geojson(
        site / "l.geojson", [{"type": "Point", "coordinates": [*lonlat(50, 60), 9]}]
    )
    with pytest.raises(SkyshiftError, match="--point-size"):
        read_dataset(labels)
    data = read_dataset(labels, point_size=20)
    assert ordered(data.samples[0].boxes) == [[40, 50, 60, 70]] and data.point_size == 20


@pytest.mark.parametrize(
    ("shapes", "rows", "message"),
    [
        ([rectangle(900, 900, 950, 950)], None, "no label overlaps ortho.tif"),
        (SHAPES, [{"class": "car"}, {"class": None}], "feature 2 has no value for 'class'"),
        ([{"type": "LineString", "coordinates": [lonlat(1, 1), lonlat(9, 9)]}], None, "LineString"),
        ([{"type": "Point", "coordinates": [np.inf, 1]}], None, "NaN or infinite"),
        ([{"type": "Polygon", "coordinates": [[1]]}], None, "malformed GeoJSON"),
    ],
)
def test_bad_layers_are_refused(site, shapes, rows, message):
    with pytest.raises(SkyshiftError, match=message):
        read_dataset(write_geojson(site / "l.geojson", shapes, rows))


def test_unclear_files_are_refused(site):
    (site / "text.gpkg").write_text("<OGRVRTDataSource/>")
    with pytest.raises(SkyshiftError, match=r"is not a \.gpkg file"):
        read_dataset(site / "text.gpkg")
    for layer in ("cars", "roads"):
        write_utm_layer(site / "two.gpkg", BOXES, layer)
    with pytest.raises(SkyshiftError, match=r"2 layers \(cars, roads\)"):
        read_dataset(site / "two.gpkg")
    with pytest.raises(SkyshiftError, match="cannot tell which"):
        read_dataset(site)


def test_a_raster_that_the_layer_does_not_touch_is_not_background(site):
    write_raster(site / "elsewhere.tif", scene(50, 50), UTM, Affine(0.1, 0, 6e5, 0, -0.1, 53e5))
    data = read_dataset(write_geojson(site / "l.geojson", SHAPES))
    assert [sample.name for sample in data.samples] == ["ortho.tif"]
    assert any("elsewhere.tif" in note for note in data.notes)


@pytest.mark.parametrize("way", ["option", "file", "layer"])
def test_outside_the_labelled_area_is_not_scored(site, way):
    labels, options = write_utm_layer(site / "l.gpkg", BOXES, "cars"), {}
    if way == "layer":
        write_utm_layer(labels, [(0, 0, 150, 120)], "area")
    else:
        name = "area.geojson" if way == "file" else "done.geojson"
        area = write_geojson(site / name, [rectangle(0, 0, 150, 120)])
        options = {"area": area} if way == "option" else {}
    (sample,) = read_dataset(site, use="test", **options).samples
    assert ordered(sample.boxes) == ordered(BOXES[:1])
    boxes = np.array([BOXES[0], (130, 100, 149, 119), BOXES[1], (140, 121, 160, 130)], float)
    outcomes = match(sample, Detections(boxes, np.ones(4), np.zeros(4, int)), 0.95).outcomes
    assert outcomes.tolist() == [HIT, FALSE_ALARM, EXCUSED, EXCUSED]


def test_boxes_cover_all_that_is_outside_any_shape_and_little_more():
    random = np.random.default_rng(0)
    points = random.uniform(0, 400, (3000, 2))
    for _ in range(8):
        discs = shapely.buffer(shapely.points(random.uniform(0, 400, (3, 2))), 90)
        shape = discs[0].union(discs[1]).difference(discs[2])
        boxes = boxes_outside(shape, (400, 400))
        covered = (
            ((points[:, None] >= boxes[:, :2]) & (points[:, None] <= boxes[:, 2:])).all(2).any(1)
        )
        assert covered[~shapely.contains_xy(shape.buffer(1), *points.T)].all()
        assert not covered[shapely.contains_xy(shape.buffer(-6), *points.T)].any()


def test_a_large_raster_is_trained_on_as_windows_of_its_labelled_area(tmp_path):
    boxes = [(100, 100, 140, 120), (985, 50, 1025, 70)]
    write_raster(tmp_path / "ortho.tif", scene(4000, 200, boxes))
    write_geojson(tmp_path / "l.geojson", [rectangle(*box) for box in boxes])
    write_geojson(tmp_path / "area.geojson", [rectangle(0, 0, 1500, 200)])
    first, second = read_dataset(tmp_path).samples
    assert (ordered(first.boxes), ordered(first.ignore)) == (
        [[100, 100, 140, 120]],
        [[985, 50, 1000, 70]],
    )
    assert ordered(second.boxes) == [[0, 50, 25, 70]]
    assert (second.image.read()[50:70, :25] == 230).all()
    assert ordered(second.ignore[second.ignore_classes == ANY_CLASS]) == [[500, 0, 1000, 200]]
    assert len(read_dataset(tmp_path, use="test")) == 1


def test_corners_and_regions_survive_a_geopackage(site):
    diamond = [(100, 60), (130, 90), (120, 100), (90, 70)]
    rows = [
        {"class": "=car"},
        {"class": "=car", "ignore": True},
        {"class": "Schiff ä"},
        {"class": "ignore"},
    ]
    shapes = [*SHAPES, polygon(diamond), rectangle(250, 0, 300, 40)]
    before = read_dataset(write_geojson(site / "l.geojson", shapes, rows))
    write_dataset(before, "geopackage", site / "out")
    after = read_dataset(site / "out")
    (sample,) = after.samples
    assert after.classes == ("=car", "Schiff ä") and sample.ignore_classes.tolist() == [
        0,
        ANY_CLASS,
    ]
    assert sample.corners[1] == pytest.approx(np.array(diamond), abs=0.01)
    assert sample.boxes == pytest.approx(before.samples[0].boxes, abs=0.01)
    assert pyogrio.read_info(site / "out/images/ortho.gpkg")["crs"] == UTM


def test_plain_images_cannot_become_a_geopackage(tmp_path):
    Image.fromarray(scene(20, 20)).save(tmp_path / "a.png")
    (tmp_path / "a.txt").write_text("0 0.5 0.5 0.2 0.2")
    with pytest.raises(SkyshiftError, match="no georeference"):
        write_dataset(read_dataset(tmp_path), "geopackage", tmp_path / "out")
    assert not (tmp_path / "out").exists()


@needs_real_files
def test_a_real_shapefile():
    for given in (REAL / "geovector", REAL / "geovector/australia.shp"):
        (sample,) = read_dataset(given).samples
        assert ordered(sample.boxes) == [[240.2, 129.0, 660.2, 596.8]]
