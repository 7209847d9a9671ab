"""Adapt a detector to new imagery, and write the run's folder."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from skyshift.adaptation.methods import WEAKEST
from skyshift.adaptation.pseudo_labels import pseudo_label
from skyshift.adaptation.recipes import AUTO_FOR_MIXED_SIZES
from skyshift.adaptation.scale import has_mixed_sizes
from skyshift.console import note, track
from skyshift.data.dataset import Dataset
from skyshift.data.writing import check_writable, write_dataset
from skyshift.errors import SkyshiftError
from skyshift.evaluation.coco import score
from skyshift.files import StrPath, atomic, write_text
from skyshift.inference.model import Model
from skyshift.models.devices import pick_device
from skyshift.models.predictor import TorchPredictor
from skyshift.models.storage import StoredModel, save_model
from skyshift.reports.run_report import Tested, write_run_report
from skyshift.reports.summary import RunSummary
from skyshift.training.framing import framed
from skyshift.training.processes import leave_at_exit, start_accelerator
from skyshift.training.replacement import Replacement
from skyshift.training.run_folder import RunFolder
from skyshift.workflows.evaluate import detect_for_scoring
from skyshift.workflows.outputs import check_outside
from skyshift.workflows.run import Outcome, Run
from skyshift.workflows.run_inputs import Data, Inputs, paths_of, read_inputs
from skyshift.workflows.run_settings import RunSettings, resolve_settings

SOURCE_FREE_STEP_SHARE = 0.3

Extra = Callable[[Path, dict[str, Model]], None]
"""Writes a further result, given the run's folder and its models: `unadapted` and `kept`."""


def adapt(
    source: Data,
    target: Data | None,
    *,
    out: StrPath,
    method: str | None = None,
    target_labels: Data | None = None,
    presence: StrPath | None = None,
    test: Data | None = None,
    save_labels: StrPath | None = None,
    labels_format: str = "coco",
    detector: str | None = None,
    backbone: str | None = None,
    steps: int | None = None,
    minutes: float | None = None,
    seed: int | None = None,
    device: str | None = None,
    config: StrPath | None = None,
    overwrite: bool = False,
    **reading: Any,
) -> RunSummary:
    """Adapt from `source`, which is labelled data or a trained model, to unlabelled `target`.

    Repeating an interrupted call resumes it. `test` is scored once, after the model is chosen.
    `presence` is a CSV file that says which target images, or chips of them, hold an object.
    `save_labels` is a folder for the target with the kept model's detections as labels. `reading`
    holds the options of `skyshift.workflows.run_inputs.read_inputs`, such as `classes`.
    """
    folder, chosen = RunFolder(Path(out)), pick_device(device)
    settings = resolve_settings(
        config, chosen.type != "cpu", method=method, detector=detector, backbone=backbone,
        steps=steps, minutes=minutes, seed=seed,
    )  # fmt: skip
    given = paths_of(
        source, target, target_labels, presence, test, reading.get("images"), reading.get("area")
    )
    check_run_folder(folder, overwrite, given, config)
    if save_labels is not None:
        check_writable(labels_format, Path(save_labels), overwrite, (*given, folder.path))
        check_outside(Path(save_labels), given, "--save-labels")
    inputs = read_inputs(source, target, target_labels, test, presence=presence, **reading)
    if inputs.model and (detector or backbone):
        raise SkyshiftError(
            f"{source}: a trained model keeps its shape. Leave out --detector and --backbone."
        )
    extra = None
    if save_labels is not None and inputs.target:
        extra = partial(_save_labels, inputs.target, Path(save_labels), labels_format)
    return complete_run(inputs, settings, folder, str(chosen), overwrite, extra)


def check_run_folder(
    folder: RunFolder, overwrite: bool, given: tuple[Path, ...], config: StrPath | None
) -> None:
    allowed = overwrite or Replacement(folder.path, folder.config.name).under_way
    # A run may be repeated from its own config.toml, but a user's file of that name is an input.
    folder.check(allowed, given if folder.recorded() else given + paths_of(config))


def complete_run(
    inputs: Inputs,
    settings: RunSettings,
    folder: RunFolder,
    device: str,
    overwrite: bool = False,
    extra: Extra | None = None,
    burn_in: Path | None = None,
) -> RunSummary:
    """Start or resume the run in `folder`, and write its results."""
    replacement = Replacement(folder.path, folder.config.name, overwrite and folder.model.exists())
    earlier, folder = folder, RunFolder(replacement.folder)
    accelerator = start_accelerator(pick_device(device))
    settings = fitted(settings, inputs, device != "cpu")
    run, recorded = Run(inputs, settings, accelerator), {} if overwrite else folder.recorded()
    if settings.minutes:
        steps = recorded.get("steps") or run.steps_in(settings.minutes)
        settings = run.settings = settings.model_copy(update={"steps": steps})
    config = run_config(settings, inputs)
    if accelerator.num_processes > 1:
        config["data"]["processes"] = accelerator.num_processes
    if not overwrite:
        folder.check_same(config, RunSettings)
    accelerator.wait_for_everyone()
    if accelerator.is_main_process:
        folder.start(config, overwrite)
        replacement.announce()
    accelerator.wait_for_everyone()
    outcome = run.train(folder, burn_in)
    leave_at_exit(accelerator)
    if accelerator.is_main_process:
        _write_results(outcome, inputs, settings, folder, str(accelerator.device), extra)
        replacement.finish(earlier.clear)
    return outcome.summary


def run_config(settings: RunSettings, inputs: Inputs) -> dict[str, Any]:
    return settings.model_dump(exclude_none=True) | {"data": inputs.record()}


def fitted(settings: RunSettings, inputs: Inputs, on_gpu: bool) -> RunSettings:
    """The settings with what only the data can decide."""
    changes: dict[str, Any] = {"crops": framed(settings.crops, inputs.framing, on_gpu)}
    shape = inputs.model.spec if inputs.model else settings.detector
    if shape.conditioning or settings.recipe.conditioner:
        inputs.require_altitudes()
    if inputs.flagged and settings.recipe.teacher != "rounds":
        raise SkyshiftError(f"--method {settings.method} cannot use --presence. Use auto.")
    if inputs.model is None:
        if settings.method.partition(":")[0] == "auto" and has_mixed_sizes(
            inputs.at_model_resolution(inputs.source)
        ):
            free = {k: v for k, v in AUTO_FOR_MIXED_SIZES.items() if k not in settings.chosen}
            changes["recipe"] = settings.recipe.model_copy(update=free)
        return settings.model_copy(update=changes)
    if inputs.target is None:
        raise SkyshiftError(
            "A trained model is no data to train on. Use `skyshift adapt MODEL TARGET`."
        )
    if settings.recipe.teacher != "rounds":
        raise SkyshiftError(
            f"--method {settings.method} needs source data. With a trained model, use auto."
        )
    changes["detector"] = shape
    if "steps" not in settings.model_fields_set:
        changes["steps"] = round(settings.steps * SOURCE_FREE_STEP_SHARE)
    return settings.model_copy(update=changes)


def _write_results(
    outcome: Outcome,
    inputs: Inputs,
    settings: RunSettings,
    folder: RunFolder,
    device: str,
    extra: Extra | None,
) -> None:
    def usable(stored: StoredModel) -> Model:
        return Model(TorchPredictor(stored.detector, stored.card, device))

    summary, kept = outcome.summary, usable(outcome.kept)
    models = {"kept": kept}
    if outcome.unadapted:
        save_model(outcome.unadapted, folder.unadapted)
        models = {"unadapted": usable(outcome.unadapted)} | models
    tested = {name: _test(model, inputs.test) for name, model in models.items() if inputs.test}
    scores = {name: result.scores.as_dict() for name, result in tested.items()}
    summary.test, summary.unadapted_test = scores.get("kept"), scores.get("unadapted")
    write_text(folder.summary, summary.model_dump_json(indent=2))
    details = settings.model_dump(exclude_none=True)
    write_run_report(
        folder.report, summary, details, outcome.history, models, outcome.shown, tested
    )
    # They appear together: a repeat would be refused for either, and not make the other.
    with atomic(folder.model) as draft:
        save_model(outcome.kept, draft)
        if extra:
            extra(folder.path, models)


def _test(model: Model, test: Dataset) -> Tested:
    found = detect_for_scoring(model, test)
    return Tested(test, found, score(test, found, threshold=model.card.threshold))


def _save_labels(
    target: Dataset, out: Path, format: str, _run: Path, models: dict[str, Model]
) -> None:
    model, card = models["kept"], models["kept"].card
    found = model.detect_samples(target.samples, threshold=min(WEAKEST, card.threshold))
    seen = list(track(found, "labelling the target", len(target)))
    samples = pseudo_label(target.samples, seen, card.threshold, card.threshold)
    labelled = Dataset(samples, card.classes, card.category_ids, model_labelled=True)
    for sentence in write_dataset(labelled, format, out, overwrite=True):
        note(sentence)
    note(f"Wrote the target, model-labelled, to {out}.")
