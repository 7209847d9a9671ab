"""What each runtime and precision costs and loses on this machine."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from skyshift.console import note
from skyshift.data.altitude_bands import check_altitude
from skyshift.data.dataset import Dataset, Sample
from skyshift.data.imagery.memory import ArrayImage
from skyshift.data.unlabelled import existing
from skyshift.deployment.checking import TOLERANCES
from skyshift.deployment.exporting import CHECKED_VIEWS, SUFFIXES, Exporter, files_of
from skyshift.deployment.timing import power_readings, seconds_each
from skyshift.deployment.views import View, pick_views
from skyshift.errors import SkyshiftError
from skyshift.files import StrPath
from skyshift.inference.exported import ExportedPredictor, check_runtime, installed, is_exported
from skyshift.inference.model import Model
from skyshift.inference.predictor import Predictor
from skyshift.inference.runtimes.network import gpu_index
from skyshift.workflows.evaluate import evaluate
from skyshift.workflows.export_cache import weights_of
from skyshift.workflows.export_inputs import (
    CALIBRATION_VIEWS,
    can_be_exported,
    check_precision,
    read_imagery,
    with_altitude,
)
from skyshift.workflows.load import load

WARM_UP, DISTINCT_FRAMES = 3, 8
LONGEST_SIDE, MOST_FRAMES = 8192, 100_000


@dataclass(frozen=True)
class Measurement:
    runtime: str
    precision: str
    device: str
    megabytes: float
    median_ms: float
    p99_ms: float
    frames_a_second: float
    ap50: float | None
    ap50_lost: float | None
    watts: float | None
    passes_check: bool | None
    """None for the model as it was given."""


@dataclass(frozen=True)
class Profile:
    rows: list[Measurement]
    """The model as it was given comes first."""
    size: tuple[int, int]
    frames: int
    images: int
    """How many were scored."""
    labelled: bool
    """If not, the first row's own detections stood for the labels."""

    def as_dict(self) -> dict[str, Any]:
        return asdict(self)


def profile(
    model: StrPath,
    *,
    data: StrPath | None = None,
    size: tuple[int, int] = (1024, 540),
    frames: int = 100,
    limit: int = 100,
    runtime: str | None = None,
    precision: str | None = None,
    classes: str | None = None,
    gsd_m: float | None = None,
    altitude_m: float | None = None,
    device: str | None = None,
) -> Profile:
    """Time the model from pixels to boxes, and score it, in every form that can run here.

    `data` is imagery, with or without labels, of which `limit` images are scored: by default the
    run's own target. `runtime` and `precision` keep only such exports.
    """
    source = existing(model)
    check_runtime(runtime)
    check_precision(precision or "fp32")
    check_altitude(altitude_m)
    if not (
        0 < frames <= MOST_FRAMES and limit >= 0 and 0 < min(size) <= max(size) <= LONGEST_SIDE
    ):
        raise SkyshiftError(
            f"Give --frames from 1 to {MOST_FRAMES:,}, a --limit of 0 or more, and a --size of up "
            f"to {LONGEST_SIDE} px a side."
        )
    imagery = read_imagery(source, data, gsd_m, "test")
    given = load(source, device=device)
    if not can_be_exported(source, given) and runtime:
        given = load(source, device=device, runtime=runtime)
    original = with_altitude(given, imagery, altitude_m)
    views = pick_views(original, imagery.samples, CHECKED_VIEWS + CALIBRATION_VIEWS)
    labelled = data is not None and any(len(sample.boxes) for sample in imagery.samples)
    chosen = _spread(imagery, limit) if labelled else _model_labelled(original, views[:limit])
    truth = chosen if any(len(sample.boxes) for sample in chosen.samples) else None
    scoring = {"classes": classes if labelled else None, "altitude_m": original.altitude_m}
    measure = partial(_measure, _frames(views, size), frames, truth, scoring, device)
    files = files_of(source) if is_exported(source) else (weights_of(source),)
    rows = [measure(original.predictor, files)]
    if can_be_exported(source, given):
        exporter = Exporter(source, original.predictor, views, device)
        for predictor, files, passes in _exports(exporter, runtime, precision):
            rows.append(replace(measure(predictor, files), passes_check=passes))
    if (best := rows[0].ap50) is not None:
        rows[1:] = [replace(row, ap50_lost=best - (row.ap50 or 0)) for row in rows[1:]]
    return Profile(rows, size, frames, len(truth) if truth else 0, labelled)


def _exports(
    exporter: Exporter, only_runtime: str | None, only_precision: str | None
) -> Iterator[tuple[Predictor, tuple[Path, ...], bool]]:
    runtimes = installed(*SUFFIXES) if only_runtime in (None, "auto") else [str(only_runtime)]
    if not runtimes:
        note('No other runtime is installed. In the skyshift folder, run: pip install ".[export]"')
    with TemporaryDirectory() as folder:
        for runtime in filter(SUFFIXES.__contains__, runtimes):
            for precision in [only_precision] if only_precision else TOLERANCES:
                if (runtime, precision) == (getattr(exporter.original, "runtime", ""), "fp32"):
                    continue
                path = Path(folder, precision + SUFFIXES[runtime])
                try:
                    agreement, predictor = exporter.write(path, precision)
                except SkyshiftError as error:
                    if only_runtime == runtime:
                        raise
                    note(f"Leaving out {runtime} in {precision}. {error}")
                    continue
                yield predictor, files_of(path), agreement.difference <= TOLERANCES[precision]


def _spread(data: Dataset, limit: int) -> Dataset:
    """Labelled images from all over the data."""
    samples = [sample for sample in data.samples if sample.labelled]
    places = np.linspace(0, len(samples) - 1, min(limit, len(samples))).round().astype(int)
    return replace(data, samples=[samples[index] for index in places])


def _model_labelled(model: Model, views: Sequence[View]) -> Dataset:
    samples = []
    for index, view in enumerate(views):
        image, found = (
            ArrayImage(view.pixels),
            model.detect(view.pixels, altitude_m=view.altitude_m),
        )
        labels = found.boxes, found.classes
        samples.append(Sample(str(index), image, True, *labels, altitude_m=view.altitude_m))
    return Dataset(samples, model.card.classes)


def _frames(views: Sequence[View], size: tuple[int, int]) -> list[View]:
    """Real imagery, repeated to fill the frame, so that there are as many boxes as usual."""
    width, height = size
    frames = []
    for view in views[:DISTINCT_FRAMES]:
        down, across = np.ceil(np.divide((height, width), view.pixels.shape[:2])).astype(int)
        pixels = np.tile(view.pixels, (down, across, 1))[:height, :width]
        frames.append(replace(view, pixels=pixels.copy()))
    return frames


def _measure(
    frames: Sequence[View],
    count: int,
    truth: Dataset | None,
    scoring: dict[str, Any],
    device: str | None,
    predictor: Any,
    files: Sequence[Path],
) -> Measurement:
    if isinstance(predictor, ExportedPredictor):
        runtime, precision = predictor.runtime, predictor.network.header.precision
        place = "cuda" if predictor.network.on_gpu else "cpu"
    else:
        runtime, precision, place = "torch", "fp32", predictor.device.type
    note(f"Measuring {runtime} in {precision}.")
    model = Model(predictor)
    calls = [partial(model.detect, f.pixels, altitude_m=f.altitude_m) for f in frames]
    seconds_each(calls[:1] * WARM_UP)
    with power_readings(gpu_index(device) if place == "cuda" else None) as readings:
        seconds = seconds_each([calls[index % len(calls)] for index in range(count)])
    median, p99 = (1000 * np.percentile(seconds, [50, 99])).tolist()
    return Measurement(
        runtime,
        precision,
        place,
        megabytes=sum(file.stat().st_size for file in files) / 1e6,
        median_ms=median,
        p99_ms=p99,
        frames_a_second=count / math.fsum(seconds),
        ap50=evaluate(model, truth, **scoring).ap50 if truth else None,
        ap50_lost=None,
        watts=float(np.mean(readings)) if readings else None,
        passes_check=None,
    )
