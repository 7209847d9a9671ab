"""Joining classes by name, and the `--classes` option."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from skyshift.boxes import Floats, Ints
from skyshift.data.dataset import ANY_CLASS, Dataset, Sample
from skyshift.data.text import some
from skyshift.errors import SkyshiftError

DROPPED = -2
IGNORED = -3


def class_key(name: str) -> str:
    """What two spellings of one class share: `Small vehicle` is `small-vehicle`."""
    return re.sub(r"[\s_-]+", " ", name.strip().casefold())


def class_counts(dataset: Dataset) -> Ints:
    """The number of boxes of each class."""
    classes = np.concatenate([np.zeros(0, np.int64), *(s.classes for s in dataset.samples)])
    return np.bincount(classes, minlength=len(dataset.classes))


def regions_by_class(sample: Sample, count: int) -> tuple[Floats, Ints]:
    """The ignore regions and their classes, with a region for any class repeated for each."""
    excuses = sample.ignore_classes[:, None]
    regions, classes = np.nonzero((excuses == ANY_CLASS) | (excuses == np.arange(count)))
    return sample.ignore[regions], classes


def positions(names: Sequence[str], among: Sequence[str]) -> Ints:
    """For each name, its index in `among`, or `DROPPED`."""
    index = {class_key(name): at for at, name in enumerate(among)}
    return np.array([index.get(class_key(name), DROPPED) for name in names], np.int64)


def match_classes(dataset: Dataset, names: Sequence[str]) -> Dataset:
    """Re-index `dataset` to the class list `names`. A class with boxes must be among them."""
    mapping = positions(dataset.classes, names)
    lost = np.flatnonzero((mapping == DROPPED) & (class_counts(dataset) > 0))
    if len(lost):
        unknown = [dataset.classes[index] for index in lost]
        raise SkyshiftError(
            f"{dataset.path or 'The data'}: has the class {some(unknown, 10)}, which is not among "
            f"{some(list(names), 20)}. Rename it, as in --classes '{unknown[0]}={names[0]},*', "
            "or list only the classes to keep."
        )
    return _reindex(dataset, tuple(names), mapping)


def select_classes(dataset: Dataset, option: str, *, all_present: bool = True) -> Dataset:
    """Apply the text of `--classes`; see `class_mapping`.

    A class that the option asks for and the data lacks is refused; without `all_present` it is
    only noted, so that one option can serve a training set and a smaller test set.
    """
    names, mapping = class_mapping(dataset.classes, option)
    has = f"The data has: {some(list(dataset.classes), 30)}."
    empty = [name for index, name in enumerate(names) if index not in mapping]
    if not names:
        raise SkyshiftError(f"--classes {option!r} keeps no class. {has}")
    if empty and (all_present or len(empty) == len(names)):
        raise SkyshiftError(f"{dataset.path}: no class for {some(empty)} in --classes. {has}")
    known = {"*", *map(class_key, (*dataset.classes, *names))}
    absent = [old for old, _ in _rules(option) if class_key(old) not in known]
    notes = dataset.notes
    if lacking := [*absent, *empty]:
        notes += (f"--classes names {some(lacking)}, which the data lacks. {has}",)
    return replace(_reindex(dataset, names, mapping), notes=notes)


def class_mapping(classes: Sequence[str], option: str) -> tuple[tuple[str, ...], Ints]:
    """The class list that `--classes` asks for, and where each of `classes` goes in it.

    `car,bus` selects, `car=vehicle` renames, `car+van=vehicle` merges, `bus=ignore` makes ignore
    regions and `*` stands for every class not named. A class that already has a new name keeps it.
    """
    rules = _rules(option)
    targets = {class_key(new): new for _, new in rules if new not in ("*", "ignore")}
    targets |= {class_key(old): new for old, new in rules}
    becomes = [targets.get(class_key(name), targets.get("*")) for name in classes]
    rest = [name for name, new in zip(classes, becomes, strict=True) if new == "*"]
    kept: dict[str, str] = {}
    for _, new in rules:
        for name in rest if new == "*" else [] if new == "ignore" else [new]:
            kept.setdefault(class_key(name), name)
    order = {key: index for index, key in enumerate(kept)}
    special = {None: DROPPED, "ignore": IGNORED}
    mapping = [
        special[new] if new in special else order[class_key(old if new == "*" else str(new))]
        for old, new in zip(classes, becomes, strict=True)
    ]
    return tuple(kept.values()), np.array(mapping, np.int64)


def _rules(option: str) -> list[tuple[str, str]]:
    rules: dict[str, tuple[str, str]] = {}
    for item in filter(str.strip, option.split(",")):
        olds, renames, new = (part.strip() for part in item.partition("="))
        sources = [old.strip() for old in olds.split("+")]
        if not all(sources) or "=" in new or (not new and (renames or len(sources) > 1)):
            raise SkyshiftError(
                f"--classes: cannot read {item.strip()!r}. Write NAME, OLD=NEW or OLD+OLD=NEW, "
                "with commas between, as in 'person,car+van=vehicle'."
            )
        for old in sources:
            if class_key(old) in rules:
                raise SkyshiftError(f"--classes: {old} is named twice. Name each class once.")
            rules[class_key(old)] = (old, new or old)
    return list(rules.values())


def _reindex(dataset: Dataset, names: tuple[str, ...], mapping: Ints) -> Dataset:
    samples = dataset.samples
    if not np.array_equal(mapping, np.arange(len(mapping))):
        lookup = np.append(mapping, ANY_CLASS)  # ANY_CLASS is -1, so it picks this last entry
        samples = [_reindex_sample(sample, lookup) for sample in samples]
    ids = None
    if dataset.category_ids is not None:
        own = dict(zip(mapping.tolist()[::-1], dataset.category_ids[::-1], strict=True))
        unused = max(dataset.category_ids, default=0) + 1
        ids = tuple(own.get(index, unused + index) for index in range(len(names)))
    return replace(dataset, samples=samples, classes=names, category_ids=ids)


def _reindex_sample(sample: Sample, lookup: Ints) -> Sample:
    if not len(sample.classes) and not len(sample.ignore):
        return sample
    classes, excused = lookup[sample.classes], lookup[sample.ignore_classes]
    keep, ignored = classes >= 0, classes == IGNORED
    regions = excused != DROPPED
    excused = np.concatenate([excused[regions], classes[ignored]])
    return replace(
        sample,
        boxes=sample.boxes[keep],
        classes=classes[keep],
        corners=None if sample.corners is None else sample.corners[keep],
        areas=None if sample.areas is None else sample.areas[keep],
        ignore=np.concatenate([sample.ignore[regions], sample.boxes[ignored]]),
        ignore_classes=np.maximum(excused, ANY_CLASS),
    )
