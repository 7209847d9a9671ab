"""A classifier of RGB crops, taught by the sure detections, decides the doubtful ones."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import timm
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from skyshift.boxes import Detections, iou
from skyshift.data.dataset import Pixels, Sample
from skyshift.errors import SkyshiftError
from skyshift.models.predictor import as_tensor
from skyshift.synthesis.diffusion.fitting import fit
from skyshift.synthesis.diffusion.pipelines import mixed_precision
from skyshift.synthesis.diffusion.settings import ClassifierSettings

FALSE, TRUE, DOUBTFUL, DUPLICATE = range(4)
CROP_SIDE = 64
DUPLICATE_IOU = 0.3
MOST_FALSE = 4
"""Of one image, to teach with."""


def verdicts_of(found: Detections, low: float, high: float, trust_top: bool) -> NDArray[np.int64]:
    """For detections in order of score."""
    verdicts = np.select([found.scores >= high, found.scores >= low], [TRUE, DOUBTFUL], FALSE)
    if trust_top:
        verdicts[:1] = TRUE
    # A weak second box on an object shows that object, and must not be taught as false.
    repeats = (iou(found.boxes, found.boxes[verdicts != FALSE]) > DUPLICATE_IOU).any(1)
    verdicts[(verdicts == FALSE) & repeats] = DUPLICATE
    return verdicts


def build_classifier(settings: ClassifierSettings) -> Any:
    try:
        return timm.create_model(settings.backbone, settings.pretrained, num_classes=1)
    except (OSError, RuntimeError) as error:
        raise SkyshiftError(
            f"classifier.backbone {settings.backbone} could not be loaded: {error} Check the name "
            "and the connection to huggingface.co."
        ) from error


def refine(
    samples: Sequence[Sample],
    found: Sequence[Detections],
    verdicts: Sequence[NDArray[np.int64]],
    settings: ClassifierSettings,
    checkpoint: Path,
    seed: int,
    device: torch.device,
) -> list[NDArray[np.bool_]] | None:
    """Which detections to keep; None if there are no true or no false ones to learn from."""
    flat = np.concatenate(verdicts)
    if not (flat == DOUBTFUL).any():
        return [each == TRUE for each in verdicts]
    if not {TRUE, FALSE} <= set(flat.tolist()):
        return None
    crops: dict[int, list[Pixels]] = {FALSE: [], TRUE: [], DOUBTFUL: []}
    for sample, detections, own in zip(samples, found, verdicts, strict=True):
        pixels = sample.image.read()
        for verdict, kept in crops.items():
            boxes = detections.boxes[own == verdict][: MOST_FALSE if verdict == FALSE else None]
            kept += [_crop(pixels, box) for box in boxes]
    torch.manual_seed(seed)
    # Batch norm keeps ImageNet's statistics, so that the weights are the whole state.
    net = build_classifier(settings).to(device, memory_format=torch.channels_last).eval()
    mean, spread = (
        torch.tensor(net.pretrained_cfg[key], device=device).view(3, 1, 1)
        for key in ("mean", "std")
    )

    def logits(batch: Sequence[Pixels]) -> Tensor:
        with mixed_precision(device):
            return net((as_tensor(np.stack(batch), device) - mean) / spread)[:, 0].float()

    def losses(rng: np.random.Generator) -> Iterator[Tensor]:
        truths = [index % 2 for index in range(settings.batch)]
        chosen = (crops[truth][rng.integers(len(crops[truth]))] for truth in truths)
        batch = [np.rot90(crop, int(rng.integers(4))) for crop in chosen]
        yield binary_cross_entropy_with_logits(logits(batch), torch.tensor(truths).to(mean))

    steps = math.ceil(settings.epochs * (len(crops[TRUE]) + len(crops[FALSE])) / settings.batch)
    fit(net, losses, steps, settings.rate, checkpoint, "classifier", seed)
    doubtful, keep = crops[DOUBTFUL], flat == TRUE
    with torch.no_grad():
        starts = range(0, len(doubtful), settings.batch)
        votes = torch.cat([logits(doubtful[at : at + settings.batch]) for at in starts])
    keep[flat == DOUBTFUL] = (votes > 0).cpu().numpy()
    return np.split(keep, np.cumsum([len(each) for each in verdicts[:-1]], dtype=int))


def _crop(pixels: Pixels, box: NDArray) -> Pixels:
    (x1, y1), (x2, y2) = np.floor(box[:2]).astype(int), np.ceil(box[2:]).astype(int)
    return cv2.resize(pixels[y1:y2, x1:x2], (CROP_SIDE, CROP_SIDE))  # type: ignore[return-value]
