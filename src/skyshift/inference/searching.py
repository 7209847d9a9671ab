"""Searching one file: within an area if one is given, and resumably if it is large."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from skyshift.boxes import Detections
from skyshift.console import note, track
from skyshift.data.dataset import Sample
from skyshift.data.imagery.georeference import WGS84, Georeference
from skyshift.data.labels.vector_area import outline
from skyshift.data.labels.vector_files import Layer, shapely
from skyshift.data.telemetry.pose import Pose
from skyshift.errors import SkyshiftError
from skyshift.inference.ground import box_positions
from skyshift.inference.journal import Journal
from skyshift.inference.model import DetectTile, Model
from skyshift.inference.placing import georeference_of
from skyshift.inference.tiling import Tile

FEWEST_TILES_TO_RECORD = 5
# Half the longest object: one centred in the area needs the tiles that hold its ends.
REACH_PX = 200
_DEGREES = Georeference((1, 0, 0, 0, 1, 0), WGS84)


class OutsideArea(SkyshiftError):
    """A raster lies wholly outside the area to search, which in an archive is no fault."""


def search(
    model: Model, sample: Sample, pose: Pose, threshold: float, area: Layer | None, journal: Path
) -> Detections:
    """The detections centred in `area`. Finished tiles are kept in `journal`, and not redone."""
    image, shape = sample.image, None
    georeference = georeference_of(image)
    if area and georeference:
        shape = outline(area, georeference)
        if not shape.intersects(shapely().box(0, 0, *image.size)):
            raise OutsideArea(
                f"{image.path}: lies outside the --aoi {area.path}. Check that they show the same "
                "place, and that a box is given as west,south,east,north."
            )
    runner = _Runner(sample, shape, journal)
    gsd_m = sample.gsd_m or pose.gsd_m(image.size)
    found = model.detect(
        image, threshold=threshold, gsd_m=gsd_m, altitude_m=sample.altitude_m, run_tiles=runner
    )
    if area is None:
        return found
    if shape is None:
        shape, centres = outline(area, _DEGREES), box_positions(found.boxes, image.size, pose)
    else:
        centres = (found.boxes[:, :2] + found.boxes[:, 2:]) / 2
    return found[shapely().intersects_xy(shape, *centres.T)]


@dataclass(frozen=True)
class _Runner:
    sample: Sample
    shape: Any
    journal: Path

    def __call__(
        self, tiles: list[Tile], detect: DetectTile, size: tuple[int, int]
    ) -> dict[Tile, Detections]:
        if tiles and self.shape is not None:
            windows = np.array([tile.window for tile in tiles]) + np.repeat(
                [-REACH_PX, REACH_PX], 2
            )
            windows = windows * np.tile(np.divide(self.sample.image.size, size), 2)
            wanted = shapely().intersects(self.shape, shapely().box(*windows.T))
            tiles = [tiles[index] for index in np.flatnonzero(wanted)]
        if len(tiles) < FEWEST_TILES_TO_RECORD:
            return {tile: detect(tile) for tile in tiles}
        journal, name = Journal(self.journal), self.sample.name
        missing = [tile for tile in tiles if str(tile) not in journal.done]
        if done := len(tiles) - len(missing):
            note(f"{name}: resuming after {done:,} of {len(tiles):,} tiles.")
        elif self.sample.image.windowed:
            note(f"{name}: searching {len(tiles):,} tiles.")
        for tile in track(missing, name, len(tiles), done):
            journal.add(str(tile), detect(tile))
        return {tile: journal.done[str(tile)] for tile in tiles}
