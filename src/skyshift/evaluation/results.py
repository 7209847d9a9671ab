"""Reading a COCO results file against a data set, so that no id is ever misread in silence."""

from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from skyshift.boxes import Detections, Floats, Ints
from skyshift.data.dataset import Dataset
from skyshift.data.labels.coco import id_key, read_json
from skyshift.data.listing import stem_of
from skyshift.data.names import NameIndex
from skyshift.data.reading import _no_garbage_collection
from skyshift.data.text import some
from skyshift.errors import SkyshiftError


class Results:
    """Rows of `image_id`, `category_id`, `bbox` and `score`.

    A row's `file_name` and `category_name`, which `detect` writes, count for more than its ids.
    """

    @_no_garbage_collection()
    def __init__(self, path: Path) -> None:
        self.path = path
        rows = read_json(path)
        if not isinstance(rows, list):
            raise SkyshiftError(
                f"{path}: not COCO results, which are a list of detections. "
                "Give the model or results first, and the labelled data second."
            )
        images, classes = _References(), _References()
        values: list[float] = []
        for number, row in enumerate(rows, 1):
            try:
                x, y, width, height = map(float, row["bbox"])
                image = images[row.get("file_name"), row.get("image_id")]
                kind = classes[row.get("category_name"), row.get("category_id")]
                values += x, y, x + width, y + height, float(row["score"]), image, kind
            except (KeyError, TypeError, ValueError):
                raise self._bad_row(number, row) from None
        table = np.array(values, float).reshape(-1, 7)
        valid = np.isfinite(table).all(1) & (table[:, 2:4] >= table[:, :2]).all(1)
        if not valid.all():
            raise self._bad_row(int(valid.argmin()) + 1, rows[valid.argmin()])
        self._images, self._classes = list(images.distinct), list(classes.distinct)
        self._boxes: Floats = table[:, :4]
        self._scores: Floats = table[:, 4]
        self._image_of, self._class_of = table[:, 5:].astype(np.int64).T

    def class_names(self, dataset: Dataset) -> list[str]:
        """The name of each class that the file uses; `by_sample` gives indices into this list."""
        named = dict(zip(map(str, dataset.category_ids or ()), dataset.classes, strict=False))
        if dataset.category_ids is None and len(dataset.classes) == len(self._classes) == 1:
            named = {self._classes[0][1]: dataset.classes[0]}
        for name, key in self._classes:
            if name is None and key not in named:
                known = some([f"{i} ({name})" for i, name in named.items()], 20) or "only names"
                raise SkyshiftError(
                    f"{self.path}: category_id {key} is not a class of {dataset.path}, which has "
                    f'{known}. Use those ids, choose one --split, or add a "category_name" to '
                    "each detection."
                )
        return [name or named[key] for name, key in self._classes]

    def candidates(self, dataset: Dataset) -> list[list[int]]:
        """For each image that the file mentions, the samples that it can mean."""
        by_name = NameIndex(sample.name for sample in dataset.samples)
        by_id: dict[str, list[int]] = {}
        for index, sample in enumerate(dataset.samples):
            # Without ids of their own, images go by their stems, as Ultralytics writes them.
            stem = stem_of(sample.name)
            unpadded = stem.lstrip("0") or "0" if stem.isdecimal() else stem
            for key in {stem, unpadded} if sample.id is None else {id_key(sample.id)}:
                by_id.setdefault(key, []).append(index)
        return [by_name.find(name) if name else by_id.get(key, []) for name, key in self._images]

    def unknown_images(self, dataset: Dataset) -> list[str]:
        pairs = zip(self._images, self.candidates(dataset), strict=True)
        return [name or f"image_id {key}" for (name, key), found in pairs if not found]

    @property
    def named(self) -> bool:
        """Whether every row names its image."""
        return all(name is not None for name, _ in self._images)

    def by_sample(self, dataset: Dataset) -> list[Detections]:
        """The detections of each sample. Those of images that the data set lacks are left out."""
        places = []
        for (name, key), found in zip(self._images, self.candidates(dataset), strict=True):
            if len(found) > 1:
                raise SkyshiftError(
                    f"{self.path}: {name or f'image_id {key}'} could be any of "
                    f"{some([dataset.samples[index].name for index in found])}. Choose one split "
                    f"with --split, or run detect on {dataset.path} itself."
                )
            places.append(found[0] if found else -1)
        sample_of: Ints = np.array(places, np.int64)[self._image_of]
        order = np.argsort(sample_of, kind="stable")
        starts = np.searchsorted(sample_of[order], np.arange(len(dataset) + 1)).tolist()
        every = Detections(self._boxes, self._scores, self._class_of)[order]
        return [every[start:end] for start, end in pairwise(starts)]

    def _bad_row(self, number: int, row: Any) -> SkyshiftError:
        return SkyshiftError(
            f'{self.path}: detection {number} needs an "image_id", a "category_id", a "score" and '
            f'a "bbox" of x, y, width and height, but is {str(row)[:120]}. Mend or delete it.'
        )


class _References(dict[tuple[Any, Any], int]):
    """Numbers each name and id that rows give, alike for all the spellings of one id."""

    def __init__(self) -> None:
        self.distinct: dict[tuple[str | None, str], int] = {}

    def __missing__(self, given: tuple[Any, Any]) -> int:
        name, number = given
        if not name and number is None:
            raise KeyError(given)
        reference = str(name) if name else None, id_key(number)
        return self.setdefault(given, self.distinct.setdefault(reference, len(self.distinct)))
