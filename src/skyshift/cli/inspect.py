"""`skyshift inspect`."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import skyshift
from skyshift.cli import data_options as options

FACTS = {
    "width": "width, px",
    "height": "height, px",
    "frames": "frames",
    "records": "records",
    "duration_s": "duration, s",
    "valid": "share with data",
    "altitude_m": "altitude, m",
    "altitude_datum": "measured from",
    "gsd_m": "metres a pixel",
    "latitude": "latitude",
    "longitude": "longitude",
    "gimbal_pitch": "gimbal pitch",
    "gimbal_yaw": "gimbal yaw",
}
RANGES = {
    "image_width": "image width, px",
    "image_height": "image height, px",
    "boxes_per_image": "boxes an image",
    "object_px": "object length, px",
    "object_m": "object length, m",
    "gsd_m": "metres a pixel",
    "altitude_m": "altitude, m",
}


def command(
    data: Annotated[Path, Argument(help="A data set, or one image, video or telemetry file.")],
    as_json: options.Json = False,
    sheet: Annotated[
        Path | None, Option(help="Draw a contact sheet with the labels in this .jpg or .png.")
    ] = None,
    figures: Annotated[
        Path | None,
        Option(help="Plot the objects' classes, locations and sizes in this .jpg or .png."),
    ] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace earlier pictures.")] = False,
    format: options.Format = None,
    classes: options.Classes = None,
    split: options.Split = None,
    images: options.Images = None,
    gsd: options.Gsd = None,
    area: options.Area = None,
    point_size: options.PointSize = None,
    voc_origin: options.VocOrigin = None,
) -> None:
    """Say what was read, and what looks wrong."""
    report = skyshift.inspect(
        data,
        sheet=sheet,
        figures=figures,
        overwrite=overwrite,
        format=format,
        classes=classes,
        split=split,
        images=images,
        gsd_m=gsd,
        area=area,
        point_size=point_size,
        voc_origin=voc_origin,
    )
    if as_json:
        print(json.dumps(report, indent=2))
        return
    for title, value in _single_file(report) if "width" in report else _data_set(report):
        print(f"{title:<19} {value}")
    if report["findings"]:
        print("", *(f"- {finding}" for finding in report["findings"]), sep="\n")


def _single_file(report: dict[str, Any]) -> Iterator[tuple[str, str]]:
    yield "format", report["format"]
    for key, title in FACTS.items():
        if key in report:
            value = "unknown" if report[key] is None else report[key]
            digits = 9 if key.endswith("itude") else 5
            yield title, f"{value:.{digits}g}" if isinstance(value, float) else str(value)


def _data_set(report: dict[str, Any]) -> Iterator[tuple[str, str]]:
    yield "format", report["format"] + (", oriented" if report["oriented"] else "")
    kinds = [f"{report[kind]:,} {kind}" for kind in ("background", "unlabelled") if report[kind]]
    yield "images", f"{report['images']:,}" + (f" ({', '.join(kinds)})" if kinds else "")
    for name, split in report["splits"].items():
        yield f"  {name}", f"{split['images']:,} (boxes: {split['boxes']:,})"
    bands = ", ".join(f"{count:,} {band}" for band, count in report["sizes"].items() if count)
    yield "boxes", f"{report['boxes']:,}" + (f" ({bands})" if bands else "")
    for name, count in report["classes"].items():
        yield f"  {name}", f"{count:,}"
    yield "ignored", f"{report['ignored']:,}"
    for key, title in RANGES.items():
        if spread := report["ranges"][key]:
            low, middle, high = (f"{v:,.0f}" if v >= 100 else f"{v:.3g}" for v in spread.values())
            yield title, low if low == high else f"{low} to {high}, median {middle}"
