"""One file's share of `detect`, in a form that can be sent to another process or machine."""

import pickle
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from uuid import uuid4

import numpy as np

from skyshift.boxes import Detections
from skyshift.data.dataset import Sample
from skyshift.data.imagery.video_file import VideoFile
from skyshift.data.labels.vector_files import Layer
from skyshift.data.telemetry.flight import Flight
from skyshift.data.telemetry.hints import Hints
from skyshift.data.telemetry.pose import Pose
from skyshift.errors import SkyshiftError
from skyshift.files import stamp
from skyshift.inference.model import Model
from skyshift.inference.outputs import write_picture
from skyshift.inference.placing import why_unplaced
from skyshift.inference.searching import search
from skyshift.inference.tiling import Tiling
from skyshift.inference.video_frames import check_altitudes
from skyshift.workflows.detect_progress import digest
from skyshift.workflows.detect_video import detect_video
from skyshift.workflows.load import load


@dataclass(frozen=True)
class ModelRecipe:
    """A model as each worker opens it for itself."""

    source: Path | Model
    device: str | None
    tile: int | None
    overlap: int | None
    altitude_m: float | None = None
    runtime: str | None = None
    export: Path | None = None
    """A cached export of `source`, to run in its place."""

    @cached_property
    def identity(self) -> str:
        """Differs whenever the weights do."""
        if isinstance(self.source, Model):
            try:
                return digest(pickle.dumps(self.source))
            except (pickle.PicklingError, AttributeError, TypeError):
                return uuid4().hex
        files = sorted(self.source.glob("*.safetensors")) if self.source.is_dir() else [self.source]
        return digest([(file, stamp(file)) for file in files])

    def load(self) -> Model:
        if isinstance(self.source, Model):
            return self.source
        return _load(self.export or self.source, self.identity, self.device, self.runtime)

    def open(self) -> Model:
        model = self.load()
        tile = model.tiling.tile if self.tile is None else self.tile
        overlap = model.tiling.overlap if self.overlap is None else self.overlap
        altitude_m = self.altitude_m or model.altitude_m
        return Model(model.predictor, Tiling(tile, overlap), model.iou, altitude_m)


@lru_cache(maxsize=1)
def _load(path: Path, _identity: str, device: str | None, runtime: str | None) -> Model:
    return load(path, device=device, runtime=runtime)


@dataclass(frozen=True)
class Settings:
    """What all the files of one run share."""

    model: ModelRecipe
    threshold: float
    area: Layer | None
    needs_map: bool
    needs_earth: bool
    progress_folder: Path


@dataclass(frozen=True)
class ImageJob:
    settings: Settings
    sample: Sample
    pose: Pose
    picture: Path | None

    def __str__(self) -> str:
        return str(self.sample.image.path)

    @cached_property
    def key(self) -> str:
        """Differs whenever the result could."""
        sample, path = self.sample, self.sample.image.path
        known = sample.gsd_m, sample.altitude_m, self.pose
        return digest((sample.name, path and stamp(path), known, self.picture))

    def run(self) -> Detections:
        settings, image, model = self.settings, self.sample.image, self.settings.model.open()
        if settings.needs_map and (reason := why_unplaced(image, self.pose, settings.needs_earth)):
            image.size  # noqa: B018 (a damaged file is to be reported as such)
            raise SkyshiftError(
                f"{image.path}: cannot be placed on a map, as {reason}. "
                "Results in .csv or .json, without --aoi, need no position."
            )
        journal = settings.progress_folder / f"{self.key}.jsonl"
        found = search(model, self.sample, self.pose, settings.threshold, settings.area, journal)
        if self.picture:
            write_picture(self.picture, image, found, model.card.classes)
        return found


@dataclass(frozen=True)
class VideoJob:
    settings: Settings
    path: Path
    out: Path
    gsd_m: float | None
    stride: int
    hints: Hints

    def __str__(self) -> str:
        return str(self.path)

    def check_altitudes(self, model: Model) -> None:
        try:
            video = VideoFile(self.path)
            flight = Flight.of(video, self.hints)
        except (SkyshiftError, OSError):
            return  # a damaged file fails in its turn, and alone
        check_altitudes(model, video, flight)

    @cached_property
    def key(self) -> str:
        return digest((self.path, stamp(self.path), self.gsd_m, self.stride, self.hints))

    def run(self) -> Detections:
        """Write the video's own outputs. Returns each counted object, without a box."""
        objects = detect_video(
            self.settings.model.open(),
            self.path,
            self.out,
            threshold=self.settings.threshold,
            gsd_m=self.gsd_m,
            stride=self.stride,
            hints=self.hints,
            overwrite=True,
        ).objects
        scores, classes = [item.score for item in objects], [item.label for item in objects]
        return Detections(np.zeros((len(objects), 4)), np.array(scores), np.array(classes, int))


def run_job(job: ImageJob | VideoJob) -> Detections:
    return job.run()
