"""`skyshift chip`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import skyshift
from skyshift.cli import data_options as options


def command(
    data: Annotated[Path, Argument(help="Scenes, with or without labels: a folder or a file.")],
    out: Annotated[Path, Option(help="The folder for train/, val/ and test/.")],
    size: Annotated[int, Option(help="A chip's side in pixels.")] = 512,
    overlap: Annotated[int, Option(help="Pixels that neighbours on the grid share.")] = 0,
    count: Annotated[int | None, Option(help="Place this many at random, not on a grid.")] = None,
    rotate: Annotated[bool, Option("--rotate", help="Place chips at random angles.")] = False,
    resolution: Annotated[
        float | None, Option(help="Resample scenes to this many metres a pixel.")
    ] = None,
    coarsest: Annotated[
        float | None, Option(help="Leave out scenes with more metres a pixel than this.")
    ] = None,
    squares: Annotated[
        float | None, Option(help="Turn each box into a square of this side about its centre.")
    ] = None,
    shares: Annotated[
        str | None, Option(help="Of train, val and test. Default: the data's splits, or 80,10,10.")
    ] = None,
    seed: Annotated[int, Option(help="Decides the splits and random places.")] = 0,
    to: Annotated[str, Option(help="coco, yolo, voc or dota.")] = "coco",
    overwrite: Annotated[bool, Option("--overwrite", help="Replace earlier chips.")] = False,
    format: options.Format = None,
    classes: options.Classes = None,
    split: options.Split = None,
    images: options.Images = None,
    gsd: options.Gsd = None,
    area: options.Area = None,
    point_size: options.PointSize = None,
    voc_origin: options.VocOrigin = None,
) -> None:
    """Cut scenes into chips, in splits that share no ground."""
    counts = skyshift.chip(
        data,
        out=out,
        size=size,
        overlap=overlap,
        count=count,
        rotate=rotate,
        resolution=resolution,
        coarsest=coarsest,
        squares=squares,
        shares=shares,
        seed=seed,
        to=to,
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
    print(counts)
