"""What looks wrong in a data set, in sentences for the user."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from skyshift.boxes import longer_sides
from skyshift.data.checking import image_problems
from skyshift.data.classes import class_counts
from skyshift.data.dataset import Dataset, Sample
from skyshift.data.summary import all_boxes
from skyshift.data.text import counted, some

SMALLEST_PX, LARGEST_PX = 6, 400
"""The sizes of object that the default detector is made for."""

FEW_BOXES = 10
RESOLUTION_RATIO = 2
SHOWN_PROBLEMS = 5


def findings(dataset: Dataset) -> list[str]:
    return [*_files(dataset), *_copies(dataset), *_sequences(dataset), *_labels(dataset)]


def _files(dataset: Dataset) -> Iterator[str]:
    missing, damaged = image_problems(dataset)
    if missing:
        yield f"Cannot find {counted(len(missing), 'image')}: {some(missing, SHOWN_PROBLEMS)}."
    yield from damaged[:SHOWN_PROBLEMS]
    if rest := damaged[SHOWN_PROBLEMS:]:
        yield f"And {counted(len(rest), 'more damaged image')}."


def _copies(dataset: Dataset) -> Iterator[str]:
    """Files with the same bytes. Only those whose size another shares are read."""
    by_size: dict[int, list[tuple[Sample, Path]]] = defaultdict(list)
    for sample in dataset.samples:
        # Frames and windows share their file without being copies of each other.
        path = sample.image.path
        if path and path.name == sample.name.rpartition("/")[2] and path.is_file():
            by_size[path.stat().st_size].append((sample, path))
    same: dict[bytes, list[Sample]] = defaultdict(list)
    for sample, path in (entry for group in by_size.values() if group[1:] for entry in group):
        with path.open("rb") as file:
            same[hashlib.file_digest(file, "sha256").digest()].append(sample)
    leaked, repeated = [], []
    for group in (group for group in same.values() if group[1:]):
        if len(splits := {sample.split: sample for sample in group}) > 1:
            leaked.append(
                " = ".join(f"{s.name} ({split or 'no split'})" for split, s in splits.items())
            )
        else:
            repeated.append(f"{group[0].name} = {group[1].name}")
    if leaked:
        yield (
            f"The same image is in two splits, which flatters any score "
            f"({counted(len(leaked), 'case')}): {some(leaked)}."
        )
    if repeated:
        yield f"Found copies of {counted(len(repeated), 'image')}: {some(repeated)}."


def _sequences(dataset: Dataset) -> Iterator[str]:
    splits = defaultdict(set)
    for sample in dataset.samples:
        if sample.sequence and sample.split:
            splits[sample.sequence].add(sample.split)
    if shared := [sequence for sequence, among in splits.items() if len(among) > 1]:
        yield f"Parts of one flight or scene are in two splits: {some(shared)}."


def _labels(dataset: Dataset) -> Iterator[str]:
    boxes = all_boxes(dataset)
    if not len(boxes):
        if any(sample.labelled for sample in dataset.samples):
            yield "No image has a labelled object."
        return
    counts = class_counts(dataset)
    if few := [f"{n} ({c})" for n, c in zip(dataset.classes, counts, strict=True) if c < FEW_BOXES]:
        yield f"Too few boxes to learn or score a class: {some(few, 10)}."
    images = np.repeat(np.arange(len(dataset)), [len(sample.boxes) for sample in dataset.samples])
    classes = np.concatenate([sample.classes for sample in dataset.samples])
    rows = np.column_stack([images, classes, boxes])
    order = np.lexsort(rows.T)
    twice = np.zeros(len(rows), bool)
    twice[order[1:]] = (np.diff(rows[order], axis=0) == 0).all(1)
    sides = longer_sides(boxes)
    for which, sentence in (
        (twice, "labelled twice"),
        (sides < SMALLEST_PX, f"under {SMALLEST_PX} px long, too small to detect well"),
        (sides > LARGEST_PX, f"over {LARGEST_PX} px long, too large to detect well"),
    ):
        if which.any():
            names = some([dataset.samples[index].name for index in np.unique(images[which])])
            yield f"Found {counted(int(which.sum()), 'object')} {sentence}, in {names}."
    known = [sample.gsd_m for sample in dataset.samples if sample.gsd_m]
    if known and max(known) > RESOLUTION_RATIO * min(known):
        yield f"Ground resolution varies from {min(known):.3g} to {max(known):.3g} m a pixel."
