"""What a detector makes of an image: its detections, and its features."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from torch.nn.functional import grid_sample, pad

from skyshift.boxes import Detections, Floats
from skyshift.data.dataset import Sample
from skyshift.data.imagery.opening import for_windows
from skyshift.data.imagery.resampling import resized, size_at
from skyshift.data.windows import grid_of
from skyshift.inference.merging import SUPPRESSION_IOU, suppress
from skyshift.models.predictor import TorchPredictor, as_tensor, candidates

TILE = 1536
LOWEST_SCORE = 0.05
MOST_KEPT = 300


@dataclass(frozen=True)
class Glance:
    scene: Floats
    """The mean of each channel of each pyramid level."""
    found: Detections
    """The best detections, in the sample's own pixels. Tiles do not overlap, so they are rough."""
    objects: Floats
    """The pyramid at each detection's centre."""


@torch.inference_mode()
def glance(predictor: TorchPredictor, sample: Sample) -> Glance:
    size = size_at(sample.image, sample.gsd_m, predictor.card.gsd_m)
    image, detector = resized(for_windows(sample.image), size), predictor.detector
    scenes, parts, objects = [], [], []
    for window in grid_of(size, TILE):
        batch = as_tensor(image.read(window)[None], predictor.device)
        height, width = batch.shape[2:]
        batch = pad(
            batch, (0, -width % detector.size_multiple, 0, -height % detector.size_multiple)
        )
        altitude = batch.new_tensor([sample.altitude_m]) if predictor.card.needs_altitude else None
        levels = detector.features(batch, altitude)
        [found] = candidates(*detector.decode(detector.head(levels)), LOWEST_SCORE, width, height)
        found = suppress(found, SUPPRESSION_IOU)
        centres = (found.boxes[:, :2] + found.boxes[:, 2:]) / (batch.shape[3], batch.shape[2]) - 1
        places = batch.new_tensor(centres)[None, None]
        at_places = [grid_sample(level, places, align_corners=False) for level in levels]
        objects.append(torch.cat(at_places, 1)[0, :, 0].T.cpu().numpy())
        scenes.append(torch.cat([level.mean((2, 3))[0] for level in levels]).cpu().numpy())
        boxes = (found.boxes + np.tile(window[:2], 2)) * np.tile(
            np.divide(sample.image.size, size), 2
        )
        parts.append(replace(found, boxes=boxes))
    found = Detections.join(parts)
    best = np.argsort(-found.scores, kind="stable")[:MOST_KEPT]
    return Glance(np.mean(scenes, 0), found[best], np.concatenate(objects)[best].astype(np.float16))
