import numpy as np
from maps import scene, write_raster

from skyshift.adaptation import selection
from skyshift.adaptation.glances import Glance
from skyshift.adaptation.selection import pool_of, rank
from skyshift.boxes import Detections
from skyshift.data.dataset import Sample
from skyshift.data.imagery.photo import PhotoImage
from skyshift.data.overlap import apart_from
from skyshift.data.reading import read_unlabelled


def frame(place, objects=0, score=0.5, category=0):
    """Frames of one place differ only by a little noise."""
    features = np.random.default_rng(place).normal(size=(objects + 1, 32))
    features += np.random.default_rng(int(score * 1e4)).normal(0, 0.01, features.shape)
    found = Detections(np.zeros((objects, 4)), np.full(objects, score), np.full(objects, category))
    return Glance(features[0], found, features[1:])


def test_near_duplicates_are_not_picked_twice():
    frames = [frame(0, 30, 0.5 + i / 1e3) for i in range(6)] + [frame(1, 3), frame(2, 2)]
    order = rank(frames, 0.5, 99)
    assert order[0] < 6 and order[1:3] == [6, 7] and sorted(order) == list(range(8))
    assert rank(frames, 0.5, 3) == order[:3]


def test_doubt_and_rare_classes_come_first():
    assert rank([frame(0, 5, 0.98), frame(1, 5, 0.3), frame(2, 5, 0.05)], 0.3, 1) == [1]
    assert rank([*(frame(i, 5) for i in range(9)), frame(9, 3, category=1)], 0.5, 1) == [9]


def test_with_no_detections_the_scenes_decide():
    assert {i // 3 for i in rank([frame(i // 3) for i in range(9)], 0.5, 3)} == {0, 1, 2}


def test_the_pool_is_bounded_and_spread():
    photos = [Sample(str(i), PhotoImage(str(i), (4000, 2500))) for i in range(5000)]
    pool = pool_of(photos, None, 5)
    assert len(pool) * 10 == selection.POOL_MEGAPIXELS and max(int(s.name) for s in pool) > 4000
    assert len(pool_of(photos, None, 100)) == 300


def test_a_raster_gives_separate_windows_with_data_at_the_models_resolution(tmp_path):
    pixels = scene(2048, 1024)
    pixels[:, 1024:] = 0
    target = read_unlabelled(write_raster(tmp_path / "a.tif", pixels, nodata=0), gsd_m=0.1)
    pool = pool_of(target.samples, 0.05, 1)
    assert [sample.image.size for sample in pool] == [(512, 512)] * 4
    assert all(s.image.read().all() and len(apart_from(pool, [s])) == 3 for s in pool)
