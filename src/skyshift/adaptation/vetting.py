"""A second opinion on detections, from a frozen DINOv2 that the source never shaped.

A detector repeats its own mistakes, so self-training cannot find them. A linear probe on general
features makes other mistakes, and it spreads what is sure in the target to what looks alike.
"""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np
import timm
import torch
from torch import Tensor
from torch.nn.functional import normalize

from skyshift.boxes import Detections, Floats
from skyshift.data.dataset import Sample
from skyshift.errors import SkyshiftError
from skyshift.evaluation.matching import EXCUSED, HIT, match
from skyshift.inference.model import Model
from skyshift.models.devices import has_fast_bf16
from skyshift.models.predictor import as_tensor

ENCODER = "vit_small_patch14_dinov2.lvd142m"
SIDE = 70
"""Five patches: the object fills about the middle three."""
CONTEXT, LEAST_VIEW = 1.6, 28
MOST_EXAMPLES, MOST_VETTED = 1500, 5000
FEWEST_EXAMPLES = 5
SHORTEST = 20
"""Smaller objects are blobs to DINOv2, and its opinion of them does harm."""


def load_encoder() -> torch.nn.Module:
    try:
        return timm.create_model(ENCODER, pretrained=True, img_size=SIDE).eval()
    except (OSError, RuntimeError) as error:
        raise SkyshiftError(
            f"{ENCODER}, which vets pseudo-labels, could not be loaded: {error} Check the "
            "connection to huggingface.co, or use --method auto:vet=false."
        ) from error


class Vetter:
    """Learns from the hits and false alarms of `model` in labelled `source` images."""

    def __init__(self, model: Model, source: Sequence[Sample], device: torch.device) -> None:
        self.device = device
        self.encoder = load_encoder().to(
            device, torch.bfloat16 if has_fast_bf16(device) else torch.float32
        )
        examples, hits = [], []
        for sample, seen in zip(source, model.detect_samples(source, threshold=0.04), strict=True):
            found = seen[: MOST_EXAMPLES // 10]
            outcomes = match(sample, found).outcomes
            examples.append(found[outcomes != EXCUSED])
            hits += (outcomes[outcomes != EXCUSED] == HIT).tolist()
            if len(hits) >= MOST_EXAMPLES:
                break
        self.features = self._describe(source, examples)
        self.classes, self.hits = (
            Detections.join(examples).classes,
            torch.tensor(hits, dtype=torch.bool),
        )

    def reorder(self, samples: Sequence[Sample], found: list[Detections]) -> list[Detections]:
        """Deal each class's scores out again, the best to what both opinions favour.

        The scores themselves stay, so a threshold lets through as many boxes as before.
        """
        everything = Detections.join(found)
        scores, ends = everything.scores.copy(), np.cumsum([len(part) for part in found])[:-1]
        vetted = np.zeros(len(scores), bool)
        vetted[np.argsort(-scores)[:MOST_VETTED]] = True
        lengths = (everything.boxes[:, 2:] - everything.boxes[:, :2]).max(1)
        for index in np.unique(everything.classes):
            rows = everything.classes == index
            vetted[rows] &= np.median(lengths[rows]) >= SHORTEST
        features = self._describe(
            samples, [part[k] for part, k in zip(found, np.split(vetted, ends), strict=True)]
        )
        for index in np.unique(everything.classes[vetted]):
            rows = vetted & (everything.classes == index)
            known, hits = self.features[self.classes == index], self.hits[self.classes == index]
            if min(hits.sum(), (~hits).sum(), rows.sum()) < FEWEST_EXAMPLES:
                continue
            unknown, own = features[rows[vetted]], torch.as_tensor(scores[rows]).float()
            belief = own * _probe(known, hits, unknown, 5.0)
            sure, unlikely = belief > belief.quantile(0.75), belief < belief.quantile(0.4)
            taught = sure | unlikely
            belief = own * _probe(
                torch.cat([known, unknown[taught]]), torch.cat([hits, sure[taught]]), unknown, 2.0
            )
            scores[rows] = np.sort(scores[rows])[belief.argsort().argsort().numpy()]
        return [
            replace(part, scores=new)
            for part, new in zip(found, np.split(scores, ends), strict=True)
        ]

    @torch.no_grad()
    def _describe(self, samples: Sequence[Sample], found: list[Detections]) -> Tensor:
        """For each box: the features of its whole view, and of the middle patch."""
        views = []
        for sample, detections in zip(samples, found, strict=False):
            if len(detections):
                pixels = sample.image.read()
                views += [_view(pixels, box) for box in detections.boxes]
        parts = []
        for start in range(0, len(views), 64):
            images = (as_tensor(np.stack(views[start : start + 64]), self.device) - 0.45) / 0.225
            tokens = self.encoder.forward_features(images.to(next(self.encoder.parameters()).dtype))  # type: ignore[operator]
            parts.append(
                normalize(tokens[:, [0, tokens.shape[1] // 2]].float(), dim=-1).flatten(1).cpu()
            )
        return torch.cat(parts) if parts else torch.zeros(0, 0)


def _view(pixels: np.ndarray, box: Floats) -> np.ndarray:
    zoom = SIDE / max(CONTEXT * (box[2:] - box[:2]).max(), LEAST_VIEW)
    matrix = np.column_stack([np.eye(2) * zoom, SIDE / 2 - zoom * (box[:2] + box[2:]) / 2])
    return cv2.warpAffine(pixels, matrix, (SIDE, SIDE), borderMode=cv2.BORDER_REPLICATE)


def _probe(known: Tensor, hits: Tensor, unknown: Tensor, trust: float) -> Tensor:
    """Logistic regression with hits and misses weighted alike; `trust` is one over the penalty."""
    weights = torch.where(hits, 0.5 / hits.float().mean(), 0.5 / (~hits).float().mean())
    slopes, offset = (
        torch.zeros(known.shape[1], requires_grad=True),
        torch.zeros((), requires_grad=True),
    )
    optimiser = torch.optim.LBFGS([slopes, offset], max_iter=60, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        optimiser.zero_grad()
        errors = torch.nn.functional.binary_cross_entropy_with_logits(
            known @ slopes + offset, hits.float(), weights
        )
        total = errors + slopes.square().sum() / (2 * trust * len(hits))
        total.backward()
        return total

    optimiser.step(loss)
    return (unknown @ slopes + offset).sigmoid().detach()
