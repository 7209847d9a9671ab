"""What `export` and `profile` start from: the original model, and imagery to try it on."""

import tomllib
from contextlib import suppress
from pathlib import Path

from skyshift.console import note
from skyshift.data.dataset import Dataset
from skyshift.data.reading import read_dataset
from skyshift.data.splits import Use
from skyshift.deployment.checking import TOLERANCES
from skyshift.errors import SkyshiftError
from skyshift.files import StrPath
from skyshift.inference.exported import ExportedPredictor
from skyshift.inference.model import Model

CALIBRATION_VIEWS = 48
SCENES = "built-in scenes"
ANY_ALTITUDE_M = 60.0
"""For comparing two forms of one model, where nothing is detected for the user."""


def check_precision(precision: str) -> None:
    if precision not in TOLERANCES:
        raise SkyshiftError(f"--precision {precision} is unknown. Use {', '.join(TOLERANCES)}.")


def can_be_exported(path: Path, model: Model) -> bool:
    if not isinstance(model.predictor, ExportedPredictor):
        return True
    return path.suffix.lower() == ".onnx" and model.predictor.network.header.precision == "fp32"


def read_imagery(
    model: Path, data: StrPath | None, gsd_m: float | None = None, use: Use | None = None
) -> Dataset:
    """`data`, or else what the run was adapted to or trained on, or else drawn scenes."""
    if data is not None:
        return read_dataset(data, gsd_m=gsd_m, use=use)
    recorded = {}
    with suppress(OSError, ValueError):
        config = (model if model.is_dir() else model.parent) / "config.toml"
        recorded = tomllib.loads(config.read_text(encoding="utf-8-sig")).get("data", {})
    for role in ("target", "source"):
        with suppress(SkyshiftError, OSError, KeyError, TypeError):
            if path := recorded[role]["path"]:
                return read_dataset(path, gsd_m=gsd_m)
    from skyshift.synthesis.scenes import MEADOW, draw_scenes

    note(f"{model}: its imagery is not here, so {SCENES} stand in.")
    return Dataset(draw_scenes(MEADOW, 8, 0).samples, format=SCENES)


def with_altitude(model: Model, imagery: Dataset, altitude_m: float | None) -> Model:
    drawn = ANY_ALTITUDE_M if imagery.format == SCENES else None
    return Model(model.predictor, altitude_m=drawn if altitude_m is None else altitude_m)
