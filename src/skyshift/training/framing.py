"""Fitting the crops to the data: how large its objects are, and whether it is seen at a slant."""

from collections.abc import Sequence

import numpy as np

from skyshift.data.dataset import Sample
from skyshift.models.spec import Framing
from skyshift.training.settings import OBLIQUE, CropSettings

GPU_BATCH, GPU_SIDE, LARGEST_SIDE = 32, 192, 512
ELONGATED, LOPSIDED, FEWEST_BOXES = 1.3, 0.85, 30


def framing_of(samples: Sequence[Sample]) -> Framing:
    boxes = np.concatenate([sample.boxes for sample in samples])
    classes = np.concatenate([sample.classes for sample in samples])
    longest, oblique = 0.0, False
    for index in np.unique(classes):
        width, height = (boxes[classes == index, 2:] - boxes[classes == index, :2]).T
        longest = max(longest, np.quantile(np.maximum(width, height), 0.75))
        # From above, objects point every way. At a slant, people are tall and vehicles wide.
        tall, wide = (height > ELONGATED * width).sum(), (width > ELONGATED * height).sum()
        oblique |= bool(max(tall, wide) >= max(FEWEST_BOXES, LOPSIDED * (tall + wide)))
    return Framing(side=min(int(np.ceil(1.2 * longest / 32) * 32), LARGEST_SIDE), oblique=oblique)


def framed(crops: CropSettings, framing: Framing, on_gpu: bool) -> CropSettings:
    """Fill in what the user has not set. Wider crops are fewer."""
    given, usual = crops.model_dump(exclude_unset=True), CropSettings()
    usual_side, usual_batch = (GPU_SIDE, GPU_BATCH) if on_gpu else (usual.side, usual.batch)
    side = given.get("side", max(framing.side, usual_side))
    batch = max(4, round(usual_batch * min(1, usual_side / side) ** 2))
    pose = OBLIQUE if framing.oblique else {}
    return CropSettings.model_validate({"side": side, "batch": batch} | pose | given)
