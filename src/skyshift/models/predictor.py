"""A torch detector behind the NumPy `Predictor` protocol."""

import copy
from itertools import pairwise

import numpy as np
import torch
from numpy.typing import NDArray
from timm.layers import ConvNormAct
from timm.models import FeatureListNet
from timm.models.resnet import BasicBlock, Bottleneck
from torch import Tensor, nn
from torch.nn.functional import pad
from torch.nn.utils import fuse_conv_bn_eval

from skyshift.boxes import Detections
from skyshift.inference.predictor import ModelCard, inside
from skyshift.models.devices import has_fast_bf16, pick_device
from skyshift.models.interface import Detector

_CONV_THEN_NORM = (nn.Sequential, BasicBlock, Bottleneck, ConvNormAct, FeatureListNet)


class TorchPredictor:
    """Holds its own copy of the detector. `rough` trades exact scores for speed, with bfloat16."""

    def __init__(
        self, detector: Detector, card: ModelCard, device: str | None = None, rough: bool = False
    ) -> None:
        self.card = card
        self.device = pick_device(device)
        self.rough = rough and has_fast_bf16(self.device)
        self.detector = copy.deepcopy(detector).eval().requires_grad_(False)
        _fold_batch_norm(self.detector)
        self.detector.to(self.device, memory_format=torch.channels_last)  # type: ignore[call-overload]

    @torch.inference_mode()
    def predict(
        self, images: NDArray[np.uint8], min_score: float, altitude_m: float | None = None
    ) -> list[Detections]:
        count, height, width, _ = images.shape
        multiple = self.detector.size_multiple
        batch = pad(as_tensor(images, self.device), (0, -width % multiple, 0, -height % multiple))
        altitude = None if altitude_m is None else batch.new_full((count,), altitude_m)
        with torch.autocast(self.device.type, torch.bfloat16, enabled=self.rough):
            boxes, scores = self.detector(batch, altitude)
        return candidates(boxes, scores, min_score, width, height)


def as_tensor(images: NDArray[np.uint8], device: torch.device) -> Tensor:
    """The one preprocessing: (B, H, W, 3) bytes to (B, 3, H, W) in 0..1, channels last."""
    writable = np.require(images, requirements=["C", "W"])
    return torch.from_numpy(writable).to(device).permute(0, 3, 1, 2).float().div_(255)


def candidates(
    boxes: Tensor, scores: Tensor, min_score: float, width: int, height: int
) -> list[Detections]:
    """Each image's decoded boxes that reach `min_score`, clipped, under their best class."""
    found = []
    for image_boxes, best, classes in zip(boxes, *scores.max(-1), strict=True):
        keep = best >= min_score
        arrays = [part[keep].cpu().numpy() for part in (image_boxes, best, classes)]
        found.append(inside(arrays[0], arrays[1], arrays[2], width, height))
    return found


def _fold_batch_norm(network: nn.Module) -> None:
    """Fold batch norm into the convolution before it, in the blocks whose wiring is known."""
    for block in list(network.modules()):
        if not isinstance(block, _CONV_THEN_NORM):
            continue
        for (conv_name, conv), (norm_name, norm) in pairwise(list(block.named_children())):
            if type(conv) is nn.Conv2d and isinstance(norm, nn.BatchNorm2d):
                setattr(block, conv_name, fuse_conv_bn_eval(conv, norm))
                # timm keeps the activation inside some of its norms.
                setattr(block, norm_name, getattr(norm, "act", nn.Identity()))
