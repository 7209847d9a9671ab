"""Building the components that a recipe names."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from skyshift.adaptation.adversarial import Adversarial
from skyshift.adaptation.domains import HELD_OUT_MEGAPIXELS, Domains
from skyshift.adaptation.masking import Erasing, Masking
from skyshift.adaptation.pseudo_labels import PseudoLabelled, pseudo_label
from skyshift.adaptation.recipes import Recipe
from skyshift.adaptation.scale import Scale, estimate_scale, zoomed
from skyshift.adaptation.style import StyleTransfer
from skyshift.adaptation.survey import survey
from skyshift.adaptation.teacher import HardTeacher, SoftTeacher, UnlabelledTarget
from skyshift.adaptation.views import detect_in_views
from skyshift.boxes import Detections, area
from skyshift.console import track
from skyshift.data.dataset import Dataset, Sample
from skyshift.inference.model import Model
from skyshift.training.component import Component
from skyshift.training.supervised import Supervised

MATCHED_SCALES = (0.75, 1.3)
"""Once the target's scale is known, wider variation only invites false alarms of other sizes."""
FAR_SCALE = 1.5
"""Past this ratio the first round learns the new scale from the source, before any labelling."""
PSEUDO_LABELLED_SHARE = 0.4
WEAKEST = 0.12
"""A presence flag can make a label of a detection down to this score."""
DOUBTFUL = 0.7
"""Of the model's own threshold, or of a lower one for labels: below this lies background."""
FITTING = 0.9
"""Of a crop's side. A shrunk view finds longer objects, whose parts would be learned as wholes."""


class Method:
    """One recipe on one run's data. `unadapted` is the model that adaptation starts from."""

    def __init__(self, recipe: Recipe, domains: Domains, unadapted: Model) -> None:
        self.recipe, self.domains = recipe, domains
        self.scale, self.unfamiliar = Scale(), False
        if recipe.match_scale and domains.source and domains.target:
            self.scale = estimate_scale(unadapted, domains.source, domains.target)
            self.unfamiliar = self.scale.evidence is None
        self.far = abs(np.log(self.scale.ratio)) > np.log(FAR_SCALE)
        self.held_out: Dataset | None = domains.held_out
        if domains.held_out and self.far:
            own, ratio = domains.held_out.samples, self.scale.ratio
            # Slight enlarging may pass the budget; that is cheaper than losing examples.
            fewer = survey(own, HELD_OUT_MEGAPIXELS / max(1, ratio**2 / 2))
            scaled = [zoomed(sample, ratio) for sample in fewer]
            self.held_out = replace(domains.held_out, samples=[*own, *scaled])

    def components(
        self, round_index: int, teacher: Model, channels: int
    ) -> tuple[list[Component], list[Sample]]:
        """The components of one round, and the pseudo-labelled samples among what they feed."""
        recipe, domains = self.recipe, self.domains
        batch = domains.crops.batch
        source = domains.sampler(domains.source, scales=recipe.scales) if recipe.scales else None
        if not domains.target:
            return domains.labelled_feeds(batch, source), []
        count = batch // 2 if domains.source or domains.labelled_target else batch
        if recipe.teacher == "rounds":
            count = round(batch * PSEUDO_LABELLED_SHARE) if count < batch else batch
            scale_first = self.far and round_index == 0 and recipe.rounds > 1
            return self._self_training(teacher, 0 if scale_first else count)
        if recipe.teacher == "none" and not recipe.adversarial:
            count = 0
        parts = domains.labelled_feeds(batch - count, source)
        target = domains.sampler(domains.target)
        if recipe.styles:
            parts.append(StyleTransfer(recipe.styles, target))
        if count:
            parts.append(UnlabelledTarget(target, count, recipe.target_weight, recipe.ramp))
        if recipe.teacher == "hard":
            sure = recipe.pseudo_label_threshold(teacher.card.threshold)
            parts.append(HardTeacher(sure, recipe.sift))
        if recipe.teacher == "soft":
            parts.append(SoftTeacher())
        if recipe.masking and count:
            sizes = np.sqrt(area(np.concatenate([sample.boxes for sample in domains.source])))
            parts.append(Masking(recipe.masking, float(np.median(sizes))))
        if recipe.erasing and recipe.teacher != "none":
            parts.append(Erasing())
        if recipe.adversarial:
            parts.append(Adversarial(channels, recipe.adversarial, recipe.discriminator_layers))
        return parts, []

    def _self_training(self, teacher: Model, count: int) -> tuple[list[Component], list[Sample]]:
        domains, source, donors = self.domains, None, None
        if domains.source:
            matched = (
                {"scales": MATCHED_SCALES, "smallest_length": np.inf} if self.scale.evidence else {}
            )
            source = domains.sampler(domains.source, self.scale.ratio, **matched)
            if self.recipe.paste:
                donors = domains.sampler(
                    domains.source, self.scale.ratio, object_share=1, **matched
                )
        # Should the scale be wrongly judged, the model must not have lost its own.
        own_scale = domains.crops.batch // 6 if self.far else 0
        parts = domains.labelled_feeds(domains.crops.batch - count - own_scale, source)
        if own_scale:
            parts.append(Supervised("own_scale", domains.sampler(domains.source), own_scale, 0.5))
        if not count:
            return parts, []
        labelled = self._label(teacher)
        target = domains.sampler(
            labelled,
            scales=MATCHED_SCALES,
            smallest_length=np.inf,
            object_share=self.recipe.object_share,
        )
        return [*parts, PseudoLabelled(target, count, self.recipe.target_weight, donors)], labelled

    def _label(self, teacher: Model) -> list[Sample]:
        target, own, zooms = self.domains.target, teacher.card.threshold, self.recipe.zooms
        sure = self.recipe.pseudo_label_threshold(own)
        doubtful = DOUBTFUL * min(own, sure)
        detections: Iterable[Detections]
        if zooms:
            detections = (detect_in_views(teacher, sample, zooms) for sample in target)
        else:
            detections = teacher.detect_samples(target, threshold=min(WEAKEST, doubtful))
        seen = track(detections, "labelling the target", len(target))
        found = [each[each.scores >= min(WEAKEST, doubtful)] for each in seen]
        longest = FITTING * self.domains.crops.side if zooms else np.inf
        return pseudo_label(target, found, sure, doubtful, longest)
