"""Choosing what runs the model for `detect`, by the length of the job."""

import math
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path

from skyshift.data.dataset import Dataset, Sample
from skyshift.data.imagery.memory import ArrayImage
from skyshift.data.imagery.resampling import size_at
from skyshift.data.imagery.video_file import VideoFile
from skyshift.data.labels.vector_area import outline
from skyshift.data.labels.vector_files import Layer, shapely
from skyshift.data.telemetry.flight import Flight
from skyshift.data.telemetry.hints import Hints
from skyshift.data.telemetry.images import PhotoPoses
from skyshift.deployment.cache import CachedExports
from skyshift.deployment.exporting import runtime_of
from skyshift.errors import SkyshiftError
from skyshift.files import weights_of
from skyshift.inference.placing import georeference_of
from skyshift.workflows import export_cache
from skyshift.workflows.detect_jobs import ModelRecipe

Share = tuple[Sample, float]
"""An image, and how many times its area the job holds."""


def image_shares(dataset: Dataset, hints: Hints, area: Layer | None) -> Iterator[Share]:
    poses = PhotoPoses(hints)
    for sample in dataset.samples:
        with suppress(SkyshiftError, OSError):  # a damaged file fails in its turn
            image, share = sample.image, 1.0
            gsd_m = sample.gsd_m or (poses.of(image.path).gsd_m(image.size) if image.path else None)
            if area and (georeference := georeference_of(image)):
                whole = shapely().box(0, 0, *image.size)
                share = outline(area, georeference).intersection(whole).area / whole.area
            yield replace(sample, gsd_m=gsd_m), share


def video_shares(
    paths: Iterable[Path], hints: Hints, gsd_m: float | None, stride: int
) -> Iterator[Share]:
    for path in paths:
        with suppress(SkyshiftError, OSError, StopIteration):
            video = VideoFile(path)
            own = Flight.of(video, hints).at((video.duration_s or 0) / 2).gsd_m(video.size)
            with closing(video.frames()) as frames:  # type: ignore[type-var]
                first = Sample(path.name, ArrayImage(next(frames)[2]), gsd_m=gsd_m or own)
            yield first, (video.frame_count or 0) / max(stride, 1)


def accelerated(recipe: ModelRecipe, shares: Iterable[Share]) -> ModelRecipe:
    """The recipe with the fastest export of its weights, unless it names a runtime itself."""
    source = recipe.source
    if recipe.runtime not in (None, "auto") or not isinstance(source, Path):
        return recipe
    if (card := export_cache.card_of(source)) is None:
        return recipe
    samples, left = [], export_cache.long_job_pixels()
    for sample, share in shares:
        with suppress(SkyshiftError):
            left -= share * math.prod(size_at(sample.image, sample.gsd_m, card.gsd_m))
            if share:
                samples.append(sample)
        if left <= 0:
            break
    path = export_cache.fastest_export(source, recipe.device, samples * (left <= 0), recipe.open)
    if path is None:
        return recipe
    faster = replace(recipe, export=path, runtime=runtime_of(path), device="cpu")
    try:
        faster.load()
    except SkyshiftError:
        CachedExports(weights_of(source), recipe.device).discard()
        return recipe
    return faster
