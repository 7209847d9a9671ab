"""`skyshift gap`."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import skyshift
from skyshift.cli import data_options as options
from skyshift.cli.model_options import Device
from skyshift.cli.training_options import Altitude, TargetAltitude

Format = Annotated[str | None, Option(metavar="NAME", help="Recognised if left out.")]


def command(
    source: Annotated[Path, Argument(help="The data that a model is trained on.")],
    target: Annotated[Path, Argument(help="Imagery of the new place, with or without labels.")],
    out: Annotated[Path, Option(help="The folder for gap.html and gap.json.")],
    model: Annotated[
        Path | None, Option(help="A run or weights: predicts missing boxes, and maps features.")
    ] = None,
    as_json: options.Json = False,
    source_format: Format = None,
    target_format: Format = None,
    target_gsd: Annotated[float | None, Option(help="As --gsd, for the target.")] = None,
    target_split: Annotated[str | None, Option(help="As --split, for the target.")] = None,
    gsd: options.Gsd = None,
    split: options.Split = None,
    classes: options.Classes = None,
    area: options.Area = None,
    images: options.Images = None,
    point_size: options.PointSize = None,
    altitude: Altitude = None,
    target_altitude: TargetAltitude = None,
    device: Device = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace an earlier page.")] = False,
) -> None:
    """Show how two domains differ.

    --gsd, --altitude, --split, --area and --images describe the source.
    """
    found = skyshift.gap(
        source,
        target,
        out=out,
        model=model,
        source_format=source_format,
        target_format=target_format,
        target_gsd_m=target_gsd,
        target_split=target_split,
        gsd_m=gsd,
        split=split,
        classes=classes,
        area=area,
        images=images,
        point_size=point_size,
        altitude_m=altitude,
        target_altitude_m=target_altitude,
        device=device,
        overwrite=overwrite,
    )
    if as_json:
        print(json.dumps(found.as_dict()))
        return
    print(f"{'':<32}{'divergence':>10}{'source median':>15}{'target median':>15}")
    for key in found.ranked():
        medians = "".join(f"{median:>15}" for median in found.medians(key))
        divergence = found.differences[key].divergence
        print(f"{found.title(key):<32}{divergence:>10.3f}{medians}  {found.unit(key)}")
    print("", found.verdict, *found.notes, f"The page: {out / 'gap.html'}", sep="\n")
