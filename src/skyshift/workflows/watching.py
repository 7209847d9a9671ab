"""A model opened for its features as well as its detections."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from skyshift.data.dataset import Sample
from skyshift.inference.model import Model
from skyshift.models.predictor import TorchPredictor
from skyshift.models.storage import load_model


class Watcher:
    def __init__(self, path: Path, device: str | None, altitude_m: float | None) -> None:
        stored = load_model(path)
        self.predictor = TorchPredictor(stored.detector, stored.card, device)
        self.model = Model(self.predictor, altitude_m=altitude_m)

    def told(self, samples: Sequence[Sample]) -> list[Sample]:
        """The samples, with the altitude that a conditioned model needs where they record none."""
        self.model.check_altitudes(s.image.path or s.name for s in samples if s.altitude_m is None)
        given = self.model.altitude_m
        return [replace(s, altitude_m=given) if s.altitude_m is None else s for s in samples]
