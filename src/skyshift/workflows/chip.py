"""Cut scenes into chips, in splits that share no ground."""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from skyshift.console import note, track
from skyshift.data.chips import ChipImage, at_random, labelled_chip, on_grid
from skyshift.data.dataset import Dataset, Sample
from skyshift.data.imagery.resampling import resample_sample
from skyshift.data.plots import Ground, assign_splits, parse_shares
from skyshift.data.reading import check_images, read_dataset
from skyshift.data.tables import write_table
from skyshift.data.text import counted, some
from skyshift.data.windows import Scene
from skyshift.data.writing import check_writable, fill_folder, whole_folder
from skyshift.errors import SkyshiftError
from skyshift.files import StrPath

DEFAULT_SHARES = "80,10,10"
MAX_CHIPS = 5_000_000
LONGEST_SIDE = 8192


@dataclass(frozen=True)
class ChipCounts:
    """By split."""

    chips: dict[str, int]
    with_objects: dict[str, int]
    objects: dict[str, int]

    def __str__(self) -> str:
        return "\n".join(
            f"{split}: {counted(chips, 'chip')}, {self.with_objects.get(split, 0):,} with objects, "
            f"{counted(self.objects.get(split, 0), 'object')}"
            for split, chips in self.chips.items()
        )


def chip(
    data: StrPath,
    *,
    out: StrPath,
    size: int = 512,
    overlap: int = 0,
    count: int | None = None,
    rotate: bool = False,
    resolution: float | None = None,
    coarsest: float | None = None,
    squares: float | None = None,
    shares: str | None = None,
    seed: int = 0,
    to: str = "coco",
    overwrite: bool = False,
    **reading: Any,
) -> ChipCounts:
    """Write chips of `size` pixels to `out/train`, `out/val` and `out/test`, with presence flags.

    Chips lie on a grid; with `count` or `rotate`, at random places. Scenes are first resampled to
    `resolution` metres a pixel, and those coarser than `coarsest` are left out. `squares` turns
    each box into a square of that side. Data with splits keeps them, unless `shares` is given.
    Further options are those of `skyshift.data.reading.read_dataset`.
    """
    _check_options(size, overlap, count, rotate, resolution, coarsest, squares, seed)
    wanted = parse_shares(shares or DEFAULT_SHARES)
    check_writable(to, Path(out), overwrite, (Path(data),))
    dataset = read_dataset(data, use=None, **reading)
    for sentence in dataset.notes:
        note(sentence)
    check_images(dataset)
    scenes = _at_resolution(dataset, resolution, coarsest)
    squares = squares or dataset.point_size
    random = np.random.default_rng(seed)
    chips, origins = _cut(scenes, size, size - overlap, count, rotate, squares, random)
    if not chips:
        raise SkyshiftError(
            f"{data}: gives no chip of {size} px: its scenes are too small or empty. Lower --size."
        )
    if shares is not None or not all(scene.split for scene in scenes):
        ground = Ground(scenes, size)
        plots = [ground.plots(scene, image.corners) for scene, image in origins]
        splits = assign_splits(plots, [len(each.boxes) > 0 for each in chips], wanted, random)
        chips = [replace(each, split=s) for each, s in zip(chips, splits, strict=True) if s]
        if dropped := splits.count(None):
            note(f"Dropped {counted(dropped, 'chip')} on the borders between splits.")
        if empty := [name for name in wanted if name not in splits]:
            note(f"There is too little separate ground to give {' or '.join(empty)} any chips.")
    chipped = replace(dataset, samples=chips, point_size=squares)
    with whole_folder(Path(out)) as folder:
        for sentence in fill_folder(chipped, to, folder, by_split=True):
            note(sentence)
        _write_presence(chips, folder)
    return ChipCounts(
        dict(Counter(str(each.split) for each in chips)),
        dict(Counter(str(each.split) for each in chips if len(each.boxes))),
        dict(Counter(str(each.split) for each in chips for _ in each.boxes)),
    )


def _write_presence(chips: list[Sample], out: Path) -> None:
    rows = defaultdict(list)
    for each in chips:
        if len(each.occupied) or len(each.vacant):
            rows[each.split].append((f"images/{each.name}", len(each.occupied)))
    for split, flags in rows.items():
        write_table(out / f"{split}/presence.csv", ("image", "presence"), flags)


def _check_options(
    size: int,
    overlap: int,
    count: int | None,
    rotate: bool,
    resolution: float | None,
    coarsest: float | None,
    squares: float | None,
    seed: int,
) -> None:
    for option, value, low, high in (
        ("--size", size, 16, LONGEST_SIDE),
        ("--overlap", overlap, 0, size - 1),
        ("--count", count, 1, MAX_CHIPS),
        ("--resolution", resolution, 0.001, 10_000),
        ("--coarsest", coarsest, 0.001, 10_000),
        ("--squares", squares, 1, size),
        ("--seed", seed, 0, 2**63),
    ):
        if value is not None and not low <= value <= high:
            raise SkyshiftError(f"{option} is {value}. Give a value from {low} to {high:,}.")
    if overlap and (count or rotate):
        raise SkyshiftError(
            "--overlap is for chips on a grid. Leave out --count and --rotate, or it."
        )


def _at_resolution(
    dataset: Dataset, resolution: float | None, coarsest: float | None
) -> list[Sample]:
    scenes = list(dataset.samples)
    if resolution is None and coarsest is None:
        return scenes
    kept = [scene for scene in scenes if scene.gsd_m and scene.gsd_m <= (coarsest or math.inf)]
    why = "of unknown resolution" + (f" or coarser than {coarsest:g} m" if coarsest else "")
    if not kept:
        raise SkyshiftError(
            f"{dataset.path}: has only scenes {why}. Give their metres a pixel with --gsd."
        )
    if left_out := sorted({scene.name for scene in scenes} - {scene.name for scene in kept}):
        note(f"Left out {counted(len(left_out), 'scene')} {why}: {some(left_out)}.")
    return [resample_sample(scene, resolution, tolerance=0.001) for scene in kept]


def _cut(
    scenes: list[Sample],
    size: int,
    step: int,
    count: int | None,
    rotate: bool,
    squares: float | None,
    random: np.random.Generator,
) -> tuple[list[Sample], list[tuple[int, ChipImage]]]:
    """The chips, and for each its scene's index and its place there."""
    areas = np.array([math.prod(scene.image.size) for scene in scenes], float)
    total = count or math.ceil(areas.sum() / step**2)
    if total > MAX_CHIPS:
        raise SkyshiftError(
            f"These settings give about {total:,} chips, over the limit of {MAX_CHIPS:,}. "
            "Raise --size, lower --overlap, or give --count."
        )
    counts = random.multinomial(total, areas / areas.sum())
    chips: list[Sample] = []
    origins = []
    for index, sample in track(enumerate(scenes), "Placing chips", len(scenes)):
        scene = Scene(sample)
        if count or rotate:
            images = at_random(sample.image, size, counts[index], rotate, random)
        else:
            images = on_grid(sample.image, size, step)
        for image in images:
            if (labelled := labelled_chip(scene, image, len(chips) + 1, squares)) is not None:
                chips.append(labelled)
                origins.append((index, image))
    return chips, origins
