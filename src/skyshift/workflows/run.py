"""One run's training: burn-in, the method's rounds, and the choice of the model to keep."""

import copy
import time
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import torch
from accelerate import Accelerator
from accelerate.utils import broadcast_object_list

from skyshift.adaptation.guard import Evidence, choose, find_fault, gather
from skyshift.adaptation.methods import Method
from skyshift.adaptation.survey import survey
from skyshift.data.dataset import Sample
from skyshift.inference.model import Model
from skyshift.models.conditioning import Conditioner
from skyshift.models.interface import Detector
from skyshift.models.predictor import TorchPredictor
from skyshift.models.spec import Conditioning
from skyshift.models.storage import StoredModel, build_detector
from skyshift.reports.summary import Candidate, RunSummary
from skyshift.training.component import Component
from skyshift.training.loop import Loop, Phase
from skyshift.training.run_folder import RunFolder
from skyshift.workflows.run_domains import domains_of
from skyshift.workflows.run_inputs import Inputs
from skyshift.workflows.run_settings import RunSettings

WATCHED_MEGAPIXELS = 16
TRAINING_TIME_SHARE = 0.8
"""Of `--minutes` in a run with a teacher; the rest goes to labelling and checking the target."""


@dataclass(frozen=True)
class Outcome:
    kept: StoredModel
    unadapted: StoredModel | None
    """None in a run that has no target."""
    summary: RunSummary
    history: list[dict]
    shown: list[Sample]
    """Images for the report."""


class Run:
    def __init__(self, inputs: Inputs, settings: RunSettings, accelerator: Accelerator) -> None:
        self.inputs, self.settings, self.accelerator = inputs, settings, accelerator
        self.domains = domains_of(inputs, settings)
        self.history: list[dict] = []
        torch.manual_seed(settings.seed)
        classes = len(inputs.card.classes)
        self.start = (
            inputs.model.detector
            if inputs.model
            else build_detector(settings.detector, classes, download=True)
        )

    def steps_in(self, minutes: float) -> int:
        """How many steps fit, by timing a few."""
        feeds = self.domains.labelled_feeds(self.domains.crops.batch)
        if not feeds:
            blank = [replace(sample, labelled=True) for sample in self.domains.target]
            feeds = replace(self.domains, source=blank).labelled_feeds(self.domains.crops.batch)
        loop = Loop(self.start, self.phase("timing", 100, feeds), self.accelerator, 0)
        marks = []
        for _ in range(12):
            loop.step()
            marks.append(time.perf_counter())
        seconds = float(torch.tensor(marks, dtype=torch.float64).diff().median())
        share = 0.95 if self.settings.recipe.teacher == "none" else TRAINING_TIME_SHARE
        return broadcast_object_list([max(1, int(60 * minutes * share / seconds))])[0]

    def train(self, folder: RunFolder, burn_in: Path | None = None) -> Outcome:
        """`burn_in` is a checkpoint shared by runs of the same labelled data and settings."""
        settings, domains, recipe = self.settings, self.domains, self.settings.recipe
        detector, done = self.start, settings.burn_in_steps
        if self.inputs.source:
            early = replace(domains, labelled_target=[]) if settings.late_labels else domains
            phase = self.phase("burn-in", done, early.labelled_feeds(domains.crops.batch))
            detector = self._fit(detector, phase, burn_in or folder.checkpoint("burn-in"), folder)
        remaining = settings.steps - done
        if self.inputs.model:
            done, remaining = 0, settings.steps

        watched = survey(domains.target, WATCHED_MEGAPIXELS)
        needs = {"needs_altitude": settings.detector.conditioning is not None}
        card = self.inputs.card.model_copy(update=needs)
        unadapted = StoredModel(detector, settings.detector, card, self.inputs.framing)
        own = gather(self._quick(unadapted), domains.held_out, ())
        unadapted = _calibrated(unadapted, own)
        method = Method(recipe, domains, self._quick(unadapted))
        first = gather(self._quick(unadapted), method.held_out if method.far else None, watched)
        first = first if method.far else replace(first, source_ap50=own.source_ap50)
        evidence = first = self._agreed(first)
        models, candidates = [unadapted], [_candidate("unadapted", done, first)]
        first_teacher, rounds = None, min(remaining, recipe.rounds if domains.target else 1)
        for index in range(rounds):
            name = f"round-{index + 1}" if rounds > 1 else "final"
            steps = remaining * (index + 1) // rounds - remaining * index // rounds
            torch.manual_seed(settings.seed)
            teacher = _conditioned(_calibrated(models[-1], evidence), recipe.conditioner)
            components, labelled = method.components(index, self._quick(teacher), detector.channels)
            if labelled or recipe.teacher in ("hard", "soft"):
                first_teacher = first_teacher or evidence
            phase = self.adapting(self.phase(name, steps, components), done)
            model = replace(
                teacher,
                detector=self._fit(teacher.detector, phase, folder.checkpoint(name), folder),
            )
            done += steps
            evidence = self._agreed(gather(self._quick(model), method.held_out, watched))
            models.append(_calibrated(model, evidence))
            # Flags rightly silence a teacher that mostly raised false alarms, or wake a shy one.
            fault = find_fault(evidence, first, None if self.inputs.flagged else first_teacher)
            candidates.append(_candidate(name, done, evidence, fault, labelled))
            if recipe.guard and candidates[-1].fault:
                break
        return self._outcome(method, models, candidates, watched)

    def _outcome(
        self,
        method: Method,
        models: list[StoredModel],
        candidates: list[Candidate],
        watched: list[Sample],
    ) -> Outcome:
        domains, recipe = self.domains, self.settings.recipe
        best = len(models) - 1
        if recipe.guard and domains.target:
            # Labels that came after the burn-in would be thrown away with the rounds.
            late = domains.labelled_target and (self.settings.late_labels or self.inputs.model)
            start = 1 if late and candidates[1:] and not candidates[1].fault else 0
            agreements = [c.agreement or 0 for c in candidates[start:]]
            faulty = [bool(c.fault) for c in candidates[start:]]
            best = start + choose(agreements, faulty, method.unfamiliar)
        used_target = bool(domains.target) and recipe.uses_target
        counts = {
            "source": len(domains.source),
            "held out": len(domains.held_out or ()) * domains.truly_held_out,
            "unlabelled target": len(domains.target) * used_target,
            "labelled target": len(domains.labelled_target),
        }
        summary = RunSummary(
            method=self.settings.method,
            adapted=used_target and best > 0,
            kept=candidates[best].name,
            verdict=_verdict(candidates, best, recipe.guard, used_target),
            scale=method.scale.ratio,
            scale_evidence=method.scale.evidence,
            images={name: count for name, count in counts.items() if count},
            candidates=candidates,
            warnings=self.inputs.warnings(),
        )
        shown = watched or survey(
            domains.labelled_target or (domains.held_out.samples if domains.held_out else []), 4
        )
        return Outcome(
            models[best], models[0] if self.inputs.target else None, summary, self.history, shown
        )

    def phase(self, name: str, steps: int, components: list[Component]) -> Phase:
        settings, source = self.settings, self.inputs.source
        colour = source.photographs if source else True
        frozen_stem = settings.detector.pretrained
        return Phase(
            name,
            steps,
            components,
            settings.rate,
            settings.backbone_rate,
            colour=colour,
            frozen_stem=frozen_stem,
            sgd=settings.optimiser == "sgd",
        )

    def adapting(self, phase: Phase, first_step: int) -> Phase:
        recipe, share = self.settings.recipe, self.settings.adaptation_rate_share
        # With no source to hold it in place, a model takes smaller steps and keeps its statistics.
        alone = not self.domains.source
        share *= 0.25 if alone else 1
        return replace(
            phase,
            first_step=first_step,
            rate=phase.rate * share,
            backbone_rate=phase.backbone_rate * share,
            memory=recipe.memory,
            decay=recipe.decay,
            frozen_norm=recipe.frozen_norm or alone,
        )

    def _fit(
        self, detector: Detector, phase: Phase, checkpoint: Path, folder: RunFolder
    ) -> Detector:
        loop = Loop(
            detector,
            phase,
            self.accelerator,
            self.settings.seed,
            checkpoint,
            folder.metrics,
            self.history,
        )
        trained, self.history = loop.run(), loop.history
        return trained

    def _quick(self, model: StoredModel) -> Model:
        # Samples are already at the model's resolution.
        card = model.card.model_copy(update={"gsd_m": None})
        return Model(TorchPredictor(model.detector, card, str(self.accelerator.device), rough=True))

    def _agreed(self, evidence: Evidence) -> Evidence:
        """The first process's, so that rounding on other hardware cannot part their ways."""
        return broadcast_object_list([evidence])[0]


def _calibrated(model: StoredModel, evidence: Evidence) -> StoredModel:
    return replace(model, card=model.card.model_copy(update={"threshold": evidence.threshold}))


def _conditioned(model: StoredModel, conditioning: Conditioning | None) -> StoredModel:
    if conditioning is None or model.spec.conditioning:
        return model
    detector = copy.deepcopy(model.detector)
    detector.conditioner = Conditioner(conditioning, detector.channels)
    spec = model.spec.model_copy(update={"conditioning": conditioning})
    card = model.card.model_copy(update={"needs_altitude": True})
    return replace(model, detector=detector, spec=spec, card=card)


def _candidate(
    name: str,
    step: int,
    evidence: Evidence,
    fault: str | None = None,
    labelled: list[Sample] | None = None,
) -> Candidate:
    candidate = Candidate(name=name, step=step, fault=fault, **asdict(evidence))
    if labelled:
        candidate.pseudo_labels = sum(len(sample.boxes) for sample in labelled)
        candidate.ignored = sum(len(sample.ignore) for sample in labelled)
    return candidate


def _verdict(candidates: list[Candidate], best: int, guarded: bool, used_target: bool) -> str:
    last = candidates[-1]
    if not used_target:
        return "Trained on labelled data only; the last model was kept."
    if not guarded:
        warning = f" It shows {last.fault}." if last.fault else ""
        return f"The last model was kept, as this method prescribes, better or not.{warning}"
    stopped = f" Training stopped after {last.name} for {last.fault}." if last.fault else ""
    if best == 0 and not any(candidate.objects for candidate in candidates):
        return (
            "No model finds anything in the target, so the unadapted one was kept. If the target "
            "holds objects, train for more --steps, or check its resolution."
        )
    if best == 0:
        return (
            "Adaptation did not help, as far as can be told without labels, so the unadapted "
            f"model was kept.{stopped}"
        )
    return (
        f"Kept {candidates[best].name}: judged without target labels, its agreement is "
        f"{candidates[best].agreement:.2f} against {candidates[0].agreement:.2f} "
        f"unadapted.{stopped}"
    )
