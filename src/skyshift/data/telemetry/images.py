"""The telemetry of still images: `altitudes.csv` first, then each photo's own headers."""

import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from skyshift.console import note
from skyshift.data.dataset import Sample
from skyshift.data.listing import stem_of
from skyshift.data.tables import Row
from skyshift.data.telemetry.hints import NO_HINTS, Hints
from skyshift.data.telemetry.photo import read_photo_telemetry
from skyshift.data.telemetry.pose import Pose
from skyshift.data.telemetry.table import read_image_table
from skyshift.data.text import counted, some

TABLE_NAME = "altitudes.csv"
_READ_ALL_UP_TO = 2000
_PROBES = 8
_UNKNOWN = Pose()


def photo_pose(path: Path, hints: Hints = NO_HINTS) -> Pose:
    """All that is known about one image. For many, keep one `PhotoPoses`."""
    return PhotoPoses(hints).of(path)


def attach_telemetry(samples: Sequence[Sample], hints: Hints = NO_HINTS) -> list[Sample]:
    """The samples with altitude where they lack it, and resolution if they look straight down.

    A large set is mostly chips with no headers worth opening, so there a folder's photos are all
    opened only if one of a few, spread over it, records a height.
    """
    folders: dict[str, list[tuple[int, Path]]] = defaultdict(list)
    for index, sample in enumerate(samples):
        if path := sample.image.path:
            folders[str(path).rpartition(os.sep)[0]].append((index, path))
    poses = PhotoPoses(hints)
    result = list(samples)
    for members in folders.values():
        probes = members[:: max(1, len(members) // _PROBES)]
        headers = len(samples) <= _READ_ALL_UP_TO or any(
            read_photo_telemetry(path).altitude_m is not None for _, path in probes
        )
        for index, path in members:
            pose = poses.of(path) if headers else poses.listed(path)
            if pose.altitude_m is not None:
                result[index] = _with_pose(samples[index], pose)
    missing = [sample.name for sample in result if sample.altitude_m is None]
    if missing and poses.tables:
        tables = some([str(path) for path in poses.tables])
        note(f"{tables}: no altitude for {counted(len(missing), 'image')}: {some(missing)}.")
    return result


def _with_pose(sample: Sample, pose: Pose) -> Sample:
    altitude_m = pose.altitude_m if sample.altitude_m is None else sample.altitude_m
    gsd_m = sample.gsd_m or (pose.gsd_m(sample.image.size) if pose.nadir else None)
    return replace(sample, altitude_m=altitude_m, gsd_m=gsd_m)


class PhotoPoses:
    """Looks up images' poses, reading each table once.

    An image's table is the `altitudes.csv` in its own folder or in one of the two above it.
    """

    def __init__(self, hints: Hints = NO_HINTS):
        self._hints = hints
        self.tables: dict[Path, _ImageTable] = {}
        self._folders: dict[str, tuple[_ImageTable, str] | None] = {}

    def of(self, path: Path) -> Pose:
        return self._hints.complete(self.listed(path).filled_from(read_photo_telemetry(path)))

    def listed(self, path: Path) -> Pose:
        """What the table alone says."""
        folder, _, name = str(path).rpartition(os.sep)
        if folder not in self._folders:
            self._folders[folder] = self._nearest_table(path.parent.resolve())
        found = self._folders[folder]
        return found[0].pose(found[1], name) if found else _UNKNOWN

    def _nearest_table(self, folder: Path) -> "tuple[_ImageTable, str] | None":
        """The table, and the folder as its rows would spell it."""
        nearby = (above / TABLE_NAME for above in (folder, *folder.parents[:2]))
        path = self._hints.telemetry or next(filter(Path.is_file, nearby), None)
        if path is None:
            return None
        if path not in self.tables:
            self.tables[path] = _ImageTable(path)
        home = path.parent.resolve()
        below = folder.relative_to(home) if folder.is_relative_to(home) else folder
        return self.tables[path], _spelling(below.as_posix() + "/")


class _ImageTable:
    """A row names its image by the path from the table, a longer or shorter path, or the stem."""

    def __init__(self, path: Path):
        self._rows: dict[str, dict[str, tuple[Row, Pose]]] = defaultdict(dict)
        self._users: dict[int, str] = {}
        for row, pose in read_image_table(path):
            folder, slash, name = _spelling(row.text("image")).rpartition("/")
            if not name:
                raise row.error("the image's name is empty. Fill it in, or delete the row.")
            first, earlier = self._rows[name].setdefault(folder + slash, (row, pose))
            if earlier != pose:
                raise row.error(f"{name} has other values on line {first.line}. Keep one row.")

    def pose(self, folder: str, filename: str) -> Pose:
        name = filename.casefold()
        rows = self._rows.get(name) or self._rows.get(stem_of(name)) or {}
        fitting = [rows[folder]] if folder in rows else _same_ending(rows, folder)
        if not fitting:
            return _UNKNOWN
        row, pose = fitting[0]
        user = self._users.setdefault(row.line, folder + name)
        if len(fitting) > 1 or user != folder + name:
            raise row.error(
                f"{row.text('image')} fits several images, or {folder}{filename} several rows. "
                "Name each image by its path from the table's folder."
            )
        return pose


def _same_ending(rows: dict[str, tuple[Row, Pose]], folder: str) -> list[tuple[Row, Pose]]:
    return [
        entry
        for other, entry in rows.items()
        if f"/{other}".endswith(f"/{folder}") or f"/{folder}".endswith(f"/{other}")
    ]


def _spelling(name: str) -> str:
    return name.replace("\\", "/").removeprefix("./").casefold()
