"""`skyshift detect`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

import skyshift
from skyshift.cli import data_options as options
from skyshift.cli.model_options import Altitude, Device, Runtime


def command(
    model: Annotated[Path, Argument(help="A run folder, a weights file or an exported file.")],
    input: Annotated[Path, Argument(help="An image, raster, video, data set or folder of them.")],
    out: Annotated[
        Path,
        Option(
            help="A file ending in .json (COCO results), .csv, .gpkg, .geojson, .jpg, .png or "
            ".mp4, or a folder for pictures."
        ),
    ],
    threshold: Annotated[
        float | None, Option(help="The lowest score to report. Default: the model's.")
    ] = None,
    gsd: options.Gsd = None,
    altitude: Altitude = None,
    aoi: Annotated[
        str | None,
        Option(help="Search only here: a polygon layer, or west,south,east,north in degrees."),
    ] = None,
    format: options.Format = None,
    split: options.Split = None,
    tile: Annotated[
        int | None, Option(help="A tile's longest side in pixels. Default: 1024.")
    ] = None,
    overlap: Annotated[int | None, Option(help="Pixels that tiles share. Default: 128.")] = None,
    stride: Annotated[int, Option(help="In video, take every Nth frame.")] = 1,
    telemetry: Annotated[
        Path | None, Option(help="An SRT or CSV file, if it is not beside the video or photos.")
    ] = None,
    pitch: Annotated[
        float | None, Option(help="The camera's pitch, if not recorded: -90 is straight down.")
    ] = None,
    yaw: Annotated[
        float | None, Option(help="The compass direction of the picture's top, if not recorded.")
    ] = None,
    focal_length: Annotated[
        float | None, Option(help="The 35 mm equivalent in millimetres, if not recorded.")
    ] = None,
    takeoff_altitude: Annotated[
        float | None, Option(help="What the recorded altitude reads on the ground, in metres.")
    ] = None,
    workers: Annotated[int, Option(help="Processes that share out the files.")] = 1,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Share out the files over this Dask cluster.")
    ] = None,
    device: Device = None,
    runtime: Runtime = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace an existing output.")] = False,
) -> None:
    """Find objects in images, rasters or video.

    Repeating an interrupted command resumes it. If some files fail, the rest are written and the
    exit status is 1.
    """
    result = skyshift.detect(
        model,
        input,
        out=out,
        threshold=threshold,
        gsd_m=gsd,
        altitude_m=altitude,
        aoi=aoi,
        format=format,
        split=split,
        tile=tile,
        overlap=overlap,
        stride=stride,
        telemetry=telemetry,
        pitch=pitch,
        yaw=yaw,
        focal_length=focal_length,
        takeoff_altitude=takeoff_altitude,
        workers=workers,
        scheduler=scheduler,
        device=device,
        runtime=runtime,
        overwrite=overwrite,
    )
    print(result)
    if failures := getattr(result, "failures", ()):
        print(
            f"error: {len(failures):,} of the files failed, as listed above, and {out} lacks them. "
            "Mend or remove them and run the command again: it does only what is missing.",
            file=sys.stderr,
        )
        raise Exit(1)
