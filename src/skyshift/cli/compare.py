"""`skyshift compare`."""

import re
from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option

import skyshift
from skyshift.cli import data_options as reading
from skyshift.cli import training_options as training


def command(
    source: Annotated[Path, Argument(help="Labelled data.")],
    target: Annotated[Path, Argument(help="Imagery of the new place.")],
    test: Annotated[Path, Argument(help="Labelled data of the new place, to score on.")],
    out: Annotated[Path, Option("--out", help="A folder for the runs and the table.")],
    methods: Annotated[
        str | None, Option(metavar="LIST", help="Default: all, or the config's.")
    ] = None,
    detectors: Annotated[
        str | None, Option(metavar="LIST", help="Default: yolo, or the config's.")
    ] = None,
    seeds: Annotated[str, Option(metavar="LIST", help="Such as 0,1,2.")] = "0",
    target_labels: Annotated[
        Path | None, Option(help="Labels of the target, for the oracle and --budgets alone.")
    ] = None,
    budgets: Annotated[
        str | None, Option(metavar="LIST", help="Percentages of those labels, such as 1,5,10.")
    ] = None,
    backbone: training.Backbone = None,
    steps: training.Steps = None,
    minutes: training.Minutes = None,
    device: training.Device = None,
    config: training.Config = None,
    overwrite: training.Overwrite = False,
    source_format: training.NamedFormat = None,
    target_labels_format: training.NamedFormat = None,
    test_format: training.NamedFormat = None,
    test_split: training.TestSplit = None,
    classes: reading.Classes = None,
    gsd_m: reading.Gsd = None,
    target_gsd_m: training.TargetGsd = None,
    split: reading.Split = None,
    target_split: training.TargetSplit = None,
    images: reading.Images = None,
    altitude_m: training.Altitude = None,
    target_altitude_m: training.TargetAltitude = None,
    area: reading.Area = None,
    point_size: reading.PointSize = None,
    voc_origin: reading.VocOrigin = None,
) -> None:
    """Compare methods, detectors and seeds at equal budgets."""
    options = dict(locals())
    for name in ("methods", "detectors", "seeds", "budgets"):
        if (text := options.pop(name)) is not None:
            # A comma inside brackets belongs to a setting, as in cada:bands=[80,110].
            items = re.split(r",(?![^\[]*\])", text)
            options[name] = [item.strip() for item in items if item.strip()]
    if not all(map(str.isdecimal, options["seeds"])):
        raise BadParameter("give whole numbers, as in 0,1,2", param_hint="--seeds")
    options["seeds"] = list(map(int, options["seeds"]))
    try:
        options["budgets"] = [float(item.rstrip("%")) for item in options.get("budgets", ())]
    except ValueError as error:
        raise BadParameter("give percentages, as in 1,5,10", param_hint="--budgets") from error
    print(skyshift.compare(**options).markdown(), end="")
