"""AGenDA's two domains, read, checked and brought to the chips' resolution before any training."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from skyshift.boxes import longer_sides
from skyshift.console import note
from skyshift.data.classes import class_key
from skyshift.data.dataset import Dataset, Sample
from skyshift.data.imagery.resampling import resample_sample, with_own_gsd
from skyshift.errors import SkyshiftError
from skyshift.files import StrPath
from skyshift.models.storage import load_model
from skyshift.synthesis.diffusion.settings import AgendaSettings
from skyshift.workflows.run_inputs import Data, read_inputs

SHORTEST_SHARE = 0.08
"""Of a chip: attention is too coarse to locate a shorter object."""


@dataclass(frozen=True)
class AgendaDomains:
    source: Dataset
    target: Dataset
    """With its presence flags."""
    presence: Path
    labeller: Path | None
    scenes: tuple[list[Sample], list[Sample]]
    """The source and the target at the chips' resolution."""

    def gsd_m(self, domain: int) -> float | None:
        known = [scene.gsd_m for scene in self.scenes[domain] if scene.gsd_m]
        return float(np.median(known)) if known else None

    @property
    def point_size(self) -> float | None:
        """In the chips' pixels."""
        zoom = self.scenes[0][0].image.size[0] / self.source.samples[0].image.size[0]
        return self.source.point_size and self.source.point_size * zoom


def read_domains(
    source: Data,
    target: Data,
    presence: Path,
    labeller: StrPath | None,
    settings: AgendaSettings,
    **reading: Any,
) -> tuple[AgendaDomains, AgendaSettings]:
    """Also returns the settings with the category named."""
    inputs = read_inputs(source, target, presence=presence, **reading)
    if inputs.source is None or inputs.target is None:
        raise SkyshiftError(
            f"{source}: is a model, and the generator learns from images. Give the labelled source "
            "data, and the model as --labeller."
        )
    for windows, lacking, mend in (("occupied", "no", "yes"), ("vacant", "yes", "no")):
        if not any(len(getattr(sample, windows)) for sample in inputs.target.samples):
            raise SkyshiftError(
                f"{presence}: every flag is {lacking}, and the generator learns what an object is "
                f"from the difference. Flag some chips of {settings.chips.side} px {mend} too."
            )
    classes = inputs.source.classes
    if labeller is not None:
        card = load_model(Path(labeller)).card
        if [*map(class_key, card.classes)] != [*map(class_key, classes)] or card.needs_altitude:
            raise SkyshiftError(
                f"{labeller}: must detect {', '.join(classes)} as in the source, with no altitude. "
                "Give another --labeller, or leave it out."
            )
    first, second = (
        [resample_sample(with_own_gsd(sample), settings.chips.gsd_m) for sample in data.samples]
        for data in (inputs.source, inputs.target)
    )
    _check_sizes(first, settings.chips.side, inputs.source.path)
    model = None if labeller is None else Path(labeller)
    domains = AgendaDomains(inputs.source, inputs.target, presence, model, (first, second))
    for index, (name, option) in enumerate((("source", "--gsd"), ("target", "--target-gsd"))):
        if domains.gsd_m(index) is None:
            note(f"The {name}'s resolution is unknown, so it is not resampled. {option} gives it.")
    category = settings.names.category or " and ".join(map(class_key, classes))
    names = settings.names.model_copy(update={"category": category})
    return domains, settings.model_copy(update={"names": names})


def _check_sizes(scenes: list[Sample], side: int, path: Path | None) -> None:
    boxes = np.concatenate([scene.boxes for scene in scenes])
    length = np.median(longer_sides(boxes))
    if not SHORTEST_SHARE * side <= length <= side:
        raise SkyshiftError(
            f"{path or 'The source'}: its usual object is {length:.0f} px long, in chips of {side} "
            "px. About a third of a chip works best: change --resolution (with --gsd, if the "
            "imagery does not state its own), or --set chips.side."
        )
