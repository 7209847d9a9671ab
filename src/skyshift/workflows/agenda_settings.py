"""AGenDA's settings: the generator's defaults, then `--config`, then the options."""

import tempfile
import tomllib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import reduce
from pathlib import Path
from typing import Any

import tomli_w

from skyshift.console import note
from skyshift.data.validated import validated
from skyshift.errors import SkyshiftError
from skyshift.files import StrPath, write_text
from skyshift.synthesis.diffusion.settings import COMPACT, LORA, AgendaSettings
from skyshift.training.run_folder import read_toml
from skyshift.workflows.run_settings import config_path, resolve_settings

OPTIONS = {
    "base": "generator.base",
    "lora": "generator.lora",
    "category": "names.category",
    "source_name": "names.source",
    "target_name": "names.target",
    "resolution": "chips.gsd_m",
    "count": "images.count",
    "final": "final",
    "seed": "seed",
    "steps": "training.steps",
}
"""The setting that each option stands for."""


def agenda_settings(
    config: StrPath | None,
    changes: Sequence[str],
    detector: str | None = None,
    backbone: str | None = None,
    **options: Any,
) -> AgendaSettings:
    """`changes` are texts such as `labels.fixed=0.5`, and `options` are keys of `OPTIONS`."""
    pairs = dict(map(_parsed, changes))
    pairs |= {OPTIONS[name]: value for name, value in options.items() if value is not None}
    stated = read_toml(config_path(config)) if config else {}
    given = reduce(_merged, (_nested(key, value) for key, value in pairs.items()), stated)
    defaults = AgendaSettings().model_dump()
    checked = validated(AgendaSettings, _merged(defaults, given), "agenda", config, pairs)
    preset = _preset(checked.generator.model_dump())
    meant_for = stated.get("generator")
    if isinstance(meant_for, dict) and "base" in meant_for and _preset(meant_for) != preset:
        note(
            f"{config} is written for another generator, and its steps and rates still apply. "
            "They may not suit this --base or --lora: see docs/agenda.md."
        )
    values = reduce(_merged, (preset, given), defaults)
    with as_file(values["training"]) as file:
        try:
            shape = resolve_settings(file, False, detector=detector, backbone=backbone).detector
        except SkyshiftError as error:
            raise SkyshiftError(str(error).replace(f"{file}: ", "training.")) from error
    values["training"] |= {"detector": shape.model_dump(exclude_none=True)}
    settings = AgendaSettings(**values)
    _check(settings)
    return settings


@contextmanager
def as_file(training: dict[str, Any]) -> Iterator[Path]:
    """The table `training` as the `--config` of a detector's run."""
    with tempfile.TemporaryDirectory() as folder:
        write_text(file := Path(folder, "training.toml"), tomli_w.dumps(training))
        yield file


def _preset(generator: dict[str, Any]) -> dict[str, Any]:
    return COMPACT if generator["base"] == "compact" else LORA if generator.get("lora") else {}


def _check(settings: AgendaSettings) -> None:
    names, labels = settings.names, settings.labels
    if names.source.casefold().split() == names.target.casefold().split():
        raise SkyshiftError(f"Both places are called {names.source}. Change --target-name.")
    if settings.generator.base == "compact" and settings.generator.lora:
        raise SkyshiftError(
            "--base compact has no weights yet for LoRA to adapt. Leave out --lora."
        )
    if (labels.low is None) != (labels.high is None) or (labels.low or 0) > (labels.high or 1):
        raise SkyshiftError("Give both labels.low and labels.high, the lower first, or neither.")
    if "conditioning" in settings.training["detector"]:
        raise SkyshiftError(
            "Generated chips have no altitude. Use a detector with no conditioning."
        )


def _parsed(change: str) -> tuple[str, Any]:
    key, equals, text = (part.strip() for part in change.partition("="))
    if not equals or not key:
        raise SkyshiftError(f"--set {change}: write name=value, as in labels.fixed=0.5.")
    try:
        return key, tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        # A shell strips the quotes that TOML wants around words.
        return key, text.split(",") if key == "labels.maps" else text


def _nested(key: str, value: Any) -> dict[str, Any]:
    return reduce(lambda inner, name: {name: inner}, reversed(key.split(".")), value)


def _merged(old: dict[str, Any], new: dict[str, Any]) -> dict[str, Any]:
    tables = [k for k in new if isinstance(old.get(k), dict) and isinstance(new[k], dict)]
    return old | new | {key: _merged(old[key], new[key]) for key in tables}
