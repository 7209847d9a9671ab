"""How far apart two domains are in each of a few measures, by Jensen–Shannon divergence."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from skyshift.boxes import Floats, Ints, no_classes
from skyshift.data.dataset import Dataset, Sample
from skyshift.data.summary import all_boxes, relative_boxes

FEWEST_BOXES = 20
PIXELS_AN_IMAGE = 2000
BINS_A_BLUR = 3


@dataclass(frozen=True)
class Measure:
    title: str
    unit: str
    blur: float
    """Values this close count as alike, or 100 m and 101 m would be wholly different."""
    log: bool = False
    """Whether ratios matter; `blur` is then a share."""
    of_boxes: bool = False


MEASURES = {
    "scale": Measure("object size", "px", 0.1, log=True, of_boxes=True),
    "area": Measure("box area", "% of the image", 0.2, log=True, of_boxes=True),
    "aspect": Measure("aspect ratio", "wide to 1 high", 0.1, log=True, of_boxes=True),
    "x": Measure("horizontal position", "% from the left", 5, of_boxes=True),
    "y": Measure("vertical position", "% from the top", 5, of_boxes=True),
    "brightness": Measure("brightness", "L*", 3),
    "saturation": Measure("saturation", "C*", 3),
    "green_red": Measure("green to red tint", "a*", 3),
    "blue_yellow": Measure("blue to yellow tint", "b*", 3),
    "detail": Measure("fine detail", "L* a pixel", 0.25, log=True),
    "gsd": Measure("ground resolution", "m a pixel", 0.2, log=True),
    "image_size": Measure("image size", "megapixels", 0.4, log=True),
    "altitude": Measure("altitude", "m", 0.2, log=True),
}
Values = dict[str, Floats]
"""One domain's values, by the keys of `MEASURES`. Those of boxes are rows of value and class."""


@dataclass(frozen=True)
class Difference:
    divergence: float
    """In bits: 0 for the same distribution, 1 for two that share nothing."""
    medians: list[float]
    counts: list[int]
    bins: list[float]
    shares: list[list[float]]
    """Of source and target at each of the bins' centres, after the blur."""


def jensen_shannon(p: Floats, q: Floats) -> float:
    both = np.stack([p / p.sum(), q / q.sum()])
    ratios = np.divide(both, both.mean(0), out=np.ones_like(both), where=both > 0)
    return float(np.clip((both * np.log2(ratios)).sum() / 2, 0, 1))


def differences(source: Values, target: Values) -> dict[str, Difference]:
    """For each measure that both domains have enough values of."""
    found = {}
    for key, measure in MEASURES.items():
        sides = [side.get(key, np.zeros(0)) for side in (source, target)]
        if min(map(len, sides)) < (FEWEST_BOXES if measure.of_boxes else 1):
            continue
        if measure.of_boxes:
            weights = _same_mix(*(side[:, 1].astype(int) for side in sides))
            found[key] = _difference(measure, [side[:, 0] for side in sides], weights)
        else:
            found[key] = _difference(measure, sides, [np.ones(len(side)) for side in sides])
    return found


def _same_mix(*classes: Ints) -> list[Floats]:
    """Weights that give both sides one mix of classes, if they share any.

    Otherwise more buses would pass for larger objects, even from twice the height.
    """
    count = max(side.max() for side in classes) + 1
    shares = [np.bincount(side, minlength=count) / len(side) for side in classes]
    if not (common := np.minimum(*shares)).any():
        return [np.ones(len(side)) for side in classes]
    return [common[side] / share[side] for side, share in zip(classes, shares, strict=True)]


def _difference(measure: Measure, values: list[Floats], weights: list[Floats]) -> Difference:
    sides = [np.log(side) if measure.log else side for side in values]
    step, reach = measure.blur / BINS_A_BLUR, 3 * BINS_A_BLUR
    low, high = min(side.min() for side in sides), max(side.max() for side in sides)
    edges = low + step * (np.arange(-reach, (high - low) / step + reach + 2) - 0.5)
    kernel = cv2.getGaussianKernel(2 * reach + 1, BINS_A_BLUR).ravel()
    p, q = (
        np.convolve(np.histogram(side, edges, weights=w / w.sum())[0], kernel, "same")
        for side, w in zip(sides, weights, strict=True)
    )
    medians = [
        float(np.quantile(side, 0.5, method="inverted_cdf", weights=w))
        for side, w in zip(values, weights, strict=True)
    ]
    centres = edges[:-1] + step / 2
    return Difference(
        jensen_shannon(p, q),
        medians,
        list(map(len, values)),
        (np.exp(centres) if measure.log else centres).tolist(),
        [p.tolist(), q.tolist()],
    )


def box_values(samples: Sequence[Sample], whole: Sequence[Sample]) -> Values:
    """Area and position are shares of the frame, so they are taken only from `whole` images."""
    boxes = all_boxes(Dataset(samples))
    width, height = (boxes[:, 2:] - boxes[:, :2]).clip(0.1).T
    x, y, across, down = relative_boxes(whole).T
    own = {"scale": np.sqrt(width * height), "aspect": width / height}
    framed = {"area": (100 * across * down).clip(1e-9), "x": 100 * x, "y": 100 * y}
    return {
        key: np.column_stack([values, np.concatenate([no_classes(), *(s.classes for s in of)])])
        for measured, of in ((own, samples), (framed, whole))
        for key, values in measured.items()
    }


def colour_values(samples: Sequence[Sample]) -> Values:
    """CIELAB of some pixels of each image. Pure black is left out, as it stands for no data."""
    random, parts = np.random.default_rng(0), [np.zeros((0, 2, 3), np.uint8)]
    for pixels in (sample.image.read() for sample in samples):
        height, width = pixels.shape[:2]
        y, x = random.integers(0, (height, width), (PIXELS_AN_IMAGE, 2)).T
        neighbours = pixels[np.minimum(y + 1, height - 1), np.minimum(x + 1, width - 1)]
        pairs = np.stack([pixels[y, x], neighbours], 1)
        parts.append(pairs[pairs.max(2).min(1) > 0])
    if not len(pairs := np.concatenate(parts)):
        return {}
    lab = cv2.cvtColor(pairs.astype(np.float32) / 255, cv2.COLOR_RGB2Lab)
    light, a, b = lab[:, 0].T
    return {
        "brightness": light,
        "saturation": np.hypot(a, b),
        "green_red": a,
        "blue_yellow": b,
        # Offset, since a flat patch has no logarithm.
        "detail": np.abs(light - lab[:, 1, 0]) + 0.5,
    }


def separation(source: Floats, target: Floats) -> float:
    """The distance between two sets of features' means, in units of their own spread."""
    spread = np.sqrt((source.var(0) + target.var(0)).sum() / 2)
    return float(np.linalg.norm(source.mean(0) - target.mean(0)) / max(spread, 1e-9))
