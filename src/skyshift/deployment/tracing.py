"""A torch detector as an ONNX graph that takes bytes of any size."""

import io
import warnings
from typing import Any

import torch
from torch import Tensor, nn

from skyshift.errors import require
from skyshift.inference.runtimes.network import ALTITUDE, IMAGES, OUTPUTS, Header
from skyshift.models.interface import Detector
from skyshift.models.storage import StoredModel

OPSET = 18


class _FromBytes(nn.Module):
    def __init__(self, detector: Detector) -> None:
        super().__init__()
        self.detector = detector

    def forward(self, images: Tensor, altitude: Tensor | None = None) -> tuple[Tensor, Tensor]:
        # TensorRT takes bytes only straight into a cast.
        return self.detector(images.float().permute(0, 3, 1, 2) / 255, altitude)


def trace(stored: StoredModel) -> tuple[Any, Header]:
    onnx = require("onnx", "export", "Exporting")
    multiple = stored.detector.size_multiple
    inputs = {IMAGES: torch.zeros(1, 3 * multiple, 5 * multiple, 3, dtype=torch.uint8)}
    if stored.card.needs_altitude:
        inputs[ALTITUDE] = torch.tensor([50.0])
    axes = {name: {0: "batch", 1: "candidates"} for name in OUTPUTS} | {ALTITUDE: {0: "batch"}}
    axes[IMAGES] = {0: "batch", 1: "height", 2: "width"}
    written: Any = io.BytesIO()
    # The tracer takes under a second, which lets `detect` export by itself. What it warns of,
    # a size that it has fixed, is found by the check on images of other sizes.
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        torch.onnx.export(
            _FromBytes(stored.detector).eval(),
            tuple(inputs.values()),
            written,
            input_names=list(inputs),
            output_names=list(OUTPUTS),
            dynamic_axes=axes,
            opset_version=OPSET,
            dynamo=False,
        )
    header = Header(size_multiple=multiple, **stored.card.model_dump())
    return onnx.load_from_string(written.getvalue()), header
