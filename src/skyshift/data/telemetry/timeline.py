"""Poses along a video's time, to which frames are joined by presentation time."""

from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import replace
from itertools import pairwise
from statistics import median
from typing import Any

from skyshift.data.telemetry.pose import Pose

_ROUNDING_S = 0.002  # Subtitle times are cut to whole milliseconds.
_LINEAR = ("latitude", "altitude_m", "absolute_m", "unstated_m", "pitch", "focal")
_CIRCULAR = ("longitude", "yaw", "roll", "heading")


class Timeline:
    """Poses at seconds from the first frame, and what their reader found odd.

    A record holds for `reach_s` to either side, or for the usual step between records if longer.
    """

    def __init__(
        self,
        records: Iterable[tuple[float, Pose]] = (),
        notes: Iterable[str] = (),
        reach_s: float = 1.0,
    ):
        ordered = sorted(records, key=lambda record: record[0])
        self.times = [time for time, _ in ordered]
        self.poses = [pose for _, pose in ordered]
        self.notes = tuple(dict.fromkeys(notes))
        steps = [later - earlier for earlier, later in pairwise(self.times)]
        self._reach_s = max(reach_s, median(steps or [0])) + _ROUNDING_S

    def __len__(self) -> int:
        return len(self.poses)

    def at(self, time_s: float) -> Pose:
        """The pose at a time: blended between close records, and unknown far from any."""
        after = bisect_right(self.times, time_s)
        around = [index for index in (after - 1, after) if 0 <= index < len(self)]
        if not around:
            return Pose()
        nearest = min(around, key=lambda index: abs(self.times[index] - time_s))
        distance = abs(self.times[nearest] - time_s)
        if distance > self._reach_s:
            return Pose()
        span = self.times[around[-1]] - self.times[around[0]]
        if distance <= _ROUNDING_S or not 0 < span <= 2 * self._reach_s:
            return self.poses[nearest]
        other = sum(around) - nearest
        return _blend(self.poses[nearest], self.poses[other], distance / span)


def _blend(near: Pose, far: Pose, share: float) -> Pose:
    # Looking down, a gimbal may swap to roll 180 and the opposite yaw: the same view.
    flipped = abs(_wrap((far.roll or 0) - (near.roll or 0))) > 90
    changes: dict[str, Any] = {}
    for name in _LINEAR + _CIRCULAR:
        start, end = getattr(near, name), getattr(far, name)
        if start is None or end is None or (flipped and name in ("yaw", "roll")):
            continue
        if name in _CIRCULAR:
            changes[name] = _wrap(start + share * _wrap(end - start))
        else:
            changes[name] = start + share * (end - start)
    return replace(near, **changes)


def _wrap(degrees: float) -> float:
    return (degrees + 180) % 360 - 180
