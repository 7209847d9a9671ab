"""Write a model for another runtime, checked against the original."""

from dataclasses import dataclass
from pathlib import Path

from skyshift.console import note
from skyshift.data.altitude_bands import check_altitude
from skyshift.data.text import counted
from skyshift.data.unlabelled import existing
from skyshift.deployment.checking import SHARE, TOLERANCES, Agreement
from skyshift.deployment.exporting import CHECKED_VIEWS, Exporter, files_of, runtime_of
from skyshift.deployment.views import pick_views
from skyshift.errors import SkyshiftError, require
from skyshift.files import StrPath, check_output, draft_of
from skyshift.inference.exported import RUNTIMES_BY_SUFFIX, is_exported
from skyshift.inference.runtimes import onnx_runtime, open_vino, tensor_rt
from skyshift.workflows.export_inputs import (
    CALIBRATION_VIEWS,
    SCENES,
    can_be_exported,
    check_precision,
    read_imagery,
    with_altitude,
)
from skyshift.workflows.load import load


@dataclass(frozen=True)
class Export:
    outputs: tuple[Path, ...]
    precision: str
    agreement: Agreement
    tolerance: float

    def __str__(self) -> str:
        check, size = self.agreement, sum(path.stat().st_size for path in self.outputs)
        return (
            f"Checked on {counted(check.views, 'tile')}: {SHARE:.0%} of "
            f"{counted(check.detections, 'detection')} are within {check.difference:.2g} of the "
            f"original's in score and overlap, where {self.tolerance:g} is allowed.\n"
            f"Wrote {', '.join(map(str, self.outputs))} ({self.precision}, {size / 1e6:.1f} MB)"
        )


def export(
    model: StrPath,
    *,
    out: StrPath,
    precision: str = "fp32",
    data: StrPath | None = None,
    gsd_m: float | None = None,
    altitude_m: float | None = None,
    tolerance: float | None = None,
    device: str | None = None,
    overwrite: bool = False,
) -> Export:
    """Write a run, its weights or an FP32 ONNX file as .onnx, OpenVINO's .xml or a .engine.

    `data` is imagery for the check and for INT8's calibration: by default the run's own target.
    An export that differs from the original by more than `tolerance` is not written.
    """
    source, out, precision = existing(model), Path(out), precision.lower()
    check_precision(precision)
    check_altitude(altitude_m)
    tolerance = TOLERANCES[precision] if tolerance is None else tolerance
    if not 0 <= tolerance <= 1:
        raise SkyshiftError(f"--tolerance is {tolerance}. Give a difference from 0 to 1.")
    _check_output(out, source, overwrite, device)
    imagery = read_imagery(source, data, gsd_m)
    if precision == "int8" and imagery.format == SCENES:
        raise SkyshiftError(
            f"{source}: INT8 must be calibrated on imagery like that which it will see. "
            "Give a folder of it, or a video, as --data."
        )
    original = load(source, device="cpu")
    if not can_be_exported(source, original):
        raise SkyshiftError(f"{source}: cannot be exported again. Give the run, or an FP32 .onnx.")
    count = CHECKED_VIEWS + (CALIBRATION_VIEWS if precision == "int8" else 0)
    views = pick_views(with_altitude(original, imagery, altitude_m), imagery.samples, count)
    note(f"Exporting, with {counted(len(views), 'tile')} of {imagery.path or SCENES}.")
    exporter = Exporter(source, original.predictor, views, device)
    agreement, _ = exporter.export(out, precision, tolerance)
    if not agreement.confident:
        note("The model finds nothing in those tiles, so the check is weak. Give other --data.")
    return Export(files_of(out), precision, agreement, tolerance)


def _check_output(out: Path, source: Path, overwrite: bool, device: str | None) -> None:
    if not is_exported(out):
        raise SkyshiftError(
            f"{out}: --out must be a file that ends in {', '.join(RUNTIMES_BY_SUFFIX)}: ONNX, "
            "OpenVINO, or either name of a TensorRT engine."
        )
    # Killed between its files, an export leaves its draft, and the file that belongs beside it.
    torn = draft_of(out).exists() and not out.exists()
    for path in files_of(out):
        check_output(path, overwrite or torn, (source,))
    # --overwrite speaks for the file that was named, not for a stranger that shares its stem.
    if not (out.exists() or torn) and (strangers := list(filter(Path.exists, files_of(out)))):
        raise SkyshiftError(f"{strangers[0]}: belongs to no earlier export. Choose another --out.")
    require("onnx", "export", "Exporting")
    if runtime_of(out) == "tensorrt":
        tensor_rt.libraries(device)
    else:
        (open_vino if runtime_of(out) == "openvino" else onnx_runtime).library()
