"""`skyshift train`."""

from pathlib import Path
from typing import Annotated

from typer import Argument

import skyshift
from skyshift.cli import data_options as reading
from skyshift.cli import training_options as training


def command(
    data: Annotated[Path, Argument(help="Labelled data: a folder or a label file.")],
    out: training.Out,
    test: training.Test = None,
    detector: training.Detector = None,
    backbone: training.Backbone = None,
    steps: training.Steps = None,
    minutes: training.Minutes = None,
    seed: training.Seed = None,
    device: training.Device = None,
    config: training.Config = None,
    overwrite: training.Overwrite = False,
    format: reading.Format = None,
    test_format: training.NamedFormat = None,
    test_split: training.TestSplit = None,
    classes: reading.Classes = None,
    split: reading.Split = None,
    images: reading.Images = None,
    gsd_m: reading.Gsd = None,
    altitude_m: training.Altitude = None,
    area: reading.Area = None,
    point_size: reading.PointSize = None,
    voc_origin: reading.VocOrigin = None,
) -> None:
    """Train a detector on labelled data."""
    training.print_summary(skyshift.train(**locals()), out)
