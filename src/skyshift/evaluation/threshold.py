"""Choosing the score threshold that is stored with a model."""

from collections.abc import Sequence

import numpy as np

from skyshift.boxes import Detections
from skyshift.data.dataset import Dataset
from skyshift.evaluation.matching import EXCUSED, HIT, match
from skyshift.evaluation.protocols import scored_pairs

PLATEAU = 0.99


def best_f1_threshold(
    dataset: Dataset, detections: Sequence[Detections], default: float = 0.5
) -> float:
    """The threshold with the best F1 at IoU 0.5 over all classes; `default` if nothing is hit.

    On a small set F1 is flat over a wide range and its very peak is luck, so this is the middle
    of the thresholds that come within 1% of the peak, moved to the nearest one that does.
    """
    pairs = scored_pairs(dataset, detections)
    outcomes = np.concatenate([np.zeros(0), *(match(s, found).outcomes for s, found in pairs)])
    if not (outcomes == HIT).any():
        return default
    scores = np.concatenate([found.scores for _, found in pairs]).astype(float)
    levels, level = np.unique(scores[outcomes != EXCUSED], return_inverse=True)
    reported = np.bincount(level)[::-1].cumsum()[::-1]
    hits = np.bincount(level, outcomes[outcomes != EXCUSED] == HIT)[::-1].cumsum()[::-1]
    f1 = 2 * hits / (reported + sum(len(sample.boxes) for sample, _ in pairs))
    # Any threshold between a level and the one below it reports the same detections.
    good = f1 >= PLATEAU * f1.max()
    low, high = np.append(0, levels[:-1])[good], levels[good]
    middle = (low[0] + high[-1]) / 2
    if ((low < middle) & (middle <= high)).any():
        return float(middle)
    centres = (low + high) / 2
    return float(centres[np.abs(centres - middle).argmin()])
