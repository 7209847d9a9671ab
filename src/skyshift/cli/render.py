"""`skyshift render`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import skyshift


def _range(help: str) -> Any:
    return Option(metavar="LOW[,HIGH]", help=help)


def _names(help: str) -> Any:
    return Option(metavar="LIST", help=f"{help} Default: all.")


def command(
    subject: Annotated[str, Argument(help="ships or vehicles.")],
    count: Annotated[int, Option(help="The number of images.")],
    out: Annotated[Path, Option(help="The folder for train/, val/ and test/.")],
    size: Annotated[
        str, Option(help="Pixels: a side, or a width and height as 2000x1600.")
    ] = "512",
    gsd: Annotated[
        str | None, _range("Metres a pixel. Default: 0.3,0.6 for ships, 0.095,0.17 for vehicles.")
    ] = None,
    altitude: Annotated[str | None, _range("The camera's height in metres, for --gsd.")] = None,
    pitch: Annotated[str | None, _range("-90 is straight down. Default: -90,-70.")] = None,
    fov: Annotated[
        str | None, _range("Degrees across the image. Default: 5,30 for ships, 15,60 for vehicles.")
    ] = None,
    camera: Annotated[
        str, Option(help="fixed: one image of each scene. scanning: four along a line.")
    ] = "fixed",
    scenes: Annotated[str | None, _names("Such as harbour,marina or street,car-park.")] = None,
    weather: Annotated[str | None, _names("Of clear, cloudy, overcast and haze.")] = None,
    times: Annotated[str | None, _names("Of morning, noon, afternoon and dusk.")] = None,
    kinds: Annotated[str | None, _names("Such as tanker,yacht or van,bus.")] = None,
    by_kind: Annotated[bool, Option("--by-kind", help="Make each kind a class.")] = False,
    models: Annotated[
        list[Path] | None, Option(help="Your own glTF or OBJ model, or a folder. May be repeated.")
    ] = None,
    up: Annotated[str, Option(help="The axis that points up in OBJ files: y or z.")] = "y",
    backgrounds: Annotated[
        Path | None, Option(metavar="TARGET", help="Render the objects into this imagery.")
    ] = None,
    model: Annotated[
        Path | None, Option(help="A detector, to mark real objects in the backgrounds.")
    ] = None,
    masks: Annotated[bool, Option("--masks", help="Save the instance masks too.")] = False,
    seed: Annotated[int, Option(help="The same seed gives the same images.")] = 0,
    workers: Annotated[int, Option(help="Processes that share out the scenes.")] = 1,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Share out the scenes over this Dask cluster.")
    ] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace earlier images.")] = False,
) -> None:
    """Render labelled images of ships or vehicles with a 3D engine.

    Repeating an interrupted command resumes it.
    """
    rendered = skyshift.render(
        subject,
        count=count,
        out=out,
        size=size,
        gsd_m=gsd,
        altitude_m=altitude,
        pitch=pitch,
        fov=fov,
        camera=camera,
        scenes=scenes,
        weather=weather,
        times=times,
        kinds=kinds,
        by_kind=by_kind,
        models=models or (),
        up=up,
        backgrounds=backgrounds,
        model=model,
        masks=masks,
        seed=seed,
        workers=workers,
        scheduler=scheduler,
        overwrite=overwrite,
    )
    print(rendered)
