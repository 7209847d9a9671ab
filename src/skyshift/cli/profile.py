"""`skyshift profile`."""

import json
import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import skyshift
from skyshift.cli.data_options import Classes, Gsd, Json
from skyshift.cli.model_options import Altitude, Device

if TYPE_CHECKING:
    from skyshift.workflows.profile import Profile

_TITLES = ("MB", "median ms", "p99 ms", "frames/s", "AP50", "lost", "watts")


def command(
    model: Annotated[Path, Argument(help="A run folder, a weights file or an exported file.")],
    data: Annotated[
        Path | None, Option(help="Imagery, best with labels. Default: the run's target.")
    ] = None,
    size: Annotated[str, Option(help="The timed frames' width and height.")] = "1024x540",
    frames: Annotated[int, Option(help="How many frames are timed.")] = 100,
    limit: Annotated[int, Option(help="How many images are scored.")] = 100,
    runtime: Annotated[
        str | None, Option(help="Only onnxruntime, openvino or tensorrt. Default: all installed.")
    ] = None,
    precision: Annotated[str | None, Option(help="Only fp32, fp16 or int8.")] = None,
    classes: Classes = None,
    gsd: Gsd = None,
    altitude: Altitude = None,
    device: Device = None,
    as_json: Json = False,
) -> None:
    """Measure speed, accuracy and power for each runtime and precision on this machine."""
    if not (sides := re.fullmatch(r"(\d{1,9})[x×,](\d{1,9})", size.lower())):
        raise skyshift.SkyshiftError(f"--size is {size}. Give width and height, as in 1024x540.")
    result = skyshift.profile(
        model,
        data=data,
        size=(int(sides[1]), int(sides[2])),
        frames=frames,
        limit=limit,
        runtime=runtime,
        precision=precision,
        classes=classes,
        gsd_m=gsd,
        altitude_m=altitude,
        device=device,
    )
    print(json.dumps(result.as_dict(), indent=2) if as_json else _table(result))


def _table(result: "Profile") -> str:
    lines = [
        f"{'runtime':<12}{'precision':<10}{'device':<6}" + "".join(f"{t:>10}" for t in _TITLES)
    ]
    for row in result.rows:
        percents = (None if share is None else 100 * share for share in (row.ap50, row.ap50_lost))
        figures = (row.megabytes, row.median_ms, row.p99_ms, row.frames_a_second, *percents)
        cells = ("-" if value is None else f"{value:z.1f}" for value in (*figures, row.watts))
        lines.append(
            f"{row.runtime:<12}{row.precision:<10}{row.device:<6}"
            + "".join(f"{cell:>10}" for cell in cells)
            + ("  fails its check" if row.passes_check is False else "")
        )
    width, height = result.size
    lines += [
        "",
        f"Times are from pixels to boxes, over {result.frames} frames of {width} x {height}.",
    ]
    if result.images:
        against = "tiles, against the first row's detections, not labels"
        lines.append(f"AP50 is on {result.images} {'images' if result.labelled else against}.")
    return "\n".join(lines)
