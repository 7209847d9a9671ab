"""The stages of AGenDA's algorithm 1: what each of them does."""

from dataclasses import asdict, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch

from skyshift.boxes import Detections
from skyshift.console import note
from skyshift.data.dataset import Dataset, Sample
from skyshift.data.imagery.opening import open_image
from skyshift.errors import SkyshiftError
from skyshift.inference.journal import Journal
from skyshift.inference.model import Model
from skyshift.reports.agenda_report import Shown
from skyshift.synthesis.diffusion import chips, labelling, refinement, sampling, tuning
from skyshift.synthesis.diffusion.generator import Generator
from skyshift.synthesis.diffusion.prompts import Kind
from skyshift.synthesis.diffusion.settings import MAPS, AgendaSettings
from skyshift.synthesis.diffusion.stages import Stage
from skyshift.workflows.agenda_inputs import AgendaDomains
from skyshift.workflows.agenda_plan import plan_stages
from skyshift.workflows.agenda_settings import as_file
from skyshift.workflows.generate_parts import run_of, train_in
from skyshift.workflows.load import load

WEIGHTS, FOUND, LATENTS = "weights.safetensors", "found.jsonl", "latents.npy"
LOWEST_SCORE = 0.005
PEAK_CHIPS = 200
NO_CHIPS = (
    ("has no chip without objects", "Add images with room for empty"),
    ("has no chip with an object", "Add labelled"),
    ("the areas flagged no are too small", "Flag"),
    ("the source detector finds nothing in the wide areas flagged yes", "Flag"),
)
"""For each `Kind`, why there can be none, and the mend."""


class Agenda:
    def __init__(
        self, domains: AgendaDomains, settings: AgendaSettings, root: Path, device: torch.device
    ) -> None:
        self.domains, self.settings, self.device = domains, settings, device
        self.stages = plan_stages(domains, settings, root)

    @cached_property
    def generator(self) -> Generator:
        return Generator(
            self.settings.generator, self.settings.names, self.settings.seed, self.device
        )

    def run(self, name: str) -> None:
        stage = self.stages[name]
        stage.start()
        if name in tuning.TUNING_STAGES:
            stage.finish(self._tune(name))
        else:
            stage.finish(getattr(self, f"_{name.replace('-', '_')}")(stage))

    def _source_detector(self, stage: Stage) -> None:
        self._train(stage, self.domains.source)

    def _chips(self, stage: Stage) -> dict[str, int]:
        (source, target), side = self.domains.scenes, self.settings.chips.side
        how = side, self.settings.chips.most, np.random.default_rng(self.settings.seed)
        cuts = [*chips.labelled_cuts(source, *how), chips.vacant_cuts(target, *how)]
        cuts.append(chips.occupied_cuts(target, *how, self._locate))
        by_kind = dict(zip(Kind, cuts, strict=True))
        for kind, (cause, mend) in zip(Kind, NO_CHIPS, strict=True):
            if not by_kind[kind]:
                file = self.domains.presence if kind & 2 else self.domains.source.path
                raise SkyshiftError(f"{file or 'The source'}: {cause}. {mend} chips of {side} px.")
        chips.write_chips(by_kind, side, stage.folder)
        return {kind.slug: len(chosen) for kind, chosen in by_kind.items()}

    def _locate(self, scene: Sample) -> tuple[Detections, float]:
        found = self._labeller.detect(scene.image, threshold=LOWEST_SCORE, gsd_m=scene.gsd_m)
        return found, self._labeller.card.threshold

    def _latents(self, stage: Stage) -> None:
        at_once = self.settings.memory.at_once
        tuning.cache_latents(self.generator, self._cut, stage.folder / LATENTS, at_once)

    def _tune(self, name: str) -> dict[str, Any]:
        stage, cached = self.stages[name], self.stages.get("latents")
        if earlier := tuning.TUNING_STAGES[: tuning.TUNING_STAGES.index(name)]:
            self.generator.restore(self.stages[earlier[-1]].folder / WEIGHTS)
        latents = np.load(cached.folder / LATENTS, "r") if cached else None
        lessons = tuning.Tuning(self.generator, name, self.settings, self._cut, latents)
        losses = lessons.run(stage.checkpoint)
        self.generator.save(stage.folder / WEIGHTS)
        return {"losses": losses}

    def _images(self, stage: Stage) -> dict[str, Any]:
        self.generator.restore(self.stages["refit"].folder / WEIGHTS)
        most, at_once = min(PEAK_CHIPS, self.settings.images.count), self.settings.memory.at_once
        peaks = sampling.peak_rates(self.generator, self._cut, Kind.SOURCE_WITH, most, at_once)
        note(
            f"In real source chips, the object map peaks on an object {peaks.rates['object']:.0%} "
            f"of the time; chance is {peaks.chance:.0%}."
        )
        sampling.write_images(self.generator, self.settings, stage.folder)
        del self.generator  # the detectors need its memory
        return asdict(peaks)

    def _source_labels(self, stage: Stage) -> dict[str, int]:
        threshold = self._labeller.resolve_threshold(self.settings.labels.source_threshold)
        samples = self.generated(Kind.SOURCE_WITH)
        found = labelling.detect_all(self._labeller, samples, threshold, stage.folder / FOUND)
        if not any(map(len, found.values())):
            raise SkyshiftError(
                f"{self.stages['images'].folder}: the source detector finds nothing in the "
                "generated source chips. Look at them in report.html; then raise unet.steps or "
                "images.guidance, or lower labels.source_threshold, with --set."
            )
        return _counts(list(found.values()))

    def _map_detector(self, stage: Stage) -> None:
        maps = self._labelled(self.generated(Kind.SOURCE_WITH, maps=True), "source-labels")
        self._train(stage, replace(maps, photographs=False))

    def _target_labels(self, stage: Stage) -> dict[str, float]:
        model = load(run_of(self.stages["map-detector"]), device=str(self.device))
        maps = self.generated(Kind.TARGET_WITH, maps=True)
        labelling.detect_all(model, maps, LOWEST_SCORE, stage.folder / FOUND)
        return {"best_f1_score": model.card.threshold}

    def _refine(self, stage: Stage) -> dict[str, Any]:
        labels, best = self.settings.labels, self.stages["target-labels"].facts["best_f1_score"]
        low, high = labelling.doubt_band(best)
        low, high = labels.fixed or labels.low or low, labels.fixed or labels.high or high
        samples, by_name = self.generated(Kind.TARGET_WITH), self._found("target-labels")
        found = [by_name[sample.name] for sample in samples]
        trust_top = labels.trust_top and not labels.fixed
        verdicts = [refinement.verdicts_of(each, low, high, trust_top) for each in found]
        keep = refinement.refine(
            samples, found, verdicts, self.settings.classifier, stage.checkpoint,
            self.settings.seed, self.device,
        )  # fmt: skip
        if keep is None:
            note(f"Too few sure detections to teach the classifier: kept those from {best:.2f}.")
            keep = [
                (v == refinement.TRUE) | (f.scores >= best)
                for f, v in zip(found, verdicts, strict=True)
            ]
        kept = [each[chosen] for each, chosen in zip(found, keep, strict=True)]
        if not any(map(len, kept)):
            raise SkyshiftError(
                f"{stage.folder}: no label is left on the generated target chips. Look at their "
                "maps in report.html; then tune for longer, or --set a low labels.fixed."
            )
        journal = Journal(stage.folder / FOUND)
        for sample, each in zip(samples, kept, strict=True):
            journal.add(sample.name, each)
        doubtful = int(sum((each == refinement.DOUBTFUL).sum() for each in verdicts))
        return {"low": low, "high": high, "doubtful": doubtful} | _counts(kept)

    def _detector(self, stage: Stage) -> None:
        domains, synthetic = self.domains, self.synthetic_target()
        if self.settings.final == "synthetic":
            self._train(stage, synthetic)
        else:
            real = domains.source, domains.target
            self._train(stage, *real, target_labels=synthetic, presence=domains.presence)

    def generated(self, kind: Kind, maps: bool = False) -> list[Sample]:
        folder, size = self.stages["images"].folder, (self.settings.chips.side,) * 2
        names = sampling.image_names(kind, self.settings.images.count)
        if maps:
            channels = tuple(map(MAPS.index, self.settings.labels.maps))
            return [
                Sample(n, labelling.MapImage(folder / "maps" / n, size, channels)) for n in names
            ]
        gsd_m = self.domains.gsd_m(kind // 2)
        return [Sample(n, open_image(folder / "images" / n, size), gsd_m=gsd_m) for n in names]

    def synthetic_target(self) -> Dataset:
        """A chip that should show objects but got no label is left out, not taught as empty."""
        data = self._labelled(self.generated(Kind.TARGET_WITH), "refine")
        empty = [replace(s, labelled=True) for s in self.generated(Kind.TARGET_WITHOUT)]
        return replace(data, samples=[s for s in data.samples if len(s.boxes)] + empty)

    def shown(self) -> Shown:
        done = {name: stage.folder for name, stage in self.stages.items() if stage.done}
        found = {name: self._found(name) for name in ("source-labels", "refine") if name in done}
        labels = {name: each for part in found.values() for name, each in part.items()}
        return Shown(self._cut if "chips" in done else None, done.get("images"), labels)

    @property
    def _cut(self) -> chips.Chips:
        return chips.Chips.open(self.stages["chips"].folder)

    @cached_property
    def _labeller(self) -> Model:
        path = self.domains.labeller or run_of(self.stages["source-detector"])
        return load(path, device=str(self.device))

    def _found(self, stage: str) -> dict[str, Detections]:
        return Journal(self.stages[stage].folder / FOUND).done

    def _labelled(self, samples: list[Sample], stage: str) -> Dataset:
        found, source, side = self._found(stage), self.domains.source, self.domains.point_size
        samples = [labelling.with_labels(sample, found[sample.name], side) for sample in samples]
        return Dataset(
            samples, source.classes, source.category_ids, point_size=side, model_labelled=True
        )

    def _train(self, stage: Stage, *data: Any, **options: Any) -> None:
        with as_file({"seed": self.settings.seed} | self.settings.training) as config:
            train_in(stage, *data, config=config, device=str(self.device), **options)


def _counts(found: list[Detections]) -> dict[str, int]:
    return {"objects": sum(map(len, found)), "chips_with_objects": sum(map(bool, found))}
