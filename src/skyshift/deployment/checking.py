"""How far an export's detections are from the original's."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from skyshift.boxes import Detections, Floats
from skyshift.deployment.views import View
from skyshift.evaluation.matching import overlaps
from skyshift.inference.merging import suppress
from skyshift.inference.predictor import Predictor

TOLERANCES = {"fp32": 0.002, "fp16": 0.05, "int8": 0.15}
SHARE = 0.95
"""Of the detections must have a twin within the tolerance, in score and in 1 - IoU."""
FEWEST, MOST_CANDIDATES = 40, 2000


@dataclass(frozen=True)
class Agreement:
    difference: float
    """What `SHARE` of the detections stay within."""
    detections: int
    views: int
    confident: bool
    """Whether any detection reached the model's threshold."""


class Reference:
    """The original's answers, to hold any number of exports against."""

    def __init__(self, original: Predictor, views: Sequence[View]) -> None:
        # A second size shows that none was fixed in the graph.
        height, width = views[0].pixels.shape[:2]
        part = views[0].pixels[: height * 5 // 8 + 1, : width * 7 // 8 + 1]
        self.views = [*views, replace(views[0], pixels=part)]
        self._threshold = original.card.threshold
        self._candidates = self._ask(original)
        self._found = list(map(_suppressed, self._candidates))

    def agreement(self, export: Predictor) -> Agreement:
        """Over both models' detections from half the threshold up, or else the best few."""
        scores = np.sort(np.concatenate([[0.0], *(found.scores for found in self._found)]))
        level = min(self._threshold / 2, scores[-FEWEST:][0])
        theirs = self._ask(export)
        lost = [_distances(*pair, level) for pair in zip(self._found, theirs, strict=True)]
        added = [
            _distances(_suppressed(found), ours, level)
            for found, ours in zip(theirs, self._candidates, strict=True)
        ]
        worst = max(np.quantile(np.concatenate([[0.0], *side]), SHARE) for side in (lost, added))
        confident = bool(scores[-1] >= self._threshold)
        return Agreement(float(worst), sum(map(len, lost)), len(self.views), confident)

    def _ask(self, predictor: Predictor) -> list[Detections]:
        return [predictor.predict(view.pixels[None], 0, view.altitude_m)[0] for view in self.views]


def _suppressed(candidates: Detections) -> Detections:
    return suppress(candidates[np.argsort(-candidates.scores)[:MOST_CANDIDATES]])


def _distances(found: Detections, candidates: Detections, level: float) -> Floats:
    """From each detection to its nearest twin. One that has none has lost its whole score.

    Twins are sought before suppression, where a near tie may fall either way.
    """
    found, candidates = found[found.scores >= level], candidates[candidates.scores >= level / 4]
    rows, twins, shares = overlaps(found.boxes, candidates.boxes, 0.5)
    apart = np.maximum(1 - shares, np.abs(found.scores[rows] - candidates.scores[twins]))
    same = found.classes[rows] == candidates.classes[twins]
    distances = found.scores.astype(float)
    np.minimum.at(distances, rows[same], apart[same])
    return distances
