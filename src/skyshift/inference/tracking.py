"""Follow objects through a video, so that each counts once even while the camera moves.

Every track is first carried along with the ground, so its velocity is its own. An object that
stands still is then remembered for a while, also outside the picture, and is known again when
the camera comes back to it.
"""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from skyshift.boxes import Detections, Floats, clip
from skyshift.inference.video_motion import Motion

Mask = NDArray[np.bool_]

_BORDER_PX = 3

# Distances are in lengths of the object, and speeds in such lengths a second.
_REACH = 0.5
_DRIFT_REACH = 0.9
"""Of a parked object long unseen, as errors in the camera's motion add up."""
_TOP_SPEED = 8.0
"""Of an object seen once: a car at 130 km/h."""
_SWERVE_SPEED = 0.7
_PARKED_SPEED = 0.3
_JITTER = 0.15
_SMOOTHING_S = 0.4
_STOPPING_COST = 0.4
_SIZE_RATIO = 2.5

SIGHTINGS_TO_COUNT = 3
SECONDS_TO_COUNT = 0.32
"""The time that the frames with a sighting must add up to."""
MOVING_MEMORY_S = 2.0
PARKED_MEMORY_S = 60.0
_UNCOUNTED_MEMORY_S = 0.5


@dataclass(eq=False)
class Track:
    box: Floats
    """Where it was last seen, in the present frame's pixels. It may reach outside the picture."""
    cut: Mask
    """The edges that have only been seen on the picture's border, so are not its own."""
    first_s: float
    last_s: float
    velocity: Floats = field(default_factory=lambda: np.zeros(2))
    """Over the ground, in pixels a second."""
    parked: bool = False
    """As of its last match, since thousands may be remembered that are out of sight."""
    matches: int = 1
    missed: int = 0
    sightings: int = 0
    """Matches at or above the threshold."""
    votes: Counter[int] = field(default_factory=Counter)
    id: int | None = None
    """From 1, given once it has been seen often enough to count."""

    @property
    def label(self) -> int:
        """The class that it was most often taken for."""
        return self.votes.most_common(1)[0][0]

    @property
    def length(self) -> float:
        return max(self.box[2] - self.box[0], self.box[3] - self.box[1], 1.0)

    def stands_still(self) -> bool:
        """Whether its speed is no more than a crawl, or than the jitter of its boxes explains."""
        watched_s = min(self.last_s - self.first_s, 2 * _SMOOTHING_S)
        speed = np.hypot(*self.velocity) / self.length
        return self.matches > 2 and (speed - _PARKED_SPEED) * watched_s < _JITTER

    def expected(self, time_s: float) -> Floats:
        if self.parked:
            return self.box
        return self.box + np.tile(self.velocity, 2) * (time_s - self.last_s)

    def reach(self, time_s: float) -> float:
        """How far from where it is expected it may turn up."""
        unseen_s = time_s - self.last_s
        if self.parked:
            return min(_REACH + _SWERVE_SPEED * unseen_s, _DRIFT_REACH)
        return _REACH + (_SWERVE_SPEED + _TOP_SPEED / self.matches**3) * unseen_s

    def forgotten(self, time_s: float) -> bool:
        memory_s = PARKED_MEMORY_S if self.parked else MOVING_MEMORY_S
        if self.id is None:
            # One sighting reaches so far that, given time, it would join up any false alarms.
            memory_s = _UNCOUNTED_MEMORY_S if self.matches > 1 else 0
        return self.missed > 1 and time_s - self.last_s > memory_s


class Tracker:
    """Detections below `threshold` keep a track alive, but never start one or make it count."""

    def __init__(self, size: tuple[int, int], threshold: float):
        self._size = size
        self._threshold = threshold
        self._tracks: list[Track] = []
        self._frames = 0
        self._time_s = 0.0
        self.counted: list[Track] = []

    def update(self, found: Detections, time_s: float, motion: Motion) -> list[Track | None]:
        """The track of each detection, `time_s` after the first frame. Give one box an object."""
        self._frames += 1
        self._time_s = time_s
        self._tracks = [track for track in self._tracks if not track.forgotten(time_s)]
        self._carry(motion)
        strong = found.scores >= self._threshold
        owners = self._associate(found, strong)
        for track in self._tracks:
            track.missed += 1
        for index, owner in enumerate(owners):
            if owner is not None:
                self._follow(owner, found.boxes[index])
            elif strong[index]:
                box = found.boxes[index].astype(float)
                owner = owners[index] = Track(box, self._cut(box), time_s, time_s)
                self._tracks.append(owner)
            if owner is not None and strong[index]:
                owner.sightings += 1
                owner.votes[int(found.classes[index])] += 1
                seen_s = owner.sightings * time_s / max(self._frames - 1, 1)
                if owner.sightings >= SIGHTINGS_TO_COUNT and seen_s >= SECONDS_TO_COUNT:
                    self._count(owner)
        return owners

    def finish(self) -> None:
        """In a clip too short for the usual test, count what most of its frames show."""
        for track in self._tracks:
            if track.sightings > self._frames / 2:
                self._count(track)

    def _count(self, track: Track) -> None:
        if track.id is None:
            self.counted.append(track)
            track.id = len(self.counted)

    def _carry(self, motion: Motion) -> None:
        """Move, turn and scale every track as the ground below it did."""
        boxes = np.array([track.box for track in self._tracks]).reshape(-1, 4)
        velocities = np.array([track.velocity for track in self._tracks]).reshape(-1, 2)
        centres, halves = (boxes[:, :2] + boxes[:, 2:]) / 2, _sides(boxes) / 2
        in_view = np.asarray(((centres >= 0) & (centres <= self._size)).all(1))
        moved = motion.move(centres, in_view)
        right, down = (motion.move(centres + step, in_view) - moved for step in np.eye(2))
        halves *= np.sqrt(np.abs(right[:, :1] * down[:, 1:] - right[:, 1:] * down[:, :1]))
        velocities = velocities[:, :1] * right + velocities[:, 1:] * down
        boxes = np.hstack([moved - halves, moved + halves])
        for track, box, velocity in zip(self._tracks, boxes, velocities, strict=True):
            track.box, track.velocity = box, velocity

    def _associate(self, found: Detections, strong: Mask) -> list[Track | None]:
        """Pair the closest first; sure detections and established tracks go before the rest."""
        owners: list[Track | None] = [None] * len(found)
        expected = np.array([track.expected(self._time_s) for track in self._tracks]).reshape(-1, 4)
        in_sight = np.flatnonzero(_sides(clip(expected, *self._size)).min(1) > 0)
        if not len(in_sight) or not len(found):
            return owners
        tracks = [self._tracks[index] for index in in_sight]
        expected, last_seen = expected[in_sight], np.array([track.box for track in tracks])
        own = np.array([track.length for track in tracks])
        reach = np.array([track.reach(self._time_s) for track in tracks])
        other = _sides(found.boxes).max(1).clip(1)
        # From here on there is one value for each pair that is near enough to be worth weighing.
        travel = np.abs(expected - last_seen).max(1)
        limit = (reach[:, None] + 1) * np.maximum(own[:, None], other) + travel[:, None]
        apart_x, apart_y = (np.abs(expected[:, [axis]] - found.boxes[:, axis]) for axis in (0, 1))
        rows, columns = np.nonzero((apart_x <= limit) & (apart_y <= limit))
        own, other, boxes = own[rows], other[columns], found.boxes[columns]
        cut = np.array([track.cut for track in tracks])[rows] | self._cut(boxes)
        ahead, stayed = (
            np.linalg.norm(_shift(start[rows], boxes, cut), axis=1) / np.maximum(own, other)
            for start in (expected, last_seen)
        )
        # It may have stopped, or its velocity may come from one wrong match.
        distance = np.minimum(ahead, stayed + _STOPPING_COST)
        unlike = np.abs(np.log(other / own)) * ~cut.any(1)
        other_class = np.array([track.label for track in tracks])[rows] != found.classes[columns]
        doubt = np.array([0.6 * (track.id is None) + 0.1 * (track.missed > 0) for track in tracks])
        cost = distance + unlike / 2 + 0.2 * other_class + doubt[rows] + 0.5 * ~strong[columns]
        possible = np.flatnonzero((distance <= reach[rows]) & (unlike < np.log(_SIZE_RATIO)))
        taken = set()
        for pair in possible[np.argsort(cost[possible], kind="stable")]:
            row, column = rows[pair], columns[pair]
            if row not in taken and owners[column] is None:
                taken.add(row)
                owners[column] = tracks[row]
        return owners

    def _follow(self, track: Track, box: Floats) -> None:
        cut = self._cut(box)
        shift = _shift(track.box, box, cut | track.cut)
        elapsed = self._time_s - track.last_s
        if elapsed > 0:
            gain = elapsed / min(self._time_s - track.first_s, elapsed + _SMOOTHING_S)
            track.velocity = track.velocity + gain * (shift / elapsed - track.velocity)
        # An object on its way out of the picture keeps the size that it was seen to have.
        track.box = np.where(cut & ~track.cut, track.box + np.tile(shift, 2), box)
        track.cut = cut & track.cut
        track.last_s, track.missed = self._time_s, 0
        track.matches += 1
        track.parked = track.stands_still()

    def _cut(self, boxes: Floats) -> Mask:
        """Which edges (..., 4) lie on the picture's border."""
        inner = np.array(self._size) - _BORDER_PX
        return np.concatenate([boxes[..., :2] <= _BORDER_PX, boxes[..., 2:] >= inner], axis=-1)


def _shift(start: Floats, end: Floats, cut: Mask) -> Floats:
    """How boxes moved (..., 2). An edge that the picture's border cut says nothing of that."""
    steps, cut = (end - start).reshape(*cut.shape[:-1], 2, 2), cut.reshape(*cut.shape[:-1], 2, 2)
    seen = ~cut | cut.all(-2, keepdims=True)
    return (steps * seen).sum(-2) / seen.sum(-2)


def _sides(boxes: Floats) -> Floats:
    return boxes[:, 2:] - boxes[:, :2]
