"""An exported model behind the `Predictor` protocol, on whichever runtime opens it."""

import platform
import threading
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from skyshift.boxes import Detections
from skyshift.errors import SkyshiftError
from skyshift.inference.predictor import ModelCard, inside
from skyshift.inference.runtimes import onnx_runtime, open_vino, tensor_rt
from skyshift.inference.runtimes.network import ALTITUDE, IMAGES, Header, Network

NETWORKS: dict[str, Callable[[Path, str | None], Network]] = {
    "onnxruntime": onnx_runtime.OnnxNetwork,
    "openvino": open_vino.VinoNetwork,
    "tensorrt": tensor_rt.EngineNetwork,
}
"""By the name of the runtime, which is also that of its module."""
RUNTIMES_BY_SUFFIX = {
    ".onnx": ("onnxruntime", "openvino"),
    ".xml": ("openvino",),
    ".engine": ("tensorrt",),
    ".plan": ("tensorrt",),
}
"""The first is the format's own."""


def is_exported(path: Path) -> bool:
    return path.suffix.lower() in RUNTIMES_BY_SUFFIX and not path.is_dir()


def installed(*modules: str) -> list[str]:
    return [name for name in modules if find_spec(name)]


def check_runtime(runtime: str | None) -> None:
    if runtime not in (None, "auto", "torch", *NETWORKS):
        raise SkyshiftError(
            f"--runtime {runtime} is unknown. Use auto, torch, {', '.join(NETWORKS)}."
        )


def network_inputs(
    images: NDArray[np.uint8], header: Header, altitude_m: float | None = None
) -> dict[str, NDArray]:
    count, height, width, _ = images.shape
    below, beside = -height % header.size_multiple, -width % header.size_multiple
    if below or beside:
        images = np.pad(images, ((0, 0), (0, below), (0, beside), (0, 0)))
    inputs: dict[str, NDArray] = {IMAGES: np.require(images, requirements=["C", "W"])}
    if altitude_m is not None:
        inputs[ALTITUDE] = np.full(count, altitude_m, np.float32)
    return inputs


class ExportedPredictor:
    def __init__(self, path: Path, runtime: str | None = None, device: str | None = None) -> None:
        able = RUNTIMES_BY_SUFFIX[path.suffix.lower()]
        self.runtime = _likely_fastest(able, device) if runtime in (None, "auto") else str(runtime)
        if self.runtime not in able:
            raise SkyshiftError(
                f"{path}: cannot run on {runtime}. Use --runtime {' or '.join(able)}, or give the "
                "run folder."
            )
        self.network = NETWORKS[self.runtime](path, device)
        self.builds_each_size = self.runtime == "openvino"
        self.card = ModelCard.model_validate(self.network.header.model_dump())
        self._opened = path.absolute(), self.runtime, device
        self._written = path.stat().st_mtime_ns
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple:
        # Another process opens the file again. Its date tells an interrupted run of new weights.
        return type(self), self._opened, {"_written": self._written}

    def predict(
        self, images: NDArray[np.uint8], min_score: float, altitude_m: float | None = None
    ) -> list[Detections]:
        _, height, width, _ = images.shape
        inputs, found = network_inputs(images, self.network.header, altitude_m), []
        with self._lock:
            for boxes, scores in zip(*self.network.run(inputs), strict=True):
                # Far quicker than the best class of every row, as few rows pass.
                passed = np.zeros(len(scores), bool)
                passed[np.flatnonzero(scores >= min_score) // scores.shape[1]] = True
                kept = scores[passed]
                found.append(inside(boxes[passed], kept.max(1), kept.argmax(1), width, height))
        return found


def _likely_fastest(able: tuple[str, ...], device: str | None) -> str:
    """OpenVINO on an x86 CPU, unless ONNX Runtime can use a GPU."""
    present = installed(*able)
    if len(present) < 2:
        return (present or able)[0]
    gpu = device != "cpu" and (device or onnx_runtime.has_gpu())
    x86 = platform.machine().lower() in ("x86_64", "amd64")
    return "openvino" if x86 and not gpu else "onnxruntime"
