"""A run's settings: defaults, then `--config`, then the options, resolved against the data."""

import re
import tomllib
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, Field, PositiveFloat, PositiveInt

from skyshift.adaptation.recipes import METHODS, Recipe
from skyshift.data.validated import validated
from skyshift.errors import SkyshiftError
from skyshift.files import StrPath
from skyshift.models.spec import DETECTORS, DetectorSpec
from skyshift.training.run_folder import read_toml
from skyshift.training.settings import CropSettings

GPU_DEFAULTS: dict[str, Any] = {"steps": 8000, "target_megapixels": 1000}
VIT_DEFAULTS: dict[str, Any] = {"backbone_rate": 5e-4}
SHIPPED = Path(__file__).parents[1] / "configs"


class RunSettings(BaseModel, frozen=True, extra="forbid"):
    method: str
    steps: PositiveInt = 2700
    minutes: PositiveFloat | None = None
    """The time that `steps` was worked out from, if it was."""
    seed: int = Field(default=0, ge=0)
    burn_in: float = Field(default=0.6, gt=0, lt=1)
    """The share of the steps that see labelled data only."""
    late_labels: bool = False
    """Labelled target images join after the burn-in, which runs can then share."""
    optimiser: Literal["muon", "sgd"] = "muon"
    rate: PositiveFloat = 6e-3
    backbone_rate: PositiveFloat = 2e-3
    adaptation_rate_share: PositiveFloat = 0.6
    target_megapixels: PositiveFloat = 130
    """The most unlabelled imagery that a run learns from."""
    detector: DetectorSpec
    crops: CropSettings
    recipe: Recipe
    chosen: frozenset[str] = Field(default=frozenset(), exclude=True)
    """The recipe's settings that the user gave, and that the data must not change."""

    @property
    def burn_in_steps(self) -> int:
        return max(1, round(self.steps * self.burn_in))


def config_path(name: StrPath) -> Path:
    """A file of the user's, or one that ships with skyshift, by its bare name."""
    shipped = {path.stem: path for path in sorted(SHIPPED.glob("*.toml"))}
    if Path(name).is_file():
        return Path(name)
    if str(name) not in shipped:
        raise SkyshiftError(f"{name}: no such file. Give one, or one of {', '.join(shipped)}.")
    return shipped[str(name)]


def resolve_settings(config: StrPath | None, on_gpu: bool, **options: Any) -> RunSettings:
    """`options` are those of the training commands; None leaves one to `config` or its default."""
    given = {name: value for name, value in options.items() if value is not None}
    if "steps" in given and "minutes" in given:
        raise SkyshiftError("--steps and --minutes both set the run's length. Give one of them.")
    file = read_toml(config_path(config)) if config else {}
    repeated = file.pop("data", None) is not None
    file.pop("compare", None)
    if "steps" in file or "steps" in given:
        file.pop("minutes", None)
    tables = {name: file.pop(name, {}) for name in ("detector", "crops", "recipe")}
    if odd := [name for name, table in tables.items() if not isinstance(table, dict)]:
        raise SkyshiftError(f"{config}: {odd[0]} must be a table, written as [{odd[0]}].")
    method = str(given.get("method", file.get("method", "auto")))
    # A run's own config.toml spells out its method and detector; naming others replaces them.
    name = method.partition(":")[0]
    meant_for = str(file.get("method", name)).partition(":")[0]
    # The baseline stays a baseline, whatever the other methods of a comparison are given.
    recipe = tables["recipe"] if name == meant_for != "source" else {}
    shape = tables["detector"]
    if "detector" in given:
        named = _named(DETECTORS, given.pop("detector"), "--detector")
        # A paper's config has its own size of that detector.
        if named.kind == "yolo" or named.kind != shape.get("kind"):
            shape = named.model_dump() | {"pretrained": shape.get("pretrained", True)}
    if "backbone" in given:
        if given["backbone"] != shape.get("backbone"):
            shape.pop("blocks", None)
        shape |= {"backbone": given.pop("backbone")}
    if shape.get("backbone", DetectorSpec().backbone) != DetectorSpec().backbone:
        shape.setdefault("blocks", 0)
    values = (VIT_DEFAULTS if shape.get("kind") == "vitdet" else {}) | file | given
    values = (GPU_DEFAULTS if on_gpu else {}) | values
    changes = recipe | _changes(method)
    values |= {
        "method": method,
        "detector": shape,
        "crops": tables["crops"],
        "recipe": _named(METHODS, name, "--method").model_dump() | changes,
        "chosen": set(Recipe.model_fields if repeated and recipe else changes),
    }
    return validated(RunSettings, values, "training", config, given, detector="detectors")


def _changes(method: str) -> dict[str, Any]:
    """`auto:paste=false:rounds=2` is the method `auto` with two settings changed."""
    changes = method.split(":")[1:]
    try:
        # A shell would strip the quotes that TOML wants around a word.
        quoted = (re.sub(r"=(?!true$|false$)([a-z]+)$", r'="\1"', change) for change in changes)
        return tomllib.loads("\n".join(quoted))
    except tomllib.TOMLDecodeError as error:
        raise SkyshiftError(
            f"--method {method}: write each change as :name=value, as in auto:paste=false."
        ) from error


def _named(choices: dict[str, Any], name: str, option: str) -> Any:
    if name not in choices:
        raise SkyshiftError(f"{option} {name} is unknown. Use one of {', '.join(choices)}.")
    return choices[name]
