"""`skyshift adapt`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import skyshift
from skyshift.cli import data_options as reading
from skyshift.cli import training_options as training


def command(
    source: Annotated[Path, Argument(help="Labelled data, or a trained model.")],
    target: Annotated[Path, Argument(help="Images, rasters or video of the new place.")],
    out: training.Out,
    method: training.Method = None,
    target_labels: training.TargetLabels = None,
    presence: Annotated[
        Path | None, Option(metavar="CSV", help="Which target images or chips hold an object.")
    ] = None,
    test: training.Test = None,
    save_labels: Annotated[
        Path | None, Option(help="A folder for the target, labelled by the kept model.")
    ] = None,
    labels_format: Annotated[str, Option(help="Of --save-labels: coco or yolo.")] = "coco",
    detector: training.Detector = None,
    backbone: training.Backbone = None,
    steps: training.Steps = None,
    minutes: training.Minutes = None,
    seed: training.Seed = None,
    device: training.Device = None,
    config: training.Config = None,
    overwrite: training.Overwrite = False,
    source_format: training.NamedFormat = None,
    target_labels_format: training.NamedFormat = None,
    test_format: training.NamedFormat = None,
    test_split: training.TestSplit = None,
    classes: reading.Classes = None,
    split: reading.Split = None,
    images: reading.Images = None,
    gsd_m: reading.Gsd = None,
    target_split: training.TargetSplit = None,
    target_gsd_m: training.TargetGsd = None,
    altitude_m: training.Altitude = None,
    target_altitude_m: training.TargetAltitude = None,
    area: reading.Area = None,
    point_size: reading.PointSize = None,
    voc_origin: reading.VocOrigin = None,
) -> None:
    """Adapt a detector to imagery that has no labels.

    --split, --images, --gsd, --altitude and --area describe the source.
    """
    training.print_summary(skyshift.adapt(**locals()), out)
