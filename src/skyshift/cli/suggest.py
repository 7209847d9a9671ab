"""`skyshift suggest`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import skyshift
from skyshift.cli import data_options, model_options


def command(
    model: Annotated[Path, Argument(help="A run folder or a weights file.")],
    target: Annotated[Path, Argument(help="Imagery of the new place: photos, rasters or videos.")],
    count: Annotated[int, Option(help="How many images, or windows of a raster, to pick.")],
    out: Annotated[Path, Option(help="The folder for what is to be corrected.")],
    presence: Annotated[
        bool, Option("--presence", help="Write a page on which to flag chips, in place of boxes.")
    ] = False,
    chip_size: Annotated[int, Option(help="For --presence: a chip's side in pixels.")] = 112,
    threshold: Annotated[
        float | None, Option(help="The lowest score to pre-label. Default: the model's.")
    ] = None,
    gsd: data_options.Gsd = None,
    split: data_options.Split = None,
    altitude: model_options.Altitude = None,
    device: model_options.Device = None,
    overwrite: Annotated[
        bool, Option("--overwrite", help="Replace earlier suggestions, and corrections to them.")
    ] = False,
) -> None:
    """Pick the images most worth labelling, and pre-label them for CVAT or QGIS."""
    names = skyshift.suggest(
        model,
        target,
        count=count,
        out=out,
        presence=presence,
        chip_size=chip_size,
        threshold=threshold,
        gsd_m=gsd,
        split=split,
        altitude_m=altitude,
        device=device,
        overwrite=overwrite,
    )
    print(*names, sep="\n")
