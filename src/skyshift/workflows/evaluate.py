"""Score a model, or a file of its results, on labelled data."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from skyshift.boxes import Detections, Ints
from skyshift.console import note, track
from skyshift.data.altitude_bands import BANDS_M, check_altitude, parse_bands
from skyshift.data.classes import (
    DROPPED,
    class_mapping,
    match_classes,
    positions,
    select_classes,
)
from skyshift.data.dataset import Dataset
from skyshift.data.reading import check_images, read_dataset
from skyshift.data.splits import choose_splits
from skyshift.data.text import counted, some
from skyshift.data.unlabelled import existing
from skyshift.errors import SkyshiftError
from skyshift.evaluation.bands import with_bands
from skyshift.evaluation.coco import LOWEST_SCORE, score
from skyshift.evaluation.protocols import by_centres, check_protocol
from skyshift.evaluation.results import Results
from skyshift.evaluation.scores import Scores
from skyshift.files import StrPath
from skyshift.inference.model import Model, check_threshold
from skyshift.workflows.load import load


def evaluate(
    model: StrPath | Model,
    data: StrPath | Dataset,
    *,
    format: str | None = None,
    classes: str | None = None,
    split: str | None = None,
    threshold: float | None = None,
    strict_coco: bool = False,
    protocol: str | None = None,
    radius: float | None = None,
    altitude_m: float | None = None,
    bands: str | Sequence[float] = BANDS_M,
    device: str | None = None,
    runtime: str | None = None,
    **reading: Any,
) -> Scores:
    """COCO scores of a run folder, a weights or exported file, a loaded model or COCO results.

    Of data with splits, the test split is scored, or val if that has no labels. `threshold` is
    where precision and recall are taken: by default the model's own, or all of a results file.
    `strict_coco` counts only the best 100 detections of each image and class. The `protocol`
    "points" scores centres, within a circle of `radius` pixels. `altitude_m` is what a conditioned
    model is told of images that record none. Further options are those of
    `skyshift.data.reading.read_dataset`.
    """
    check_threshold(threshold)
    check_protocol(protocol, radius, reading.get("point_size"))
    check_altitude(altitude_m)
    limits = parse_bands(bands)
    results = None
    if not isinstance(model, Model) and existing(model).suffix.lower() == ".json":
        results = Results(Path(model))
    if isinstance(data, Dataset):
        dataset = replace(data, notes=())
    else:
        # Results say by their images which split they are for.
        chosen = "all" if results and split is None else split
        dataset = read_dataset(data, format, split=chosen, use="test", **reading)
    if not any(sample.labelled for sample in dataset.samples):
        raise SkyshiftError(
            f"{dataset.path}: has no labels to score against. Give the folder that holds both "
            "images and labels, or the label file; name its format with --format if need be."
        )
    if results:
        dataset = _part_for(results, dataset, split)
        names, found = results.class_names(dataset), results.by_sample(dataset)
    if classes is not None:
        dataset = select_classes(dataset, classes, all_present=False)
    for sentence in dataset.notes:
        note(sentence)
    if results:
        mapping = _class_indices(names, dataset, classes, results.path)
    else:
        model = model if isinstance(model, Model) else load(model, device=device, runtime=runtime)
        if altitude_m:
            model = Model(model.predictor, model.tiling, model.iou, altitude_m)
        threshold = model.resolve_threshold(threshold)
        known = model.card.classes
        match_classes(dataset, known if classes is None else _renamed(known, classes) or known)
        mapping = _class_indices(known, dataset, classes, "The model")
        dataset = replace(dataset, samples=[s for s in dataset.samples if s.labelled])
        model.check_altitudes(
            s.image.path or s.name for s in dataset.samples if s.altitude_m is None
        )
        check_images(dataset)
        found = detect_for_scoring(model, dataset, threshold)
    found = [replace(part, classes=mapping[part.classes]) for part in found]
    found = [part[part.classes >= 0] for part in found]
    scored: Sequence[Detections] = found
    if protocol == "points":
        dataset, scored = by_centres(dataset, found, radius, reading.get("gsd_m"))
    elif protocol == "boxes":
        dataset = replace(dataset, point_size=None)
    scores = score(dataset, scored, threshold=threshold or 0.0, strict_coco=strict_coco)
    scores = replace(scores, point_size=dataset.point_size)
    return with_bands(scores, dataset, scored, limits, strict_coco)


def detect_for_scoring(model: Model, dataset: Dataset, threshold: float = 1) -> list[Detections]:
    """Detections down to the weakest that AP needs, or to `threshold` if that is lower."""
    detections = model.detect_samples(dataset.samples, threshold=min(threshold, LOWEST_SCORE))
    return list(track(detections, "Detecting", len(dataset)))


def _part_for(results: Results, dataset: Dataset, split: str | None) -> Dataset:
    """The split to score `results` on. Refuses results that are for other images."""
    unknown, candidates = results.unknown_images(dataset), results.candidates(dataset)
    if unknown and (not any(candidates) or not results.named):
        raise SkyshiftError(
            f"{results.path}: has detections for {some(unknown)}, which {dataset.path} lacks. "
            'Give the data that they were made for, or add a "file_name" to each detection.'
        )
    notes = list(dataset.notes)
    if unknown:
        notes.append(
            f"Left out detections in {counted(len(unknown), 'other image')}: {some(unknown)}."
        )
    if split is None:
        labelled = {sample.split for sample in dataset.samples if sample.labelled}
        # A split fits if it has every image mentioned; ids often restart in each split.
        splits = [{dataset.samples[i].split for i in found} for found in candidates if found]
        if splits and len(every := labelled.intersection(*splits)) > 1:
            raise SkyshiftError(
                f"{results.path}: fits the images of more than one split of {dataset.path} "
                f"({some(sorted(map(str, every)))}). Say which it is for with --split."
            )
        fitting = labelled.intersection(*splits) or labelled & set().union(*splits) or labelled
        present = {sample.split for sample in dataset.samples}
        chosen, said = choose_splits(dataset.path or Path(), present, fitting, None, "test")
        dataset = replace(dataset, samples=[s for s in dataset.samples if s.split in chosen])
        notes += said
    return replace(dataset, notes=tuple(notes))


def _renamed(names: Sequence[str], classes: str) -> list[str]:
    new, mapping = class_mapping(names, classes)
    return [new[index] for index in mapping if index >= 0]


def _class_indices(
    names: Sequence[str], dataset: Dataset, classes: str | None, source: object
) -> Ints:
    """Where each detected class is among the data set's; negative if it is not scored."""
    indices = positions(names, dataset.classes)
    if classes is not None:
        new, mapping = class_mapping(names, classes)
        indices = np.append(positions(new, dataset.classes), DROPPED)[np.maximum(mapping, -1)]
    unscored = [name for name, index in zip(names, indices, strict=True) if index < 0]
    if names and len(unscored) == len(names):
        raise SkyshiftError(
            f"{source}: detects {some(unscored, 10)}, but {dataset.path} has "
            f"{some(list(dataset.classes), 10)}. Join them by name, as in "
            f"--classes '{dataset.classes[0]}={unscored[0]}'."
        )
    if unscored and classes is None:
        note(f"Not scoring {some(unscored, 10)}: the data has no such class.")
    return indices
