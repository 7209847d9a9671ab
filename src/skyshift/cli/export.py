"""`skyshift export`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import skyshift
from skyshift.cli.data_options import Gsd
from skyshift.cli.model_options import Altitude


def command(
    model: Annotated[Path, Argument(help="A run folder, a weights file or an FP32 .onnx file.")],
    out: Annotated[
        Path, Option(help="A file ending in .onnx, .xml (OpenVINO) or .engine (TensorRT).")
    ],
    precision: Annotated[str, Option(help="fp32, fp16 or int8.")] = "fp32",
    data: Annotated[
        Path | None,
        Option(help="Imagery to check on, and to calibrate int8 on. Default: the run's target."),
    ] = None,
    gsd: Gsd = None,
    altitude: Altitude = None,
    tolerance: Annotated[
        float | None,
        Option(help="The difference from the original to allow. Default: by the precision."),
    ] = None,
    device: Annotated[
        str | None, Option(help="Where the export is built and checked: cpu, cuda or cuda:N.")
    ] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace an existing export.")] = False,
) -> None:
    """Write a model that runs without torch, and check it against the original."""
    result = skyshift.export(
        model,
        out=out,
        precision=precision,
        data=data,
        gsd_m=gsd,
        altitude_m=altitude,
        tolerance=tolerance,
        device=device,
        overwrite=overwrite,
    )
    print(result)
