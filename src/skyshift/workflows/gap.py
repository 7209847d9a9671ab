"""Show how two domains differ."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from skyshift.adaptation.divergence import (
    FEWEST_BOXES,
    MEASURES,
    Values,
    box_values,
    colour_values,
    differences,
)
from skyshift.adaptation.survey import survey
from skyshift.console import note
from skyshift.data.altitude_bands import check_altitude, flown_at, require_altitude
from skyshift.data.classes import class_key, match_classes, select_classes
from skyshift.data.dataset import Dataset, Pixels, Sample
from skyshift.data.imagery.resampling import with_own_gsd
from skyshift.data.reading import check_images, read_dataset
from skyshift.data.unlabelled import existing
from skyshift.data.writing import check_folder, whole_folder
from skyshift.errors import SkyshiftError
from skyshift.files import StrPath
from skyshift.reports.gap_page import SIDES, Gap

MOST_IMAGES = 300
MEGAPIXELS = 60
EXAMPLES, EXAMPLE_PX = 8, 256


def gap(
    source: StrPath | Dataset,
    target: StrPath | Dataset,
    *,
    out: StrPath,
    model: StrPath | None = None,
    classes: str | None = None,
    source_format: str | None = None,
    target_format: str | None = None,
    target_gsd_m: float | None = None,
    target_split: str | None = None,
    point_size: float | None = None,
    altitude_m: float | None = None,
    target_altitude_m: float | None = None,
    device: str | None = None,
    overwrite: bool = False,
    **reading: Any,
) -> Gap:
    """Write `gap.html` and `gap.json` in `out`.

    Either side may lack labels. A `model` then predicts its boxes, and adds a map of its features;
    a run folder gives one before and one after adaptation. Further options are those of
    `skyshift.data.reading.read_dataset`, for the source.
    """
    check_altitude(altitude_m)
    check_altitude(target_altitude_m, "--target-altitude")
    given = (item for item in (source, target, model) if item and not isinstance(item, Dataset))
    check_folder(Path(out), overwrite, tuple(map(existing, given)))
    if model is not None:
        from skyshift.workflows.gap_features import open_models, through_models  # loads torch

        models = open_models(Path(model), device)
    both = [
        _read(source, source_format, classes, point_size=point_size, **reading),
        _read(
            target,
            target_format,
            classes,
            point_size=point_size,
            gsd_m=target_gsd_m,
            split=target_split,
        ),
    ]
    both = [flown_at(both[0], altitude_m), flown_at(both[1], target_altitude_m)]
    if model is not None and models["final"].model.card.needs_altitude:
        require_altitude(both[0], "--altitude")
        require_altitude(both[1], "--target-altitude")
    spread = [_spread(data.samples) for data in both]
    seen = [_with_data(survey(samples, MEGAPIXELS)) for samples in spread]
    predicted, features = ([], {}) if model is None else through_models(models, seen)
    origins = [
        "labels" if any(s.labelled for s in data.samples) else "predictions" if model else None
        for data in both
    ]
    boxed = [predicted[i] if origins[i] == "predictions" else data for i, data in enumerate(both)]
    names = list({class_key(name): name for data in boxed for name in data.classes}.values())
    values = [
        _box_values(match_classes(boxed[index], names), data)
        | colour_values(seen[index])
        | _camera_values(spread[index])
        for index, data in enumerate(both)
    ]
    found = Gap(
        images=list(map(len, both)),
        boxes=origins,
        differences=differences(*values),
        classes={name: [_of_class(v, i) for v in values] for i, name in enumerate(names)},
        features=features,
        notes=list(_caveats(origins, values)),
    )
    with whole_folder(Path(out)) as folder:
        found.write(folder, [list(map(_patch, samples[:EXAMPLES])) for samples in seen])
    return found


def _read(
    data: StrPath | Dataset, format: str | None, classes: str | None, **reading: Any
) -> Dataset:
    read = data if isinstance(data, Dataset) else read_dataset(data, format, **reading)
    if not read.samples:
        raise SkyshiftError(f"{read.path or 'The data'}: holds no images. Give some imagery.")
    if classes is not None and read.classes:
        read = select_classes(read, classes, all_present=False)
    for sentence in read.notes:
        note(sentence)
    check_images(replace(read, samples=_spread(read.samples)))
    return read


def _spread(samples: Sequence[Sample]) -> list[Sample]:
    chosen = np.random.default_rng(0).permutation(len(samples))[:MOST_IMAGES]
    return [with_own_gsd(samples[index]) for index in chosen]


def _with_data(samples: list[Sample]) -> list[Sample]:
    """Windows, which are in memory, may show only a raster's empty margin."""
    return [sample for sample in samples if sample.image.path or sample.image.read().any()]


def _box_values(boxed: Dataset, data: Dataset) -> Values:
    """A large photo is predicted in windows, whose boxes go back into its frame."""
    frames = {s.name: s.image for s in data.samples if not getattr(s.image, "region", None)}
    framed = []
    for sample in boxed.samples:
        name, _, corner = sample.name.rpartition("@")
        if sample.name in frames:
            framed.append(sample)
        elif name in frames and not frames[name].windowed:
            origin = np.tile(list(map(int, corner.split(","))), 2)
            framed.append(replace(sample, image=frames[name], boxes=sample.boxes + origin))
    return box_values(boxed.samples, framed)


def _of_class(values: Values, index: int) -> dict[str, float | None]:
    sizes = values["scale"][values["scale"][:, 1] == index, 0]
    return {"boxes": len(sizes), "median_px": float(np.median(sizes)) if len(sizes) else None}


def _camera_values(samples: list[Sample]) -> Values:
    return {
        "gsd": np.array([s.gsd_m for s in samples if 0 < (s.gsd_m or 0) < math.inf]),
        "altitude": np.array([s.altitude_m for s in samples if 0 < (s.altitude_m or 0) < math.inf]),
        "image_size": np.array([math.prod(s.image.size) / 1e6 for s in samples]),
    }


def _caveats(origins: Sequence[str | None], values: list[Values]) -> Iterator[str]:
    for side, origin, own in zip(SIDES, origins, values, strict=True):
        if "brightness" not in own:
            yield f"All that was seen of the {side} is black or without data."
        if origin is None:
            yield f"The {side} has no labels, so objects are not compared. --model predicts them."
        elif len(own["scale"]) < FEWEST_BOXES:
            yield f"The {side}'s {origin} hold under {FEWEST_BOXES} boxes: too few to compare."
        elif origin == "predictions":
            yield (
                f"The {side}'s boxes are the model's predictions. It misses the objects least "
                "like those it was taught, so the true difference may be larger."
            )
    for key in ("gsd", "altitude"):
        if lacking := [side for side, own in zip(SIDES, values, strict=True) if not len(own[key])]:
            yield f"No {MEASURES[key].title} is recorded for the {' or the '.join(lacking)}."


def _patch(sample: Sample) -> Pixels:
    """A square about the first object, or else the middle."""
    size = np.array(sample.image.size)
    side = int(min(EXAMPLE_PX, *size))
    centre = sample.boxes[0].reshape(2, 2).mean(0) if len(sample.boxes) else size / 2
    x, y = np.clip(centre - side / 2, 0, size - side).astype(int).tolist()
    return sample.image.read((x, y, x + side, y + side))
