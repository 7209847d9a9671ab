"""Open a trained model."""

from pathlib import Path

from skyshift.data.unlabelled import existing
from skyshift.errors import SkyshiftError
from skyshift.files import StrPath
from skyshift.inference.exported import (
    NETWORKS,
    ExportedPredictor,
    check_runtime,
    installed,
    is_exported,
)
from skyshift.inference.model import Model


def load(model: StrPath, *, device: str | None = None, runtime: str | None = None) -> Model:
    """Open a run folder, a weights file or an exported file. This needs no network.

    Weights run on torch, and no code of theirs is run. On another `runtime` they are exported in
    FP32 first, once, to the user's cache folder.
    """
    check_runtime(runtime)
    path = Path(model)
    if is_exported(path):
        return Model(ExportedPredictor(existing(path), runtime, device))
    if runtime in NETWORKS:
        from skyshift.workflows.export_cache import cached_export

        return cached_export(path, runtime, device)
    if not installed("torch"):
        raise SkyshiftError(
            f"{existing(path)}: needs torch, which is not installed. Give a file that "
            "`skyshift export` wrote, or in the skyshift folder run: pip install ."
        )
    from skyshift.models.predictor import TorchPredictor
    from skyshift.models.storage import load_model

    stored = load_model(path)
    return Model(TorchPredictor(stored.detector, stored.card, device))
