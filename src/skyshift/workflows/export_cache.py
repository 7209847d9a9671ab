"""Running a run folder on another runtime, through an export that the user never sees."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from safetensors import SafetensorError, safe_open

from skyshift.console import note
from skyshift.data.dataset import Sample
from skyshift.deployment.cache import CachedExports
from skyshift.deployment.exporting import Exporter, files_of, runtime_of
from skyshift.deployment.timing import seconds_each
from skyshift.deployment.views import pick_views
from skyshift.errors import SkyshiftError
from skyshift.files import weights_of
from skyshift.inference.exported import ExportedPredictor, installed
from skyshift.inference.model import Model
from skyshift.inference.predictor import ModelCard
from skyshift.inference.runtimes.network import threads
from skyshift.workflows.executors import cores
from skyshift.workflows.export_inputs import ANY_ALTITUDE_M, read_imagery
from skyshift.workflows.load import load

VIEWS, MOST_VIEWS_SEARCHED = 2, 16
LEAST_PIXELS, PIXELS_A_CORE = 50e6, 25e6
"""A job this long saves more than its export costs."""
START_UP = 1.5
"""What importing torch adds to a short job, at the least."""
LEAST_GAIN = 1.1
"""Without bfloat16, FP16 is no faster, and must not change the results by a lucky timing."""
CONTENDERS = (("openvino", "fp16"), ("openvino", "fp32"), ("onnxruntime", "fp32"))


def long_job_pixels() -> float:
    return max(LEAST_PIXELS, PIXELS_A_CORE * (threads() or cores()))


def card_of(model: Path) -> ModelCard | None:
    """Read without torch. None for a file that `load` will have to explain."""
    with (
        suppress(OSError, SafetensorError, KeyError, TypeError, ValueError),
        safe_open(weights_of(model), "np") as stored,
    ):
        return ModelCard.model_validate_json(stored.metadata()["skyshift/1"])
    return None


def cached_export(model: Path, runtime: str, device: str | None) -> Model:
    """The model in FP32 on `runtime`."""
    if card_of(model) is None:
        load(model, device="cpu")  # raises the error that says what is wrong
    cache = CachedExports(weights_of(model), device)
    path = cache.path(runtime, "fp32")
    if cache.holds(path):
        with suppress(SkyshiftError):
            return Model(ExportedPredictor(path, runtime, device))
    original = load(model, device="cpu")
    exporter = _exporter(model, original, read_imagery(model, None).samples, device)
    try:
        with cache.adding() as own:
            exporter.export(own / path.name, "fp32")
    except OSError as error:
        raise SkyshiftError(
            f"{cache.folder.parent}: cannot hold the export for --runtime {runtime} "
            f"({error.strerror or error}). Set XDG_CACHE_HOME to another folder, or give a file "
            "that `skyshift export` wrote."
        ) from error
    return Model(ExportedPredictor(path, runtime, device))


def fastest_export(
    model: Path, device: str | None, long_job: Sequence[Sample], on_torch: Callable[[], Model]
) -> Path | None:
    """The export to run in place of torch, if there is a faster one.

    Only a long job, given by some of its images, makes exports, and only it may run in 16 bits.
    """
    runtimes = installed("openvino", "onnxruntime")
    if device not in (None, "cpu") or not runtimes:
        return None
    cache = CachedExports(weights_of(model), device)
    paths = {cache.path(*pair): pair[1] for pair in CONTENDERS if pair[0] in runtimes}
    seconds = cache.timings()
    if long_job and not seconds and installed("onnx"):
        original = on_torch()
        if original.predictor.device.type != "cpu":  # type: ignore[attr-defined]
            return None
        try:
            seconds = _race(_exporter(model, original, long_job, "cpu"), paths, cache)
        except (SkyshiftError, OSError) as error:
            note(f"Running on torch, as no export could be made. {error}")
            return None
    costs = {
        path: seconds.get(path.name, math.inf) * (1 if precision == "fp32" else LEAST_GAIN)
        for path, precision in paths.items()
        if cache.holds(path) and (long_job or precision == "fp32")
    }
    best = min(costs, key=costs.__getitem__, default=None)
    bar = seconds.get("torch", math.inf) * (1 if long_job else START_UP)
    if best is None or seconds.get(best.name, 0) > bar or (long_job and not seconds):
        return None
    if long_job:
        note(f"Running on {runtime_of(best)} in {paths[best]}. --runtime chooses another.")
    return best


def _exporter(
    model: Path, original: Model, samples: Sequence[Sample], device: str | None
) -> Exporter:
    """One that checks on a few tiles, with objects in them if a short search finds any."""
    told = Model(original.predictor, altitude_m=ANY_ALTITUDE_M)
    for count in (VIEWS, MOST_VIEWS_SEARCHED):
        views = pick_views(told, samples, count)
        objects = [len(told.detect(view.pixels, altitude_m=view.altitude_m)) for view in views]
        if any(objects):
            break
    best = sorted(range(len(views)), key=objects.__getitem__, reverse=True)[:VIEWS]
    return Exporter(model, original.predictor, [views[index] for index in best], device)


def _race(exporter: Exporter, paths: dict[Path, str], cache: CachedExports) -> dict[str, float]:
    """Time torch, and each export that passes its check."""
    predictors, view = {"torch": exporter.original}, exporter.views[0]
    with cache.adding() as own:
        note(f"Finding this machine's fastest runtime, once. Exports are kept in {cache.folder}")
        for path, precision in paths.items():
            with suppress(SkyshiftError):
                agreement, predictors[path.name] = exporter.export(own / path.name, precision)
                if precision != "fp32" and not agreement.confident:
                    del predictors[path.name]
                    for file in files_of(own / path.name):
                        file.unlink()
    seconds = {
        name: min(seconds_each([partial(each.predict, view.pixels[None], 1, view.altitude_m)] * 3))
        for name, each in predictors.items()
    }
    cache.record(seconds)
    return seconds
