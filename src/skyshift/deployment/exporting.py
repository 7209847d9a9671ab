"""Writing a model in another format and precision, and keeping it only if it passes its check."""

import copy
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from tempfile import gettempdir
from typing import Any

from skyshift.deployment.checking import SHARE, TOLERANCES, Agreement, Reference
from skyshift.deployment.engine import build_engine
from skyshift.deployment.precision import in_fp16, in_int8
from skyshift.deployment.views import View
from skyshift.errors import SkyshiftError, require
from skyshift.files import atomic, check_room, remove, writing
from skyshift.inference.exported import RUNTIMES_BY_SUFFIX, ExportedPredictor
from skyshift.inference.predictor import Predictor
from skyshift.inference.runtimes import open_vino, tensor_rt
from skyshift.inference.runtimes.network import HEADER_KEY, Header, UnreadableExport, last_line

SUFFIXES = {"onnxruntime": ".onnx", "openvino": ".xml", "tensorrt": ".engine"}
CHECKED_VIEWS = 16


def runtime_of(path: Path) -> str:
    return RUNTIMES_BY_SUFFIX[path.suffix.lower()][0]


def files_of(path: Path) -> tuple[Path, ...]:
    """An export's own file, and any that belongs beside it."""
    beside = {"openvino": [path.with_suffix(".bin")], "tensorrt": [tensor_rt.sidecar(path)]}
    return path, *beside.get(runtime_of(path), [])


class Exporter:
    """Makes any number of exports of one model: a run's weights, or an FP32 ONNX file."""

    def __init__(
        self, source: Path, original: Predictor, views: Sequence[View], device: str | None
    ) -> None:
        self.source, self.original, self.device = source, original, device
        self.views = views

    @cached_property
    def reference(self) -> Reference:
        return Reference(self.original, self.views[:CHECKED_VIEWS])

    @cached_property
    def _graph(self) -> tuple[Any, Header]:
        if isinstance(self.original, ExportedPredictor):
            onnx = require("onnx", "export", "Exporting")
            return onnx.load_from_string(self.source.read_bytes()), self.original.network.header
        from skyshift.deployment.tracing import trace
        from skyshift.models.storage import load_model

        return trace(load_model(self.source))

    def export(
        self, out: Path, precision: str, tolerance: float | None = None
    ) -> tuple[Agreement, Predictor]:
        """Write `out` and give it back open, or raise and leave what was there."""
        tolerance = TOLERANCES[precision] if tolerance is None else tolerance
        with atomic(out) as temporary:
            extras = dict(zip(files_of(temporary)[1:], files_of(out)[1:], strict=True))
            try:
                agreement, predictor = self.write(temporary, precision)
                if not agreement.difference <= tolerance:
                    raise SkyshiftError(
                        f"{out}: not written, as it fails its check: {1 - SHARE:.0%} of the "
                        f"detections are {agreement.difference:.3g} or more from the original's in "
                        f"score or overlap, and {tolerance:g} is allowed. Choose a higher "
                        "--precision or another format, or accept the loss with --tolerance."
                    )
                for written, place in extras.items():
                    remove(out)  # a kill must not pair the earlier export with this file
                    written.replace(place)
            finally:
                for written in extras:
                    remove(written)
        return agreement, predictor

    def write(self, path: Path, precision: str) -> tuple[Agreement, Predictor]:
        """Write `path`, open it on its format's own runtime, and compare it with the original."""
        runtime, reference = runtime_of(path), self.reference
        try:
            with writing(path):
                self._save(path, precision)
            export = ExportedPredictor(
                path, runtime, None if runtime == "openvino" else self.device
            )
            return reference.agreement(export), export
        except Exception as error:  # the tracer's and the runtimes' errors share no narrower class
            cause = (error.__cause__ or error) if isinstance(error, UnreadableExport) else error
            if isinstance(cause, SkyshiftError | OSError):
                raise
            raise SkyshiftError(
                f"{self.source}: cannot be exported for {runtime} in {precision} "
                f"({last_line(cause)}). Choose another format or --precision, or run it on torch."
            ) from error

    def _save(self, path: Path, precision: str) -> None:
        (graph, header), runtime = self._graph, runtime_of(path)
        header = header.model_copy(update={"precision": precision})
        if precision == "int8":
            # Where there are enough, the views that check it have no part in its calibration.
            views = self.views[CHECKED_VIEWS * (len(self.views) >= 2 * CHECKED_VIEWS) :]
            with writing(scratch := Path(gettempdir())):
                # The quantiser keeps copies there, and skips a step if one does not fit.
                check_room(scratch, 4 * graph.ByteSize())
                graph = in_int8(graph, header, views, tensorrt=runtime == "tensorrt")
        elif precision == "fp16" and runtime != "openvino":
            graph = in_fp16(graph)
        graph = copy.deepcopy(graph)
        del graph.metadata_props[:]
        graph.metadata_props.add(key=HEADER_KEY, value=header.model_dump_json())
        content = graph.SerializeToString()
        if runtime == "openvino":
            openvino = open_vino.library()
            try:
                openvino.save_model(openvino.Core().read_model(content), path, precision == "fp16")
            except RuntimeError:  # of a full disk, it says "iostream error"
                check_room(path.parent, 2 * len(content))
                raise
        elif runtime == "tensorrt":
            path.write_bytes(build_engine(content, header, self.device))
            tensor_rt.sidecar(path).write_text(header.model_dump_json(indent=2), encoding="utf-8")
        else:
            path.write_bytes(content)
