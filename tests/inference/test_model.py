import cv2
import numpy as np
import pytest
from flights import write_video
from maps import (
    UTM,
    bright_model,
    bright_patches,
    car_park,
    ordered,
    scene,
    write_raster,
)
from PIL import Image
from rasterio import Affine

from skyshift.boxes import Detections
from skyshift.data.dataset import ANY_CLASS, Sample
from skyshift.data.imagery.memory import ArrayImage
from skyshift.data.imagery.video import sample_frames
from skyshift.errors import SkyshiftError
from skyshift.inference.drawing import class_colour, draw
from skyshift.inference.tiling import Tiling


@pytest.mark.parametrize(("width", "height"), [(20, 10), (62, 62), (70, 20), (150, 90), (300, 30)])
def test_an_object_slid_over_seams_and_a_corner_is_one_whole_box(width, height):
    # The tiles overlap from 192 to 256 px, along both axes.
    for offset in range(0, 260, 7):
        for x, y in [
            (min(offset, 448 - width), 40),
            (min(offset, 448 - width), offset),
            (190, offset),
        ]:
            box = (x, y, min(448, x + width), y + height)
            found = bright_model().detect(scene(448, 448, [box]))
            assert found.boxes.tolist() == [list(box)]


def test_an_object_longer_than_two_tiles_is_one_box():
    box = [30, 170, 790, 280]
    assert bright_model().detect(scene(832, 448, [box])).boxes.tolist() == [box]


@pytest.mark.parametrize("length", [50, 120])
def test_ships_moored_side_by_side_at_45_degrees_are_all_kept(length):
    gap = length // 4
    for shift in range(0, 90, 5):
        pixels = scene(448, 448)
        for berth in range(-2, 3):
            x, y = 120 + shift + berth * gap, 140 - berth * gap
            cv2.line(pixels, (x, y), (x + length, y + length), (230, 230, 230), gap // 2)
        whole = bright_patches(pixels)
        assert len(whole) == 5
        assert ordered(bright_model().detect(pixels).boxes) == ordered(whole.boxes)


@pytest.mark.parametrize("alike", [False, True])
def test_tiles_give_the_whole_images_boxes_in_random_scenes(tmp_path, alike):
    random, model = np.random.default_rng(0), bright_model()
    model.predictor.builds_each_size = alike
    for number in range(30):
        pixels = scene(*random.integers(300, 700, 2))
        for _ in range(60):
            (x, y), (width, height) = random.integers(1, 650, 2), random.integers(6, 130, 2)
            if not (pixels[y - 1 : y + height + 1, x - 1 : x + width + 1] > 70).any():
                pixels[y : y + height, x : x + width] = 230
        image = write_raster(tmp_path / f"{number}.tif", pixels) if alike else pixels
        assert ordered(model.detect(image).boxes) == ordered(bright_patches(pixels).boxes)


def test_400_objects_in_one_tile():
    boxes = car_park(630, 620, step=30)
    assert len(boxes) == 400
    assert ordered(bright_model(Tiling()).detect(scene(630, 620, boxes)).boxes) == ordered(boxes)


def test_a_red_patch_is_the_same_input_however_it_is_given(tmp_path):
    red = np.zeros((32, 48, 3), np.uint8)
    red[8:24, 8:24, 0] = 255
    Image.fromarray(red).save(tmp_path / "a.png")
    video = write_video(tmp_path / "a.mkv", [red], codec="ffv1", pixels="bgr0")
    model = bright_model()
    raster = write_raster(tmp_path / "a.tif", red)
    frame = sample_frames(video)[0].image
    for image in (str(tmp_path / "a.png"), raster, Image.fromarray(red), red, frame):
        model.detect(image)
    assert [(seen == red).all() for seen in model.predictor.seen] == [True] * 5


def test_nodata_has_no_hits_and_empty_tiles_are_skipped(tmp_path):
    car = [700, 100, 740, 120]
    pixels = scene(832, 256, [(0, 0, 500, 256), car], 255)
    model = bright_model()
    found = model.detect(write_raster(tmp_path / "a.tif", pixels, nodata=255))
    assert found.boxes.tolist() == [car] and len(model.predictor.seen) == 2


def test_unlabelled_ground_is_not_searched_for_scoring():
    image, model = ArrayImage(scene(832, 200, [(10, 10, 30, 20)])), bright_model()
    rest = {"ignore": np.array([[300.0, 0, 832, 200]]), "ignore_classes": np.array([ANY_CLASS])}
    (found,) = model.detect_samples([Sample("a", image, True, **rest)])
    assert len(found) == 1 and len(model.predictor.seen) == 2


def test_a_box_centred_on_nodata_is_dropped():
    ring = scene(100, 100, [(20, 20, 80, 80)])
    alpha = np.full((100, 100), 255, np.uint8)
    alpha[30:70, 30:70] = 0
    assert len(bright_model().detect(ring)) == 1
    assert len(bright_model().detect(np.dstack([ring, alpha]))) == 0


def test_fine_imagery_is_resampled_to_the_models_resolution(tmp_path):
    boxes = car_park(300, 200)
    fine = scene(300, 200, boxes).repeat(5, 0).repeat(5, 1)
    raster = write_raster(tmp_path / "a.tif", fine, UTM, Affine(0.025, 0, 5e5, 0, -0.025, 53e5))
    for image, gsd_m in ((raster, None), (fine, 0.025)):
        model = bright_model(gsd_m=0.125)
        found = model.detect(image, gsd_m=gsd_m)
        assert [seen.shape for seen in model.predictor.seen] == [(200, 300, 3)]
        assert ordered(found.boxes) == ordered(np.array(boxes) * 5)


def test_pixels_in_degrees_are_made_square_on_the_ground(tmp_path):
    degrees = Affine(1e-6, 0, 10, 0, -1e-6, 60)
    raster = write_raster(
        tmp_path / "a.tif", scene(400, 200, [(40, 40, 80, 60)]), "EPSG:4326", degrees
    )
    model = bright_model(gsd_m=0.1114)
    assert model.detect(raster).boxes.tolist() == [[40, 40, 80, 60]]
    assert model.predictor.seen[0].shape == (200, 200, 3)


@pytest.mark.parametrize("options", [{"threshold": 50}, {"gsd_m": 0}, {"gsd_m": float("nan")}])
def test_impossible_options_are_refused(options):
    with pytest.raises(SkyshiftError, match=r"--threshold|--gsd"):
        bright_model().detect(scene(8, 8), **options)


@pytest.mark.parametrize("count", [1, 50])
def test_drawing_outlines_boxes_on_a_copy(count):
    pixels = scene(120, 90)
    boxes = np.tile([40.0, 50, 100, 80], (count, 1))
    drawn = draw(pixels, Detections(boxes, np.ones(count), np.ones(count, int)), ["a", "Größe\n2"])
    assert (pixels == 70).all() and (drawn[51:79, 41:99] == 70).all()
    assert (drawn[50:80, [40, 99]] == class_colour(1)).all() and (drawn[:49] != 70).any()
