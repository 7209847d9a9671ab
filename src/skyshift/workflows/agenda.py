"""AGenDA in one call: target imagery labelled from a generator's attention, and a detector."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tomli_w

from skyshift.console import note
from skyshift.errors import SkyshiftError
from skyshift.files import StrPath, atomic, check_output, remove, write_text
from skyshift.models.devices import pick_device
from skyshift.models.spec import DetectorSpec
from skyshift.models.storage import MODEL_FILE, build_detector
from skyshift.reports.agenda_report import write_agenda_report
from skyshift.synthesis.diffusion.estimate import Estimate, estimate
from skyshift.synthesis.diffusion.refinement import build_classifier
from skyshift.synthesis.diffusion.stages import Stage, stages_in
from skyshift.synthesis.diffusion.tuning import TUNING_STAGES
from skyshift.workflows.agenda_inputs import read_domains
from skyshift.workflows.agenda_settings import agenda_settings
from skyshift.workflows.agenda_stages import Agenda
from skyshift.workflows.generate_parts import is_ours, outdate, publish, run_of, withdraw
from skyshift.workflows.outputs import check_outside
from skyshift.workflows.run_inputs import Data, paths_of

SETTINGS_FILE = "agenda-resolved.toml"


@dataclass(frozen=True)
class AgendaResult:
    ran: list[str]
    """The stages that were not yet done."""
    stages: dict[str, Stage]
    estimate: Estimate | None = None
    report: Path | None = None
    dataset: Path | None = None
    model: Path | None = None

    def __str__(self) -> str:
        if self.report is None:
            return str(self.estimate or "The generator's stages are all done.")
        outputs = {"Model-labelled data": self.dataset, "Model": self.model, "Report": self.report}
        lines = [f"{name}: {path}" for name, path in outputs.items() if path]
        return "\n".join([f"Stages run: {', '.join(self.ran) or 'none, all were done'}.", *lines])


def generate_agenda(
    source: Data,
    target: Data,
    *,
    presence: StrPath,
    out: StrPath,
    base: StrPath | None = None,
    lora: int | None = None,
    category: str | None = None,
    source_name: str | None = None,
    target_name: str | None = None,
    resolution: float | None = None,
    count: int | None = None,
    final: str | None = None,
    labeller: StrPath | None = None,
    detector: str | None = None,
    backbone: str | None = None,
    steps: int | None = None,
    seed: int | None = None,
    device: str | None = None,
    config: StrPath | None = None,
    changes: Sequence[str] | None = None,
    until: str | None = None,
    dry_run: bool = False,
    overwrite: bool = False,
    **reading: Any,
) -> AgendaResult:
    """Run the stages that are not yet done, up to and with `until`.

    `presence` is a CSV file that says which target chips hold objects. `labeller` is a trained
    source detector. `changes` are settings such as `labels.fixed=0.5`. `dry_run` only estimates
    time and memory. `reading` holds the options of `skyshift.workflows.run_inputs.read_inputs`.
    """
    settings = agenda_settings(
        config, changes or (), detector, backbone, base=base and str(base), lora=lora,
        category=category, source_name=source_name, target_name=target_name,
        resolution=resolution, count=count, final=final, seed=seed, steps=steps,
    )  # fmt: skip
    out, chosen = Path(out), pick_device(device)
    inputs = paths_of(source, target, presence, labeller, *map(reading.get, ("images", "area")))
    if settings.generator.base != "compact" and Path(settings.generator.base).is_dir():
        inputs += paths_of(settings.generator.base)
    check_output(out, True, inputs)
    check_outside(out, inputs)
    earlier = is_ours(out, SETTINGS_FILE)
    domains, settings = read_domains(source, target, Path(presence), labeller, settings, **reading)
    agenda = Agenda(domains, settings, out / "stages", chosen)
    stages, names = agenda.stages, list(agenda.stages)
    if until is not None and until not in names:
        raise SkyshiftError(f"--until {until} is no stage of this run. Use {', '.join(names)}.")
    wanted = names[: names.index(until or names[-1]) + 1]
    left = [name for name in wanted if overwrite or not stages[name].done]

    # Whatever has to be downloaded is fetched now, not hours from now.
    foreseen = None
    if {*TUNING_STAGES, "images"} & set(left):
        foreseen = estimate(agenda.generator, settings, left)
    if dry_run:
        return AgendaResult([], stages, foreseen)
    if foreseen:
        note(str(foreseen))
    if "refine" in left and not settings.labels.fixed:
        build_classifier(settings.classifier)
    if any(name.endswith("detector") for name in left):
        build_detector(DetectorSpec(**settings.training["detector"]), 1, download=True)

    if overwrite and earlier:
        # The data set and the model stay until there are new ones, or the command ends without.
        outdate(out)
        for path in stages_in(out / "stages"):
            remove(path)
    write_text(out / SETTINGS_FILE, tomli_w.dumps(settings.model_dump(exclude_none=True)))
    try:
        for name in left:
            note(f"Stage {names.index(name) + 1} of {len(names)}: {name}")
            agenda.run(name)
    finally:
        write_agenda_report(out / "report.html", agenda.shown(), stages, settings)
    dataset = model = None
    if stages["refine"].done:
        publish(agenda.synthetic_target(), stages["refine"], out)
        dataset = out / "dataset"
    elif overwrite:
        withdraw(out)
    if stages["detector"].done:
        with atomic(model := out / MODEL_FILE) as temporary:
            shutil.copyfile(run_of(stages["detector"]) / MODEL_FILE, temporary)
    elif overwrite:
        remove(out / MODEL_FILE)
    return AgendaResult(left, stages, foreseen, out / "report.html", dataset, model)
