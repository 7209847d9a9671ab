"""Open a trained model."""

from pathlib import Path

from skyshift.files import StrPath
from skyshift.inference.model import Model


def load(model: StrPath, *, device: str | None = None) -> Model:
    """Open a run folder or a weights file. This runs no code from it and needs no network."""
    from skyshift.models.predictor import TorchPredictor
    from skyshift.models.storage import load_model

    stored = load_model(Path(model))
    return Model(TorchPredictor(stored.detector, stored.card, device))
