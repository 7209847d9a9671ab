"""The chips that the generator learns from: with objects and without, of both domains."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from skyshift.boxes import Detections, Floats, Ints, envelope, intersection, longer_sides
from skyshift.console import track
from skyshift.data.chips import ChipImage, labelled_chip, on_grid
from skyshift.data.dataset import Sample
from skyshift.data.windows import Scene
from skyshift.synthesis.diffusion.arrays import array_file
from skyshift.synthesis.diffusion.prompts import Kind

SLACK = 1.15
"""A window flagged yes that is up to so many chips wide gives the chip at its centre."""
LEAST_VACANT = 0.8
"""The share of a chip that windows flagged no must cover."""

Cut = tuple[Sample, ChipImage]
"""A chip, and the scene that it lies in."""


@dataclass(frozen=True)
class Chips:
    pixels: NDArray[np.uint8]
    """(N, S, S, 3)"""
    blobs: NDArray[np.uint8]
    """(N, S, S): 255 at the centre of each known box, fading to its edge, and 0 outside."""
    kinds: Ints

    @staticmethod
    def open(folder: Path) -> "Chips":
        return Chips(
            *(np.load(folder / f"{name}.npy", "r") for name in ("pixels", "blobs", "kinds"))
        )

    @cached_property
    def of_kind(self) -> list[Ints]:
        return [np.flatnonzero(self.kinds == kind) for kind in Kind]


def write_chips(cuts: dict[Kind, list[Cut]], side: int, folder: Path) -> None:
    kinds = np.array([kind for kind, chosen in cuts.items() for _ in chosen])
    with array_file(folder / "kinds.npy", kinds.dtype, kinds.shape) as put:
        put(0, kinds)
    # Scene by scene, so that each is decoded once.
    everything = enumerate(cut for chosen in cuts.values() for cut in chosen)
    with (
        array_file(folder / "pixels.npy", np.uint8, (len(kinds), side, side, 3)) as put_pixels,
        array_file(folder / "blobs.npy", np.uint8, (len(kinds), side, side)) as put_blobs,
    ):
        for index, (scene, chip) in track(sorted(everything, key=lambda c: c[1][0].name), "chips"):
            window = envelope(chip.corners[None])
            boxes = scene.boxes[intersection(window, scene.boxes)[0] > 0]
            put_pixels(index, chip.read())
            put_blobs(index, _blobs(boxes - np.tile(window[0, :2], 2), side))


def _blobs(boxes: Floats, side: int) -> Floats:
    centres, halves = (boxes[:, 2:] + boxes[:, :2]) / 2, (boxes[:, 2:] - boxes[:, :2]) / 2
    reach = (np.arange(side) + 0.5 - centres[..., None]) / halves[..., None]
    across, down = np.where(abs(reach) <= 1, np.exp(-1.5 * reach**2), 0).swapaxes(0, 1)
    return 255 * (down[:, :, None] * across[:, None]).max(0, initial=0)


def labelled_cuts(
    scenes: Sequence[Sample], side: int, most: int, rng: np.random.Generator
) -> tuple[list[Cut], list[Cut]]:
    """Up to `most` chips without objects, and as many with an object's centre, at random."""
    plenty = sum(np.prod(scene.image.size) for scene in scenes) > 20 * most * side**2
    places = [
        (scene, chip)
        for scene in map(Scene, scenes)
        for chip in on_grid(scene.sample.image, side, side if plenty else side // 2)
    ]
    found: tuple[list[Cut], list[Cut]] = [], []
    for index in rng.permutation(len(places)):
        scene, chip = places[index]
        if len(found[0]) < most or (len(found[1]) < most and len(scene.sample.boxes)):
            part = labelled_chip(scene, chip, index, None)
            if part and (len(part.boxes) or not len(part.ignore)):
                found[len(part.boxes) > 0].append((scene.sample, chip))
    return found[0][:most], found[1][:most]


def vacant_cuts(
    scenes: Sequence[Sample], side: int, most: int, rng: np.random.Generator
) -> list[Cut]:
    places = [
        (scene, window, (x, y))
        for scene in scenes
        for window in scene.vacant
        for x in _centres(window[0], window[2], side)
        for y in _centres(window[1], window[3], side)
    ]

    def chips() -> Iterator[Cut]:
        for scene, window, centre in (places[index] for index in rng.permutation(len(places))):
            chip = _chip_at(scene, centre, side)
            shown, needed = envelope(chip.corners[None]), np.minimum(side, scene.image.size).prod()
            covered = (intersection(shown, known).sum() for known in (window[None], scene.vacant))
            if any(share >= LEAST_VACANT * needed for share in covered):
                yield scene, chip

    return list(islice(chips(), most))


def is_wide(windows: Floats, side: int) -> NDArray[np.bool_]:
    return longer_sides(windows) > SLACK * side


def occupied_cuts(
    scenes: Sequence[Sample],
    side: int,
    most: int,
    rng: np.random.Generator,
    detect: Callable[[Sample], tuple[Detections, float]],
) -> list[Cut]:
    """A yes for a window wider than a chip does not say where the object is.

    Chips are then cut around the best of the detections in it, and any others that are sure:
    `detect` also gives the score from which they are.
    """

    def chips() -> Iterator[Cut]:
        for scene in (scenes[index] for index in rng.permutation(len(scenes))):
            wide = is_wide(scene.occupied, side)
            centres = [(window[:2] + window[2:]) / 2 for window in scene.occupied[~wide]]
            found, sure = detect(scene) if wide.any() else (Detections(), 1)
            points = (found.boxes[:, :2] + found.boxes[:, 2:]) / 2
            for window in scene.occupied[wide]:
                inside = ((window[:2] <= points) & (points < window[2:])).all(1)
                chosen = inside & (found.scores >= min(sure, found.scores[inside].max(initial=0)))
                centres += [point + side * rng.uniform(-0.35, 0.35, 2) for point in points[chosen]]
            yield from ((scene, _chip_at(scene, c, side)) for c in rng.permutation(centres))

    return list(islice(chips(), most))


def _centres(low: float, high: float, side: int) -> Floats:
    count = round((high - low) / side)
    return (
        np.linspace(low + side / 2, high - side / 2, count)
        if count > 1
        else np.array([(low + high) / 2])
    )


def _chip_at(scene: Sample, centre: Floats | tuple[float, float], side: int) -> ChipImage:
    corner = np.rint(np.subtract(centre, side / 2))
    x, y = np.minimum(corner, np.subtract(scene.image.size, side)).clip(0) + side / 2
    return ChipImage(scene.image, (float(x), float(y)), side)
