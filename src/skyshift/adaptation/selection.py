"""Choosing the images most worth labelling.

Every detection is a question, weighted by the model's doubt and the rarity of its class. An image
answers a question as far as it holds a detection that looks like it. Images are taken one by one
for the most weight newly answered, so a near-duplicate of a chosen frame is worth little.
"""

import math
from collections import deque
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from skyshift.adaptation.glances import Glance, glance
from skyshift.boxes import Detections, Floats
from skyshift.console import track
from skyshift.data.dataset import Sample
from skyshift.data.imagery.raster import RasterImage
from skyshift.data.imagery.resampling import size_at
from skyshift.data.windows import WINDOW_SIDE, Scene, grid_of
from skyshift.models.predictor import TorchPredictor

POOL_IMAGES = 2000
POOL_MEGAPIXELS = 400
LEAST_CHOICE = 3
"""The pool holds this many times the images asked for, whatever the limits above."""
MOST_QUESTIONS = 6000
SHARPNESS = 4
SCENE_WEIGHT = 0.03
"""Whole scenes are questions too, since ground where nothing is detected may hide misses."""


def worth_labelling(predictor: TorchPredictor, pool: Sequence[Sample], count: int) -> list[Sample]:
    """The best `count` of the pool, best first; a smaller count gives the start of the list.

    No label is looked at. `pool_of` makes a pool from imagery of any size.
    """
    glances = [glance(predictor, sample) for sample in track(pool, "Looking at the target")]
    return [pool[index] for index in rank(glances, predictor.card.threshold, count)]


def pool_of(samples: Sequence[Sample], gsd_m: float | None, count: int) -> list[Sample]:
    """A bounded, fixed, random part of the imagery, with large rasters as windows."""
    random, pool = np.random.default_rng(0), list[Sample]()
    queue = deque(_parts(samples[i], gsd_m, random) for i in random.permutation(len(samples)))
    left = POOL_MEGAPIXELS * 1e6
    while queue and (len(pool) < LEAST_CHOICE * count or (len(pool) < POOL_IMAGES and left > 0)):
        parts = queue.popleft()
        if part := next(parts, None):
            pool.append(part)
            left -= math.prod(size_at(part.image, part.gsd_m, gsd_m))
            queue.append(parts)
    return pool


def _parts(sample: Sample, gsd_m: float | None, random: np.random.Generator) -> Iterator[Sample]:
    image = sample.image
    if not isinstance(image, RasterImage):
        yield sample
        return
    side = round(WINDOW_SIDE * image.size[0] / size_at(image, sample.gsd_m, gsd_m)[0])
    grid = grid_of(image.size, side if max(image.size) > 1.5 * side else 2 * side)
    scene = Scene(sample)
    for window in (grid[index] for index in random.permutation(len(grid))):
        if image.data_share(window) > 0:
            yield scene.window(window, image.view(window)) if grid[1:] else sample


def rank(glances: Sequence[Glance], threshold: float, count: int) -> list[int]:
    """Indices of the best `count` glances. Doubt is greatest at the model's own `threshold`."""
    scenes = np.stack([each.scene for each in glances])
    answers = _likeness_to(scenes)(scenes)
    weights = np.full(len(scenes), SCENE_WEIGHT / len(scenes))
    if any(len(each.found) for each in glances):
        of_objects, doubts = _object_answers(glances, threshold)
        answers, weights = np.hstack([answers, of_objects]), np.append(weights, doubts)
    weights = weights.astype(np.float32)
    chosen: list[int] = []
    for _ in range(min(count, len(glances))):
        gains = answers @ weights
        gains[chosen] = -1
        chosen.append(int(gains.argmax()))
        answers -= np.minimum(answers, answers[chosen[-1]])
    return chosen


def _object_answers(glances: Sequence[Glance], threshold: float) -> tuple[Floats, Floats]:
    """How well each image answers each question, and the questions' weights."""
    found = Detections.join([each.found for each in glances])
    belief = np.interp(found.scores, [0, threshold, 1], [0, 0.5, 1])
    doubts = belief * (1 - belief) + 1e-3
    doubts /= np.sqrt(np.bincount(found.classes, doubts))[found.classes]
    asked = np.random.default_rng(0).permutation(len(found))[:MOST_QUESTIONS]
    rows = [row for each in glances for row in each.objects]
    likeness = _likeness_to(np.stack([rows[index] for index in asked]))
    classes = found.classes[asked]
    answers = [
        (likeness(each.objects) * (each.found.classes[:, None] == classes)).max(0, initial=0)
        for each in glances
    ]
    return np.stack(answers), doubts[asked] / doubts[asked].sum()


def _likeness_to(known: Floats) -> Callable[[Floats], Floats]:
    """A function of features (N, C) that gives (N, len(known)), from 0 to 1 for the same."""
    mean, spread = known.mean(0, np.float32), known.std(0, np.float32) + np.float32(1e-6)

    def directions(features: Floats) -> Floats:
        centred = (features - mean) / spread
        return centred / np.linalg.norm(centred, axis=1, keepdims=True).clip(1e-6)

    across = directions(known).T
    return lambda features: np.exp(SHARPNESS * (directions(features) @ across - 1))
