"""Methods, detectors and seeds on one data set, at equal budgets."""

import json
import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any, Literal

from pydantic import TypeAdapter, ValidationError

from skyshift.adaptation.budgets import label_budget
from skyshift.adaptation.recipes import METHODS
from skyshift.console import note
from skyshift.data.dataset import Dataset
from skyshift.errors import SkyshiftError
from skyshift.files import StrPath, check_output, write_text
from skyshift.models.devices import pick_device
from skyshift.reports.comparison import BASELINE, ORACLE, Comparison, Result
from skyshift.training.processes import start_accelerator
from skyshift.training.replacement import Replacement
from skyshift.training.run_folder import RunFolder, fingerprint, read_toml
from skyshift.workflows.adapt import complete_run, fitted, run_config
from skyshift.workflows.evaluate import evaluate
from skyshift.workflows.run import Run
from skyshift.workflows.run_inputs import Data, Inputs, paths_of, read_inputs
from skyshift.workflows.run_settings import RunSettings, config_path, resolve_settings

RECORD = "comparison.json"


def compare(
    source: Data,
    target: Data,
    test: Data,
    *,
    out: StrPath,
    methods: Sequence[str] | None = None,
    detectors: Sequence[str] = (),
    seeds: Sequence[int] = (0,),
    target_labels: Data | None = None,
    budgets: Sequence[float] = (),
    backbone: str | None = None,
    steps: int | None = None,
    minutes: float | None = None,
    device: str | None = None,
    config: StrPath | None = None,
    overwrite: bool = False,
    **reading: Any,
) -> Comparison:
    """Run every combination into `out`, and write its table as Markdown, CSV and HTML.

    Source-only is always among the methods, and so is the oracle if `target_labels` are given; no
    other run sees them, unless its name ends in a budget, as `auto@5%` does. `budgets` adds such
    a row for each method and each percentage. Finished runs are kept, so a later call resumes, or
    adds to the table. `methods` is by default the list in `config`, else all that the data allows.
    """
    out, chosen = Path(out), pick_device(device)
    accelerator = start_accelerator(chosen)
    if accelerator.num_processes > 1:
        raise SkyshiftError("compare runs in one process. Start it without torchrun or accelerate.")
    on_gpu, begun = chosen.type != "cpu", (out / RECORD).exists()
    check_output(out, overwrite or begun, paths_of(source, target, test, target_labels))
    replacement = Replacement(out, RECORD, overwrite and begun)
    out, record = replacement.folder, replacement.folder / RECORD
    listed = _listed_methods(config) if methods is None else methods
    asked = list(METHODS if listed is None else listed)
    asked += [f"{name}@{percent:g}%" for name in asked if name != ORACLE for percent in budgets]
    names = list(dict.fromkeys([BASELINE, *asked, *([ORACLE] if target_labels else [])]))
    if (needy := [name for name in names if _label_share(name)]) and not target_labels:
        raise SkyshiftError(f"{needy[0]} needs labels for the target. Give --target-labels.")
    length: dict[str, Any] = {"steps": steps, "minutes": minutes}

    own = resolve_settings(config, on_gpu).detector.kind

    def settings_of(detector: str, seed: int, name: str) -> RunSettings:
        method, budget, _ = name.partition("@")
        return resolve_settings(
            config, on_gpu, method=BASELINE if name == ORACLE else method, seed=seed,
            late_labels=bool(budget) or None,
            detector=None if detector == own else detector, backbone=backbone,
            **length,
        )  # fmt: skip

    plan = list(product(detectors or [own], seeds, names))
    checked = [settings_of(*key) for key in plan]
    if not plan:
        raise SkyshiftError("--seeds names no seed. Give some, as in --seeds 0,1,2.")
    inputs = read_inputs(source, target, target_labels, test, **reading)
    if inputs.source is None or inputs.test is None:
        raise SkyshiftError(
            f"{source}: a comparison needs labelled source data, not a trained model."
        )
    blind = replace(inputs, target_labels=None, test=None)
    if any(settings.recipe.conditioner for settings in checked):
        try:
            inputs.require_altitudes()
        except SkyshiftError:
            if listed is not None:
                raise
            note("Leaving out the methods that need every image's altitude.")
            plan = [key for key in plan if not settings_of(*key).recipe.conditioner]

    def inputs_of(name: str) -> Inputs:
        share, labels = _label_share(name), inputs.target_labels
        if not share or labels is None:
            return blind
        return replace(blind, target_labels=labels if share == 1 else label_budget(labels, share))

    if overwrite:
        _clear(out)
    state: dict[str, Any] = {"scores": {}} if overwrite else _state(out)
    first = checked[0]
    if first.minutes:
        if state.setdefault("minutes", first.minutes) != first.minutes:
            raise SkyshiftError(
                f"{out}: was begun with --minutes {state['minutes']}. "
                "Repeat that, or pass --overwrite."
            )
        if "steps" not in state:
            state["steps"] = Run(blind, fitted(first, blind, on_gpu), accelerator).steps_in(
                first.minutes
            )
        length.update(steps=state["steps"], minutes=None)

    # One table, one budget: every run begun earlier must be what this call would make of it.
    for detector, seed, method in [*map(json.loads, state["scores"]), *plan]:
        if (folder := folder_of_run(out, (detector, seed, method))).recorded():
            earlier = inputs_of(method)
            if not _label_share(method) or inputs.target_labels:
                settings = fitted(settings_of(detector, seed, method), earlier, on_gpu)
                folder.check_same(run_config(settings, earlier), RunSettings)
    for key in plan:
        state["scores"].setdefault(json.dumps(key), None)
    write_text(record, json.dumps(state, indent=1))
    replacement.announce()

    for key in plan:
        folder = folder_of_run(out, key)
        if not folder.model.exists():
            note(f"Running {key[2]} with {key[0]}, seed {key[1]}.")
            shared = (
                None
                if key[2] == ORACLE
                else folder_of_run(out, (*key[:2], BASELINE)).checkpoint("burn-in")
            )
            complete_run(inputs_of(key[2]), settings_of(*key), folder, str(chosen), burn_in=shared)
            state["scores"][json.dumps(key)] = None
        comparison = _score(out, state, inputs.test, str(chosen))
        write_text(record, json.dumps(state, indent=1))
    comparison.write(out)
    replacement.finish(lambda: _clear(replacement.out))
    return comparison


def _state(out: Path) -> dict[str, Any]:
    return json.loads((out / RECORD).read_bytes()) if (out / RECORD).exists() else {"scores": {}}


def _clear(out: Path) -> None:
    for key in _state(out)["scores"]:
        folder_of_run(out, json.loads(key)).clear()


def _listed_methods(config: StrPath | None) -> list[str] | None:
    table = read_toml(config_path(config)).get("compare", {}) if config else {}
    try:
        return (
            TypeAdapter(dict[Literal["methods"], list[str]]).validate_python(table).get("methods")
        )
    except ValidationError as error:
        raise SkyshiftError(
            f'{config}: [compare] takes one setting, as in methods = ["auto", "aldi"].'
        ) from error


def _label_share(name: str) -> float:
    """Of the target's labels, what the row `name` may see."""
    if "@" not in name:
        return float(name == ORACLE)
    budget = re.fullmatch(r"[^@]+@(\d*\.?\d+)%", name)
    if not budget or not 0 < float(budget[1]) <= 100:
        raise SkyshiftError(f"{name}: a budget is above 0 and up to 100%, as in auto@5%.")
    return float(budget[1]) / 100


def folder_of_run(out: Path, key: Sequence) -> RunFolder:
    detector, seed, method = key
    return RunFolder(out / detector / f"seed-{seed}" / re.sub(r"[^\w+=.-]", "_", method))


def _score(out: Path, state: dict, test: Dataset, device: str) -> Comparison:
    """Score each finished run that has no score on this very test set yet."""
    results, stamp = [], fingerprint(test)
    for key, known in state["scores"].items():
        detector, seed, method = parts = json.loads(key)
        if (model := folder_of_run(out, parts).model).exists():
            if not known or known["test"] != stamp:
                scores = evaluate(model, test, device=device)
                known = state["scores"][key] = {"test": stamp, "ap50": scores.ap50, "ap": scores.ap}
            results.append(Result(method, detector, seed, known["ap50"], known["ap"]))
    return Comparison(results)
