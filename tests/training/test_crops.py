import tracemalloc
from collections import Counter

import cv2
import numpy as np
import pytest
import torch

from skyshift.boxes import iou
from skyshift.data.dataset import Dataset, Sample
from skyshift.data.imagery.memory import ArrayImage
from skyshift.data.imagery.opening import for_windows
from skyshift.data.imagery.resampling import resized
from skyshift.training.cache import ImageCache
from skyshift.training.colour import strong_view
from skyshift.training.crops import View, cut
from skyshift.training.holdout import hold_out
from skyshift.training.sampling import CropSampler
from skyshift.training.settings import CropSettings


def white_box(box, size=(300, 200), name="a", class_index=0, **more):
    pixels = np.zeros((size[1], size[0], 3), np.uint8)
    pixels[box[1] : box[3], box[0] : box[2]] = 255
    return Sample(
        name, ArrayImage(pixels), True, np.array([box], float), np.array([class_index]), **more
    )


def bright_box(pixels):
    ys, xs = np.nonzero(pixels[..., 0] > 127)
    return np.array([xs.min(), ys.min(), xs.max() + 1, ys.max() + 1])


@pytest.mark.parametrize("seed", range(25))
def test_boxes_follow_their_pixels(seed):
    rng = np.random.default_rng(seed)
    sample = white_box((130, 90, 170, 110))
    view = View(
        rng.uniform(-10, 10, 2) + np.array([150, 100]),
        rng.uniform(0.3, 1.5),
        90 * seed,
        seed % 3 == 0,
    )
    crop = cut(sample, view, 128, ImageCache(10**7))
    assert np.abs(crop.boxes[0] - bright_box(crop.pixels)).max() <= 0.75


@pytest.mark.parametrize("degrees", [20, 45, 160, 290])
def test_turned_boxes_are_close_and_oriented_ones_exact(degrees):
    corners = np.array([[[130, 90], [170, 90], [170, 110], [130, 110]]], float)
    for known, least in ((None, 0.65), (corners, 0.9)):
        sample = white_box((130, 90, 170, 110), corners=known)
        crop = cut(sample, View(np.array([150.0, 100]), 1, degrees), 96, ImageCache(10**7))
        assert iou(crop.boxes, bright_box(crop.pixels)[None]) > least


def test_a_crop_keeps_the_image_s_own_pixels():
    pixels = np.random.default_rng(0).integers(0, 256, (900, 2000, 3), np.uint8)
    crop = cut(
        Sample("a", ArrayImage(pixels)), View(np.array([1032.0, 432])), 64, ImageCache(10**8)
    )
    assert np.array_equal(crop.pixels, pixels[400:464, 1000:1064])


def test_a_much_enlarged_photo_is_never_built_whole():
    pixels = np.random.default_rng(0).integers(0, 256, (1000, 2000, 3), np.uint8)
    image, cache = resized(ArrayImage(pixels), (16_000, 8000)), ImageCache(10**9)
    tracemalloc.start()
    crop = cut(Sample("a", image), View(np.array([8032.0, 4032])), 64, cache)
    window = for_windows(image).read((8000, 4000, 8064, 4064))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < pixels.nbytes and cache.held_bytes == pixels.nbytes
    wanted = cv2.resize(pixels[499:509, 999:1009], (80, 80))[8:-8, 8:-8].astype(int)
    assert np.abs(crop.pixels - wanted).max() <= 2 and np.array_equal(window, crop.pixels)


def test_an_object_mostly_cut_off_is_ignored():
    crop = cut(white_box((60, 20, 100, 40)), View(np.array([32.0, 32])), 64, ImageCache(10**7))
    assert len(crop.boxes) == 0 and crop.ignore.tolist() == [[60, 20, 64, 40]]


def test_data_larger_than_the_cache_is_all_seen_and_seldom_decoded(monkeypatch):
    samples = [white_box((5, 5, 30, 30), (400, 300 + i), str(i)) for i in range(40)]
    reads, read = Counter(), ArrayImage.read
    monkeypatch.setattr(ArrayImage, "read", lambda image: reads.update([id(image)]) or read(image))
    cache = ImageCache(4_000_000)
    sampler = CropSampler(samples, CropSettings(side=64, batch=8), cache)
    for step in range(120):
        assert len(sampler.draw(8, step, np.random.default_rng(step))) == 8
        assert cache.held_bytes <= cache.limit_bytes
    assert len(reads) == 40 and reads.total() < 60


def test_held_out_sequences_are_whole_and_rare_classes_stay():
    samples = [
        white_box((1, 1, 9, 9), (10, 10), str(i), int(i < 4), sequence=str(i // 4))
        for i in range(100)
    ]
    trained, held = hold_out(Dataset(samples, ("common", "rare")))
    assert len(held) == 8 and len(trained) == 92
    assert not {s.sequence for s in trained.samples} & {s.sequence for s in held.samples}
    assert not any(s.classes.any() for s in held.samples)


def test_the_strong_view_changes_colour_but_not_geometry():
    torch.manual_seed(0)
    images = torch.full((8, 3, 32, 32), 0.2)
    images[..., 8:20, 4:12] = 0.8
    changed = strong_view(images.clone())
    assert len({round(float(image.mean()), 4) for image in changed}) == 8
    for grey in changed.mean(1):
        assert ((grey > (grey.min() + grey.max()) / 2) != (images[0, 0] > 0.5)).sum() < 12


def test_the_few_large_photos_with_objects_are_in_every_step():
    image = ArrayImage(np.zeros((1500, 2000), np.uint8))
    box = {"boxes": np.array([[900.0, 700, 940, 720]]), "classes": np.array([0])}
    samples = [Sample(str(i), image, True, **(box if i % 50 == 0 else {})) for i in range(500)]
    sampler, seen = CropSampler(samples, CropSettings(side=64), ImageCache(10**8)), set()
    for step in range(0, 1500, 10):
        crops = sampler.draw(12, step, np.random.default_rng(step))
        assert any(len(crop.boxes) for crop in crops)
        seen |= {sampler.samples[crop.origin[0]].name for crop in crops}
    assert {str(i) for i in range(0, 500, 50)} <= seen and max(map(int, seen)) > 450
    assert len(seen) > 250


def test_a_quarter_turn_keeps_a_box_that_is_tighter_than_its_oriented_corners():
    diamond = np.array([[[120, 100], [150, 80], [180, 100], [150, 120]]], float)
    sample = white_box((130, 90, 170, 110), corners=diamond)
    crop = cut(sample, View(np.array([150.0, 100]), 1, 90), 96, ImageCache(10**7))
    assert np.allclose(crop.boxes, [[38, 28, 58, 68]])
