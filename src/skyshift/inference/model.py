"""A trained model as users hold it: any image in, detections in that image's pixels out."""

import os
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

from skyshift.boxes import Detections, area, clip, intersection
from skyshift.data.altitude_bands import check_altitude
from skyshift.data.dataset import ANY_CLASS, ImageSource, Sample
from skyshift.data.imagery.opening import ImageLike, as_image, for_windows, read_masked
from skyshift.data.imagery.resampling import resized, size_at
from skyshift.data.telemetry.images import photo_pose
from skyshift.data.text import some
from skyshift.errors import SkyshiftError
from skyshift.inference.merging import SUPPRESSION_IOU, suppress
from skyshift.inference.predictor import ModelCard, Predictor
from skyshift.inference.seams import in_share, join_tiles, second_looks
from skyshift.inference.tiling import Tile, Tiling

DetectTile = Callable[[Tile], Detections]
TileRunner = Callable[[list[Tile], DetectTile, tuple[int, int]], dict[Tile, Detections]]
"""Takes the tiles, the function that detects in one, and the size of the image that they cover.

It may show progress, leave tiles out or recall them from an earlier run.
"""


def check_threshold(threshold: float | None) -> None:
    if threshold is not None and not 0 <= threshold <= 1:
        raise SkyshiftError(f"--threshold is {threshold}. Give a score from 0 to 1.")


def every_tile(
    tiles: list[Tile], detect: DetectTile, _size: tuple[int, int]
) -> dict[Tile, Detections]:
    return {tile: detect(tile) for tile in tiles}


def _scored_tiles(
    sample: Sample, tiles: list[Tile], detect: DetectTile, size: tuple[int, int]
) -> dict[Tile, Detections]:
    """Of a large raster, often only a corner was labelled."""
    scale = np.tile(np.divide(sample.image.size, size), 2)
    regions = sample.ignore[sample.ignore_classes == ANY_CLASS]

    def scored(tile: Tile) -> bool:
        window = np.array([tile.window]) * scale
        ignored = (intersection(window, regions) >= area(window) - 1).any()
        return bool(not ignored or intersection(window, sample.boxes).any())

    return every_tile(list(filter(scored, tiles)) if len(regions) else tiles, detect, size)


class Model:
    def __init__(
        self,
        predictor: Predictor,
        tiling: Tiling | None = None,
        iou: float = SUPPRESSION_IOU,
        altitude_m: float | None = None,
    ) -> None:
        """`altitude_m` is what a conditioned model is told of imagery that records none."""
        check_altitude(altitude_m)
        self.predictor = predictor
        self.tiling = tiling or Tiling()
        self.iou = iou
        self.altitude_m = altitude_m

    @property
    def card(self) -> ModelCard:
        return self.predictor.card

    def resolve_threshold(self, threshold: float | None) -> float:
        check_threshold(threshold)
        return self.card.threshold if threshold is None else threshold

    def check_altitudes(self, lacking: Iterable[object], table: str = "altitudes.csv") -> None:
        """Refuse the named imagery, which records no altitude, if the model must be told one."""
        if not self.card.needs_altitude or self.altitude_m is not None:
            return
        if names := [str(name) for name in lacking]:
            raise SkyshiftError(
                f"{some(names)}: no altitude is recorded, and this model is conditioned on it. "
                f"Give --altitude in metres (altitude_m in Python), or put {table} beside it."
            )

    def detect(
        self,
        image: ImageLike,
        *,
        threshold: float | None = None,
        gsd_m: float | None = None,
        altitude_m: float | None = None,
        run_tiles: TileRunner = every_tile,
    ) -> Detections:
        """Detect in a path, PIL image, RGB array or `ImageSource` of any size; best first.

        The image is resampled to the model's ground resolution when both are known. Boxes are in
        the upright image's own pixels, and class indices refer to `card.classes`. A file's own
        telemetry gives `gsd_m` and `altitude_m` where they are left out.
        """
        min_score = self.resolve_threshold(threshold)
        source = as_image(image)
        wanting = (self.card.gsd_m and gsd_m is None) or self.card.needs_altitude
        if wanting and isinstance(image, str | os.PathLike):
            pose = photo_pose(Path(image))
            gsd_m = pose.gsd_m(source.size) if gsd_m is None else gsd_m
            altitude_m = pose.altitude_m if altitude_m is None else altitude_m
        told = self.told(altitude_m, source.path or "The image")
        size = size_at(source, gsd_m, self.card.gsd_m)
        shown = resized(for_windows(source), size)
        in_tile = partial(self._detect_tile, shown, (min_score, *told))
        # Photos and frames repeat their sizes, but a raster's are its own.
        alike = source.windowed and getattr(self.predictor, "builds_each_size", False)
        parts = run_tiles(self.tiling.cover(size, alike), in_tile, size)
        looks = run_tiles(second_looks(parts, self.tiling, size), in_tile, size)
        found = join_tiles(parts, looks, self.iou)
        boxes = found.boxes * np.tile(np.divide(source.size, size), 2)
        return Detections(clip(boxes, *source.size), found.scores, found.classes)

    def detect_samples(
        self, samples: Iterable[Sample], *, threshold: float | None = None
    ) -> Iterator[Detections]:
        """Each sample's detections, but for tiles in a region that is ignored for every class."""
        for sample in samples:
            runner = partial(_scored_tiles, sample)
            yield self.detect(
                sample.image,
                threshold=threshold,
                gsd_m=sample.gsd_m,
                altitude_m=sample.altitude_m,
                run_tiles=runner,
            )

    def told(self, altitude_m: float | None, name: object) -> tuple[float, ...]:
        """What the predictor is told beside the pixels of `name`: its altitude, or nothing."""
        if not self.card.needs_altitude:
            return ()
        altitude_m = self.altitude_m if altitude_m is None else altitude_m
        if altitude_m is None:
            self.check_altitudes([name])
        # Telemetry reads zero or less near the take-off point, so only nonsense is refused.
        if altitude_m is None or not np.isfinite(altitude_m):
            raise SkyshiftError(f"{name}: its altitude is {altitude_m}. Give it in metres.")
        return (altitude_m,)

    def _detect_tile(self, image: ImageSource, asked: tuple[float, ...], tile: Tile) -> Detections:
        pixels, valid = read_masked(image, tile.window)
        if valid is not None and not valid.any():
            return Detections()
        found = self.predictor.predict(pixels[None], *asked)[0]
        found = found[area(found.boxes) > 0]
        if valid is not None:
            centres = (found.boxes[:, :2] + found.boxes[:, 2:]) / 2
            x, y = centres.astype(int).clip(0, np.subtract(valid.shape[::-1], 1)).T
            found = found[valid[y, x]]
        found = suppress(found, self.iou)
        placed = found.boxes.astype(np.float64) + np.tile(tile.window[:2], 2)
        return in_share(Detections(placed, found.scores, found.classes), tile)
