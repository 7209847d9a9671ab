"""Two domains as a run's models see them: predicted boxes, and a map of features."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from sklearn.manifold import TSNE
from sklearn.preprocessing import StandardScaler

from skyshift.adaptation.divergence import separation
from skyshift.adaptation.glances import Glance, glance
from skyshift.console import note, track
from skyshift.data.dataset import Dataset, Sample
from skyshift.reports.gap_page import Embedding
from skyshift.training.run_folder import RunFolder
from skyshift.workflows.watching import Watcher

FEWEST_IMAGES = 3
PERPLEXITY = 30


def open_models(path: Path, device: str | None) -> dict[str, Watcher]:
    """The final model comes last."""
    before = RunFolder(path).unadapted
    paths = {"unadapted": before, "final": path} if before.is_file() else {"final": path}
    return {name: Watcher(file, device, None) for name, file in paths.items()}


def through_models(
    models: dict[str, Watcher], sides: list[list[Sample]]
) -> tuple[list[Dataset], dict[str, Embedding]]:
    """Each side with the final model's boxes, and each model's map."""
    maps = {}
    for name, watcher in models.items():
        glances = [
            [glance(watcher.predictor, s) for s in track(samples, f"Running the {name} model")]
            for samples in sides
        ]
        if min(map(len, sides)) >= FEWEST_IMAGES:
            maps[name] = _embedding(*glances)
    if not maps:
        note(f"A map of features needs {FEWEST_IMAGES} images of each domain, so there is none.")

    def predicted(sample: Sample, seen: Glance) -> Sample:
        found = seen.found[seen.found.scores >= watcher.model.card.threshold]
        return replace(sample, boxes=found.boxes, classes=found.classes)

    pairs, classes = zip(sides, glances, strict=True), watcher.model.card.classes
    return [Dataset(list(map(predicted, *pair)), classes) for pair in pairs], maps


def _embedding(source: list[Glance], target: list[Glance]) -> Embedding:
    features = StandardScaler().fit_transform([each.scene for each in (*source, *target)])
    perplexity, split = min(PERPLEXITY, (len(features) - 1) / 3), len(source)
    points = np.zeros((len(features), 2))
    if np.ptp(features, axis=0).any():
        points = TSNE(perplexity=perplexity, random_state=0).fit_transform(features)
    return Embedding(
        separation(features[:split], features[split:]),
        (points[:split].tolist(), points[split:].tolist()),
    )
