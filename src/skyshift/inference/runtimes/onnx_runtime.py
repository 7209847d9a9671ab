"""ONNX Runtime, on a CUDA device if its GPU build is installed."""

import os
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from skyshift.errors import SkyshiftError, require
from skyshift.inference.runtimes.network import (
    HEADER_KEY,
    gpu_index,
    parse_header,
    threads,
    unreadable,
)

CUDA, CPU = "CUDAExecutionProvider", "CPUExecutionProvider"


def library() -> Any:
    """The one way to import it: its official builds report to Microsoft unless told first."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    onnxruntime = require("onnxruntime", "export", "Running or quantising an ONNX model")
    onnxruntime.disable_telemetry_events()
    onnxruntime.set_default_logger_severity(3)
    return onnxruntime


def has_gpu() -> bool:
    return CUDA in library().get_available_providers()


class OnnxNetwork:
    def __init__(self, path: Path, device: str | None) -> None:
        onnxruntime, index = library(), gpu_index(device)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads()
        gpus = [(CUDA, {"device_id": index, "use_tf32": 0})] * (index is not None and has_gpu())
        try:
            # As bytes, the model cannot name other files to be read.
            self._session = onnxruntime.InferenceSession(path.read_bytes(), options, [*gpus, CPU])
        except Exception as error:  # its errors share no narrower class
            raise unreadable(path, error) from error
        self.on_gpu = CUDA in self._session.get_providers()
        if device and index is not None and not self.on_gpu:
            raise SkyshiftError(
                f"--device {device}: ONNX Runtime finds no such device. Use cpu, or install "
                "onnxruntime-gpu in place of onnxruntime."
            )
        stored = self._session.get_modelmeta().custom_metadata_map
        self.header = parse_header(path, stored.get(HEADER_KEY))

    def run(self, inputs: dict[str, NDArray]) -> list[NDArray]:
        return self._session.run(None, inputs)
