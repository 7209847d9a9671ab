"""Dividing a run's inputs into what it trains on, adapts to and holds out."""

from dataclasses import replace

from skyshift.adaptation.domains import HELD_OUT_MEGAPIXELS, Domains
from skyshift.adaptation.survey import survey
from skyshift.console import note
from skyshift.data.dataset import Dataset
from skyshift.data.overlap import apart_from
from skyshift.data.windows import has_data
from skyshift.errors import SkyshiftError
from skyshift.training.holdout import hold_out
from skyshift.workflows.run_inputs import Inputs
from skyshift.workflows.run_settings import RunSettings


def domains_of(inputs: Inputs, settings: RunSettings) -> Domains:
    source, labelled = (
        inputs.at_model_resolution(d) for d in (inputs.source, inputs.target_labels)
    )
    target = inputs.at_model_resolution(inputs.target)
    # Pseudo-labels must not contradict true ones.
    unlabelled = survey(apart_from(target, labelled), settings.target_megapixels)
    unlabelled = [sample for sample in unlabelled if has_data(sample)]
    if inputs.target and not unlabelled and not labelled:
        raise SkyshiftError(
            f"{inputs.target.path}: holds only nodata. Give imagery of the new place."
        )
    flags, used = (
        sum(len(s.occupied) + len(s.vacant) for s in part) for part in (target, unlabelled)
    )
    if used < flags:
        note(f"Using {used:,} presence flags of {flags:,}; see docs/few-labels.md for the limits.")
    domains = Domains(source, None, unlabelled, labelled, settings.crops)
    # With no source data, labelled target images are the only true evidence.
    if any(len(sample.boxes) for sample in source or labelled):
        trained_on, held_out = hold_out(Dataset(source or labelled, inputs.card.classes))
        if source:
            domains.source = trained_on.samples
        else:
            domains.labelled_target = trained_on.samples
        domains.truly_held_out = held_out is not trained_on
        fewer = survey(held_out.samples, HELD_OUT_MEGAPIXELS)
        if not any(len(sample.boxes) for sample in fewer):
            fewer = survey([s for s in held_out.samples if len(s.boxes)], HELD_OUT_MEGAPIXELS)
        domains.held_out = replace(held_out, samples=fewer)
    return domains
