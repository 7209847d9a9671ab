"""`skyshift convert`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import skyshift
from skyshift.cli import data_options as options


def command(
    data: Annotated[Path, Argument(help="Labelled data: a folder or a label file.")],
    to: Annotated[str, Option(metavar="FORMAT", help="coco, yolo, voc, dota or geopackage.")],
    out: Annotated[Path, Option(help="A new folder for the images and labels.")],
    upright: Annotated[bool, Option("--upright", help="Drop oriented corners.")] = False,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace an earlier output.")] = False,
    format: options.Format = None,
    classes: options.Classes = None,
    split: options.Split = None,
    images: options.Images = None,
    gsd: options.Gsd = None,
    area: options.Area = None,
    point_size: options.PointSize = None,
    voc_origin: options.VocOrigin = None,
) -> None:
    """Write labelled data in another format."""
    written = skyshift.convert(
        data,
        to=to,
        out=out,
        upright=upright,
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
    boxes = sum(len(sample.boxes) for sample in written.samples)
    print(f"Wrote {out} as {to}. Images: {len(written):,}. Boxes: {boxes:,}.")
