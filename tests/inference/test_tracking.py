"""Counts on generated flights, with a detector that misses, jitters and raises false alarms."""

import numpy as np
import pytest
from flights import ColourPredictor, ground, view, with_vehicles

from skyshift.boxes import Detections
from skyshift.inference.tracking import Tracker
from skyshift.inference.video_motion import CameraMotion, Motion

SIZE = (256, 160)
WORLD = ground(1000, 400)
PARKED = [(x, y) for x in range(300, 700, 40) for y in (165, 183, 235)]
CAR_PARK = with_vehicles(WORLD, PARKED)


def count(frames, fps, seed=0, follow_camera=True):
    rng = np.random.default_rng(seed)
    tracker, camera = Tracker(SIZE, 0.5), CameraMotion()
    for number, pixels in enumerate(frames):
        [found] = ColourPredictor().predict(pixels[None], 0)
        found = found[rng.random(len(found)) > 0.15]
        boxes = found.boxes + rng.normal(0, 0.7, found.boxes.shape)
        if rng.random() < 0.3:
            x, y = rng.uniform(0, 140, 2)
            boxes = np.vstack([boxes, [x, y, x + 20, y + 10]])
        found = Detections(boxes, rng.uniform(0.4, 1, len(boxes)), np.zeros(len(boxes), int))
        motion = camera.measure(pixels, boxes) if follow_camera else Motion()
        tracker.update(found, number / fps, motion)
    tracker.finish()
    return len(tracker.counted)


def there_and_back():
    xs = [*range(150, 850, 18), *range(850, 150, -18)]
    return (view(CAR_PARK, (x, 200 + 6 * np.sin(x))) for x in xs)


def test_a_quick_shaky_pan_there_and_back_counts_each_once():
    assert count(there_and_back(), 10) == len(PARKED)
    assert count(there_and_back(), 10, follow_camera=False) > 1.3 * len(PARKED)


def test_turning_and_climbing():
    steps = np.linspace(0, 1, 70)
    frames = (view(CAR_PARK, (180 + 660 * t, 200), SIZE, 120 * t, 1.2 - 0.4 * t) for t in steps)
    assert count(frames, 10) == len(PARKED)


@pytest.mark.parametrize("fps", [10, 25])
def test_traffic_both_ways_past_parked_cars(fps):
    def frame(t):
        east = [(x + 110 * t, 201) for x in (120, 200, 280)]
        west = [(x - 90 * t, 217) for x in (560, 640, 720)]
        return view(with_vehicles(CAR_PARK, east + west), (160 + 135 * t, 200))

    assert count(map(frame, np.arange(0, 5, 1 / fps)), fps) == len(PARKED) + 6


def test_ground_without_texture():
    sea = np.full_like(WORLD, 90)
    frames = (view(with_vehicles(sea, [(300, 200)]), (x, 200)) for x in range(150, 450, 6))
    assert count(frames, 10) == 1


def run(sightings):
    """Each item is a frame's `(x, score, class)`, or None for a miss; ten frames a second."""
    tracker = Tracker(SIZE, 0.5)
    for number, seen in enumerate(sightings):
        found = Detections()
        if seen:
            box = np.array([[seen[0], 50.0, seen[0] + 20, 60]])
            found = Detections(box, np.array([seen[1]]), np.array([seen[2]]))
        tracker.update(found, number / 10, Motion())
    tracker.finish()
    return [track.label for track in tracker.counted]


@pytest.mark.parametrize(
    ("sightings", "labels"),
    [
        ([(10 + 5 * i, 0.9, 0) if not 10 <= i < 22 else None for i in range(35)], [0]),
        ([(10 + 4 * i, 0.3 if 5 <= i < 40 else 0.9, 0) for i in range(50)], [0]),
        ([(50, 0.9, i % 3 > 0) for i in range(9)], [1]),
        ([(50, 0.3, 0)] * 9, []),
        ([None, None, *[(50, 0.9, 0)] * 3, None, None], []),
        ([(50, 0.9, 0)], [0]),
    ],
    ids=["under a bridge", "faint", "class flickers", "always faint", "a flash", "one frame"],
)
def test_one_object(sightings, labels):
    assert run(sightings) == labels
