"""OpenVINO, on the CPU."""

import sys
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from skyshift.errors import SkyshiftError, require
from skyshift.inference.runtimes.network import HEADER_KEY, parse_header, threads, unreadable

FIXED_SHAPES = 4
"""Enough for a video, or for a raster's tiles with those at its edges."""
_CONVERTER = "openvino.tools.ovc"


def library() -> Any:
    """The one way to import it: without its converter, which reports to Intel on being imported."""
    if _CONVERTER in sys.modules:
        return require("openvino", "export", "Running a model on OpenVINO")
    sys.modules[_CONVERTER] = None  # type: ignore[assignment]
    try:
        return library()
    finally:
        del sys.modules[_CONVERTER]


class VinoNetwork:
    on_gpu = False

    def __init__(self, path: Path, device: str | None) -> None:
        if device not in (None, "cpu"):
            raise SkyshiftError(f"--device {device}: OpenVINO runs on the CPU here. Leave it out.")
        self._core = library().Core()
        # Weights are needed again for each new size, by when the file may have been replaced.
        self._core.set_property({"ENABLE_MMAP": False})
        try:
            self._model = self._core.read_model(path)
            stored = self._model.get_rt_info(["framework", HEADER_KEY]).astype(str)
        except RuntimeError as error:
            raise unreadable(path, error) from error
        self.header = parse_header(path, stored)
        self._settings = {
            "INFERENCE_PRECISION_HINT": "bf16" if self._takes_bf16() else "f32",
            "INFERENCE_NUM_THREADS": threads(),
            "ENABLE_CPU_PINNING": False,  # several workers would all be pinned to the same cores
        }
        self._requests: dict[tuple | None, Any] = {}

    def run(self, inputs: dict[str, NDArray]) -> list[NDArray]:
        request = self._request(tuple((name, given.shape) for name, given in inputs.items()))
        return list(request.infer(inputs, share_inputs=True, share_outputs=True).to_tuple())

    def _takes_bf16(self) -> bool:
        """Left to itself, OpenVINO would compute even an FP32 model in bfloat16."""
        able = "BF16" in self._core.get_property("CPU", "OPTIMIZATION_CAPABILITIES")
        # It spares the layers after the last weights, but a second stage follows the first's boxes.
        staged = any(node.get_type_name() == "ROIAlign" for node in self._model.get_ops())
        return able and self.header.precision == "fp16" and not staged

    def _request(self, shapes: tuple | None) -> Any:
        """A network built for one size runs a tenth faster, but takes a few frames to build."""
        if shapes not in self._requests and len(self._requests) >= FIXED_SHAPES:
            if self.header.precision == "int8":
                # Built for any size, OpenVINO 2026.5 gives wrong scores in INT8.
                del self._requests[next(iter(self._requests))]
            else:
                shapes = None
        if shapes not in self._requests:
            model = self._model.clone()
            if shapes:
                model.reshape({name: list(shape) for name, shape in shapes})
            compiled = self._core.compile_model(model, "CPU", self._settings)
            self._requests[shapes] = compiled.create_infer_request()
        return self._requests[shapes]
