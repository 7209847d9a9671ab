"""The page on which a person flags the chips that hold an object."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from skyshift.console import track
from skyshift.data.dataset import Sample
from skyshift.data.imagery.opening import for_windows
from skyshift.data.imagery.resampling import resized, size_at
from skyshift.data.presence import HEADER
from skyshift.data.tables import inert
from skyshift.data.windows import grid_of
from skyshift.reports.pages import picture, write_page

SHEET = (1200, 720)
"""About the most pixels that are shown at once."""


def write_presence_page(
    path: Path, samples: Sequence[Sample], classes: Sequence[str], side: int, gsd_m: float | None
) -> None:
    """Chips are at most `side` pixels at the resolution `gsd_m`, and saved in the file's own."""
    sheets = [sheet for s in track(samples, "Cutting chips") for sheet in _sheets(s, side, gsd_m)]
    key = hashlib.sha256(json.dumps(sheets).encode()).hexdigest()
    write_page(path, "presence.html", sheets=sheets, classes=classes, header=HEADER, key=key)


def _sheets(sample: Sample, side: int, gsd_m: float | None) -> Iterator[dict[str, Any]]:
    size = size_at(sample.image, sample.gsd_m, gsd_m)
    image = resized(for_windows(sample.image), size)
    region = getattr(sample.image, "region", None)
    name = sample.name.rpartition("@")[0] if region else sample.name
    origin = np.tile(region[:2] if region else (0, 0), 2)
    scale = np.tile(np.divide(sample.image.size, size), 2)
    grid = np.array(grid_of(size, side))
    grid = grid.reshape(-1, len(np.unique(grid[:, 0])), 4)
    rows, columns = (
        np.array_split(np.arange(count), min(count, -(-length // most)))
        for count, length, most in zip(grid.shape, size[::-1], SHEET[::-1], strict=False)
    )
    for down, across in product(rows, columns):
        chips = grid[np.ix_(down, across)].reshape(-1, 4)
        (x1, y1), (x2, y2) = chips[0, :2].tolist(), chips[-1, 2:].tolist()
        yield {
            "name": name,
            "cell": inert(name),
            "picture": picture(image.read((x1, y1, x2, y2))),
            "columns": len(across),
            "aspect": (x2 - x1) / (y2 - y1),
            "chips": np.rint(chips * scale + origin).astype(int).tolist(),
        }
