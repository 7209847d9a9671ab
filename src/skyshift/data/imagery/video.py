"""A video as unlabelled imagery: frames spread over its length, without near-duplicates."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path, PurePosixPath

import cv2
import numpy as np

from skyshift.boxes import Floats
from skyshift.console import note, track
from skyshift.data.dataset import Pixels, Sample, Window
from skyshift.data.imagery.video_file import VIDEO_SUFFIXES, VideoFile
from skyshift.data.telemetry.flight import Flight
from skyshift.data.telemetry.hints import NO_HINTS, Hints
from skyshift.data.text import counted

__all__ = ["VIDEO_SUFFIXES", "VideoFrame", "sample_frames"]

MAX_FRAMES = 600
_FEWEST_FRAMES = 24
_THUMBNAIL_PX = 160
_CHANGED_SHARE = 0.005


@dataclass(frozen=True, slots=True)
class VideoFrame:
    """One frame, decoded when asked for."""

    video: VideoFile
    pts: int
    keyframe_pts: int
    windowed = False

    @property
    def path(self) -> Path:
        return self.video.path

    @property
    def size(self) -> tuple[int, int]:
        return self.video.size

    def read(self, window: Window | None = None) -> Pixels:
        [pixels] = self.video.frames_at([(self.pts, self.keyframe_pts)])
        return pixels if window is None else pixels[window[1] : window[3], window[0] : window[2]]


def sample_frames(
    path: Path,
    *,
    name: str | None = None,
    gsd_m: float | None = None,
    every_s: float | None = None,
    hints: Hints = NO_HINTS,
) -> list[Sample]:
    """Unlabelled samples of one sequence, with altitude and resolution where telemetry has them.

    `name` is the video's path below its data set's folder. By default a frame is taken each
    second; more often in a short clip, and less often where that would pass `MAX_FRAMES`.
    """
    video = VideoFile(path)
    flight = Flight.of(video, hints)
    name = name or path.name
    stem = PurePosixPath(name).with_name(PurePosixPath(name).name.replace(".", "_"))
    chosen = list(_spread(video, every_s))
    decoded = video.frames_at((frame.pts, frame.keyframe_pts) for _, frame in chosen)
    samples = []
    kept = None
    for (number, frame), pixels in zip(
        chosen, track(decoded, f"Sampling {name}", len(chosen)), strict=True
    ):
        thumbnail = _thumbnail(pixels)
        if kept is not None and _alike(kept, thumbnail):
            continue
        kept = thumbnail
        pose = flight.at(video.seconds(frame.pts))
        samples.append(
            Sample(
                name=f"{stem}_{number:06d}.jpg",
                image=frame,
                altitude_m=pose.altitude_m,
                gsd_m=gsd_m or pose.gsd_m(video.size),
                sequence=name,
            )
        )
    dropped = counted(len(chosen) - len(samples), "near-duplicate")
    note(f"{path}: took {counted(len(samples), 'frame')} and dropped {dropped}.")
    for remark in flight.notes:
        note(remark)
    return samples


def _spread(video: VideoFile, every_s: float | None) -> Iterator[tuple[int, VideoFrame]]:
    """A frame and its number for each interval: if possible a keyframe, which is quick to read."""
    frames = []
    index = video.index()
    keyframe = index[0][0]
    for number, (pts, is_keyframe) in enumerate(index):
        keyframe = pts if is_keyframe else keyframe
        frames.append((number, VideoFrame(video, pts, keyframe)))
    length_s = video.seconds(index[-1][0]) + 1 / float(video.rate)
    interval = every_s or max(length_s / MAX_FRAMES, min(1.0, length_s / _FEWEST_FRAMES))
    for _, group in groupby(frames, lambda item: int(video.seconds(item[1].pts) / interval + 1e-6)):
        yield min(group, key=lambda item: item[1].pts != item[1].keyframe_pts)


def _thumbnail(pixels: Pixels) -> Floats:
    grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    shrink = max(1, max(grey.shape) // _THUMBNAIL_PX)
    size = (max(1, grey.shape[1] // shrink), max(1, grey.shape[0] // shrink))
    return cv2.resize(grey, size, interpolation=cv2.INTER_AREA).astype(np.float32)


def _alike(a: Floats, b: Floats) -> bool:
    """Whether hardly any of the picture changed. Traffic below a hovering drone is a change."""
    difference = a - b
    visible = np.clip(a.std() / 2, 4, 12)  # Less on water or snow, but always above codec noise.
    changed = np.abs(difference - np.median(difference)) > visible
    return bool(changed.mean() < _CHANGED_SHARE)
