"""A tiny model file that finds boxes everywhere, without the cost of training it."""

import tiny
import torch

from skyshift.inference.predictor import ModelCard
from skyshift.models.spec import Conditioning, Framing
from skyshift.models.storage import StoredModel, build_detector, save_model


def save_untrained(path, conditioned=False, seed=0, classes=tiny.SOURCE.classes, **card):
    torch.manual_seed(seed)
    spec = tiny.SPEC.model_copy(update={"conditioning": Conditioning() if conditioned else None})
    card = ModelCard(classes=classes, threshold=0.4, needs_altitude=conditioned, **card)
    detector = build_detector(spec, len(classes))
    for bias in (p for name, p in detector.named_parameters() if name.endswith("bias")):
        bias.data.clamp_(min=0)
    save_model(StoredModel(detector, spec, card, Framing()), path)
    return path
