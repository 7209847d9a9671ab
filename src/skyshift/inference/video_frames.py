"""Detect, track and locate in a video, one frame at a time."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from skyshift.boxes import Detections, Floats
from skyshift.data.dataset import Pixels
from skyshift.data.imagery.video_file import VideoFile
from skyshift.data.telemetry.flight import Flight
from skyshift.evaluation.matching import overlaps
from skyshift.inference.ground import box_positions
from skyshift.inference.model import Model
from skyshift.inference.tracking import Track, Tracker
from skyshift.inference.video_motion import CameraMotion

_WEAK_SHARE = 0.5
"""A detection with this share of the threshold still keeps a track alive."""
_SAME_OBJECT_IOU = 0.7
_PROBE_S = 0.5


@dataclass(frozen=True)
class TrackedFrame:
    number: int
    time_s: float
    pixels: Pixels
    altitude_m: float | None
    found: Detections
    tracks: list[Track]
    """One for each detection. A track's id and class may still be settled by later frames."""
    places: Floats
    """Longitude and latitude (N, 2), NaN where telemetry does not allow."""


def check_altitudes(model: Model, video: VideoFile, flight: Flight) -> None:
    """Refuse a video whose telemetry would, anywhere, leave a conditioned model without any."""
    times = np.arange(0, video.duration_s or _PROBE_S, _PROBE_S).tolist()
    gaps = (f"{video.path} at {t:g} s" for t in times if flight.at(t).altitude_m is None)
    model.check_altitudes(islice(gaps, 1), f"its SRT file or {video.path.stem}.telemetry.csv")


def tracked_frames(
    model: Model,
    video: VideoFile,
    flight: Flight,
    threshold: float,
    gsd_m: float | None = None,
    stride: int = 1,
) -> Iterator[TrackedFrame]:
    """Every `stride`-th frame, with its detections at or above `threshold`."""
    camera = CameraMotion()
    tracker = Tracker(video.size, threshold)
    altitude_m = flight.at(0).altitude_m
    for number, pts, pixels in video.frames(stride):
        time_s = video.seconds(pts)
        pose = flight.at(time_s)
        # A reading holds through a gap too short for `check_altitudes` to find.
        if pose.altitude_m is not None or model.altitude_m is not None:
            altitude_m = pose.altitude_m
        found = model.detect(
            pixels,
            threshold=threshold * _WEAK_SHARE,
            gsd_m=gsd_m or pose.gsd_m(video.size),
            altitude_m=altitude_m,
        )
        found = _one_box_an_object(found)
        tracks = tracker.update(found, time_s, camera.measure(pixels, found.boxes))
        strong = found.scores >= threshold
        yield TrackedFrame(
            number,
            time_s,
            pixels,
            pose.altitude_m,
            found[strong],
            [track for track, keep in zip(tracks, strong, strict=True) if keep and track],
            box_positions(found.boxes[strong], video.size, pose),
        )
    tracker.finish()


def _one_box_an_object(found: Detections) -> Detections:
    """A vehicle that is found as both a car and a van must not count twice."""
    found = found[np.argsort(-found.scores, kind="stable")]
    better, worse, _ = overlaps(found.boxes, found.boxes, _SAME_OBJECT_IOU)
    return found[~np.isin(np.arange(len(found)), worse[better < worse])]
