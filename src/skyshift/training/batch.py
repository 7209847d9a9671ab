"""Crops joined into tensors on the training device."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from skyshift.models.interface import Targets
from skyshift.models.predictor import as_tensor
from skyshift.training.crops import Crop


@dataclass
class Batch:
    images: Tensor
    """The weak view: posed, but in its own colours."""
    targets: Targets | None
    """None for unlabelled crops."""
    altitude: Tensor
    """Metres, and NaN where unknown."""
    weight: float = 1.0


def collate(crops: list[Crop], device: torch.device) -> Batch:
    images = as_tensor(np.stack([crop.pixels for crop in crops]), device)
    altitude = np.array([crop.altitude_m for crop in crops], np.float32)
    return Batch(images, targets_of(crops, device), torch.as_tensor(altitude, device=device))


def targets_of(crops: list[Crop], device: torch.device) -> Targets:
    def join(parts: list[np.ndarray], dtype: torch.dtype) -> Tensor:
        return torch.as_tensor(np.concatenate(parts), dtype=dtype, device=device)

    boxes = join([crop.boxes for crop in crops], torch.float32)
    return Targets(
        boxes=boxes,
        classes=join([crop.classes for crop in crops], torch.long),
        weights=boxes.new_ones(len(boxes)),
        image=join([np.full(len(crop.boxes), i) for i, crop in enumerate(crops)], torch.long),
        ignore=join([crop.ignore for crop in crops], torch.float32),
        ignore_classes=join([crop.ignore_classes for crop in crops], torch.long),
        ignore_image=join(
            [np.full(len(crop.ignore), i) for i, crop in enumerate(crops)], torch.long
        ),
    )
