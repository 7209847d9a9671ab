"""The options that say how to read labelled data, for every command that does."""

from pathlib import Path
from typing import Annotated

from typer import Option

Format = Annotated[
    str | None,
    Option(
        "--format",
        metavar="NAME",
        help="coco, yolo, voc, dota, visdrone, uavdt, airbus, levir, points, vector or "
        "images. Recognised if left out.",
    ),
]
Classes = Annotated[
    str | None,
    Option(
        "--classes",
        metavar="LIST",
        help="Select, rename and merge classes: 'person,car+van=vehicle,bus=ignore'. "
        "* is every other class.",
    ),
]
Split = Annotated[
    str | None,
    Option("--split", metavar="NAME", help="train, val, test, several with commas, or all."),
]
Images = Annotated[
    Path | None,
    Option("--images", help="The images' folder, or a vector layer's raster, if it is elsewhere."),
]
Gsd = Annotated[float | None, Option("--gsd", help="Ground metres a pixel of the images.")]
Area = Annotated[
    Path | None,
    Option("--area", help="A polygon layer of the part of the raster that was labelled."),
]
PointSize = Annotated[
    float | None,
    Option("--point-size", help="Side in pixels of the square that stands for a point label."),
]
VocOrigin = Annotated[
    int | None,
    Option("--voc-origin", min=0, max=1, help="Whether VOC coordinates count from 0 or from 1."),
]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
