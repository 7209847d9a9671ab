"""Everything seen in a video, kept on disk until each track's id and class are settled."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import BinaryIO, NamedTuple

import numpy as np

from skyshift.inference.tracking import Track
from skyshift.inference.video_frames import TrackedFrame


class Sighting(NamedTuple):
    """One detection. `track` is None for one seen too briefly to count."""

    frame: int
    time_s: float
    track: int | None
    label: int
    score: float
    x1: float
    y1: float
    x2: float
    y2: float
    altitude_m: float | None
    latitude: float | None
    longitude: float | None


@dataclass
class Counted:
    """One object."""

    track: int
    label: int
    first_s: float
    best: Sighting
    """The one nearest the middle of the picture, where errors of lens and gimbal are least."""
    last_s: float = 0.0
    frames: int = 0
    score: float = 0.0
    """The mean over its sightings."""


class VideoLog:
    """Add every frame, then read. `spool` is an empty temporary file."""

    def __init__(self, spool: BinaryIO, size: tuple[int, int]):
        self._spool = spool
        self._middle = (size[0] / 2, size[1] / 2)
        self._serials: dict[Track, int] = {}
        self.frames = 0

    def add(self, frame: TrackedFrame) -> None:
        self.frames += 1
        altitude_m = math.nan if frame.altitude_m is None else frame.altitude_m
        rows = np.empty((len(frame.found), len(Sighting._fields)))
        rows[:, :2] = frame.number, frame.time_s
        rows[:, 2] = [self._serials.setdefault(track, len(self._serials)) for track in frame.tracks]
        rows[:, 3], rows[:, 4] = frame.found.classes, frame.found.scores
        rows[:, 5:9], rows[:, 9], rows[:, 10:] = (
            frame.found.boxes,
            altitude_m,
            frame.places[:, ::-1],
        )
        self._spool.write(rows.tobytes())

    def sightings(self) -> Iterator[Sighting]:
        """In time order. Every sighting of a counted object has that object's class."""
        tracks = list(self._serials)
        width = len(Sighting._fields)
        self._spool.seek(0)
        while block := self._spool.read(4096 * width * 8):
            rows = np.frombuffer(block).reshape(-1, width).tolist()
            for number, time_s, serial, label, score, *box, altitude, latitude, longitude in rows:
                track = tracks[int(serial)]
                x1, y1, x2, y2 = (round(edge, 2) for edge in box)
                yield Sighting(
                    int(number),
                    round(time_s, 4),
                    track.id,
                    track.label if track.id else int(label),
                    round(score, 4),
                    *(x1, y1, x2, y2),
                    *(_known(altitude, 2), _known(latitude, 8), _known(longitude, 8)),
                )

    def objects(self) -> list[Counted]:
        counted: dict[int, Counted] = {}
        for seen in self.sightings():
            if seen.track is None:
                continue
            if seen.track not in counted:
                counted[seen.track] = Counted(seen.track, seen.label, seen.time_s, seen)
            item = counted[seen.track]
            item.last_s = seen.time_s
            item.frames += 1
            item.score += (seen.score - item.score) / item.frames
            item.best = min(item.best, seen, key=self._remoteness)
        return [counted[track] for track in sorted(counted)]

    def _remoteness(self, seen: Sighting) -> tuple[bool, float]:
        centre = (seen.x1 + seen.x2) / 2, (seen.y1 + seen.y2) / 2
        return seen.latitude is None, math.dist(centre, self._middle)


def _known(value: float, digits: int) -> float | None:
    return None if math.isnan(value) else round(value, digits)
