import pickle

import numpy as np
import pytest
import rasterio
from maps import DECIMETRES, REAL, UTM, needs_real_files, scene, write_raster
from rasterio import Affine

from skyshift.data.imagery.opening import open_image
from skyshift.errors import SkyshiftError

RGB = np.random.default_rng(0).integers(1, 255, (60, 80, 3), np.uint8)
HALF = np.repeat([[0, 255]], 60, 0).repeat(40, 1).astype(np.uint8)
# Infrared is zero over water, where a mask would cut a hole.
INFRARED = RGB[..., 0] * (HALF > 0)


@pytest.mark.parametrize(
    ("bands", "tags", "masked"),
    [
        ([RGB, HALF], "red green blue alpha", True),
        ([RGB[..., ::-1], HALF], "blue green red alpha", True),
        ([RGB[..., ::-1], INFRARED], "blue green red undefined", False),
        ([RGB, INFRARED], "red green blue alpha", False),
        ([INFRARED, RGB[..., ::-1], HALF], "undefined blue green red undefined", False),
        ([RGB, HALF, HALF], "gray undefined undefined undefined undefined", False),
    ],
)
def test_bands_are_chosen_by_their_tags(tmp_path, bands, tags, masked):
    path = write_raster(tmp_path / "a.tif", np.dstack(bands), tags=tags.split())
    pixels, valid = open_image(path).read_masked()
    assert (pixels == (RGB * (HALF > 0)[..., None] if masked else RGB)).all()
    assert (valid == (HALF > 0)).all() if masked else valid is None


def test_band_descriptions_name_the_colours(tmp_path):
    path = write_raster(tmp_path / "a.tif", RGB[..., ::-1])
    with rasterio.open(path, "r+") as file:
        file.descriptions = ("Blue", "Green", "Red")
    assert (open_image(path).read() == RGB).all()


def test_one_band_is_grey_or_a_palette(tmp_path):
    path = write_raster(tmp_path / "a.tif", RGB[..., 0])
    assert (open_image(path).read() == RGB[..., :1]).all()
    path = write_raster(tmp_path / "b.tif", HALF, photometric="palette")
    with rasterio.open(path, "r+") as file:
        file.write_colormap(1, {0: (1, 2, 3, 255), 255: (200, 100, 50, 255)})
    assert open_image(path).read()[0, [0, -1]].tolist() == [[1, 2, 3], [200, 100, 50]]


def test_an_internal_mask_is_honoured(tmp_path):
    path = write_raster(tmp_path / "a.tif", RGB)
    with rasterio.open(path, "r+") as file:
        file.write_mask(HALF)
    assert (open_image(path).read_masked()[1] == (HALF > 0)).all()


@pytest.mark.parametrize(
    ("dtype", "hole", "declared"),
    [
        ("uint16", 65535, True),
        ("int16", -9999, True),
        ("float32", np.nan, True),
        ("float32", np.nan, False),
        ("float32", -3.4e38, True),
        ("float32", -3.4e38, False),
    ],
)
def test_one_stretch_a_scene_from_valid_pixels(tmp_path, dtype, hole, declared):
    ramp = np.tile(np.linspace(1000, 3550, 256), (40, 1)).astype(dtype)
    ramp[:10] = hole
    image = open_image(write_raster(tmp_path / "a.tif", ramp, nodata=hole if declared else None))
    pixels, valid = image.read_masked()
    assert not valid[:10].any() and valid[10:].all() and not pixels[:10].any()
    assert (pixels[20, :, 0] == np.arange(256)).all()
    window = pickle.loads(pickle.dumps(image.view((100, 5, 130, 30))))
    assert (window.read() == pixels[5:30, 100:130]).all()


def test_a_white_car_is_no_hole_in_any_window(tmp_path):
    pixels = scene(900, 200, [(0, 0, 60, 200), (400, 50, 440, 70), (450, 120, 850, 130)], 255)
    image = open_image(write_raster(tmp_path / "a.tif", pixels, nodata=255))
    shown, valid = image.read_masked()
    assert (shown[50:70, 400:440] == 255).all() and valid[50:70, 400:440].all()
    assert not valid[:, :60].any() and not valid[120:130, 450:850].any()
    for x1, y1, x2, y2 in [(420, 60, 470, 140), (405, 55, 410, 60), (55, 5, 100, 20)]:
        assert (image.read((x1, y1, x2, y2)) == shown[y1:y2, x1:x2]).all()


@pytest.mark.parametrize(
    ("crs", "transform", "sides"),
    [
        (UTM, DECIMETRES, (0.10004, 0.10004)),
        (UTM, Affine(0.08, 0.06, 500_000, 0.06, -0.08, 5_300_000), (0.10004, 0.10004)),
        # At 60 degrees north, a degree is 55,800 m of longitude and 111,412 m of latitude.
        ("EPSG:4326", Affine(1e-6, 0, 10, 0, -1e-6, 60), (0.0558, 0.111412)),
        ("EPSG:3857", Affine(0.2, 0, 1e6, 0, -0.2, 8_399_738), (0.10025, 0.10008)),
        ("EPSG:2263", Affine(0.5, 0, 990_000, 0, -0.5, 200_000), (0.1524, 0.1524)),
    ],
)
def test_ground_metres_and_round_trips(tmp_path, crs, transform, sides):
    image = open_image(write_raster(tmp_path / "a.tif", RGB, crs, transform))
    assert image.pixel_sides_m == pytest.approx(sides, rel=2e-4)
    place, points = image.georeference, np.random.default_rng(0).uniform(0, 20_000, (50, 2))
    assert place.to_pixels(place.to_lonlat(points), "EPSG:4326") == pytest.approx(points, abs=0.01)
    part = image.view((10, 20, 50, 40), (20, 10))
    assert part.georeference.to_map(np.array([5.0, 5])) == pytest.approx(
        place.to_map(np.array([20, 30])), abs=1e-8
    )
    assert part.gsd_m == pytest.approx(2 * image.gsd_m)


def test_plain_tiffs_and_site_grids_have_no_resolution(tmp_path):
    plain = open_image(write_raster(tmp_path / "a.tif", RGB, None, None))
    assert (plain.georeference, plain.gsd_m) == (None, None)
    site = open_image(write_raster(tmp_path / "b.tif", RGB, 'LOCAL_CS["site",UNIT["metre",1]]'))
    assert (site.georeference.crs, site.gsd_m) == (None, None)


def test_a_raster_over_the_limit_is_refused(tmp_path):
    blocks = {"tiled": True, "blockxsize": 8192, "blockysize": 8192, "sparse_ok": True}
    rasterio.open(
        tmp_path / "a.tif", "w", "GTiff", 600_000, 600_000, 1, UTM, DECIMETRES, "uint8", **blocks
    ).close()
    with pytest.raises(SkyshiftError, match="over the limit"):
        open_image(tmp_path / "a.tif").read((0, 0, 1, 1))


def test_a_tif_that_points_at_other_files_is_refused(tmp_path):
    (tmp_path / "a.tif").write_text(
        '<VRTDataset rasterXSize="4" rasterYSize="4"><VRTRasterBand dataType="Byte"/></VRTDataset>'
    )
    with pytest.raises(SkyshiftError, match="cannot be read"):
        open_image(tmp_path / "a.tif").read()


@needs_real_files
@pytest.mark.parametrize(
    ("name", "share", "gsd_m"),
    [
        ("RGBA.uint16", 0.489, 1.38),
        ("all-nodata", 0, 3),
        ("alpha", 0.016, 3.08),
        ("cogeo", 1, 0.473),
        ("rotated", 1, None),
        ("world.rgb", 1, 78_000),
        ("rgb-byte-tenth", 0.675, 3017),
        ("float_nan", 5 / 6, None),
        ("float_raster_with_nodata", 0.628, 500),
        ("test_esri_wkt", 1, 10),
    ],
)
def test_real_rasters(name, share, gsd_m):
    image = open_image(REAL / f"raster/{name}.tif")
    pixels, valid = image.read_masked()
    assert (1 if valid is None else valid.mean()) == pytest.approx(share, abs=0.001)
    assert pixels.any() == (share > 0)
    assert image.gsd_m == (gsd_m and pytest.approx(gsd_m, rel=0.002))


@needs_real_files
def test_real_georeferences():
    turned = open_image(REAL / "raster/rotated.tif").georeference
    corners = turned.to_map(np.array([[0, 0], [10, 0], [10, 15], [0, 15]]))
    expected = [[100, 200], [273.205, 300], [348.205, 170.096], [175, 70.096]]
    assert turned.crs is None and corners == pytest.approx(np.array(expected), abs=0.001)
    forest = open_image(REAL / "voc/deepforest/OSBS_029.tif").georeference
    assert forest.to_map(np.array([203, 67])) == pytest.approx([404232.2, 3285136.2], abs=0.001)
