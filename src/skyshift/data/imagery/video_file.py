"""Decoding a video file: its upright frames, their times, and the subtitles inside it."""

from collections.abc import Generator, Iterable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np

from skyshift.console import note
from skyshift.data.dataset import Pixels
from skyshift.data.text import counted
from skyshift.errors import SkyshiftError, require

VIDEO_SUFFIXES = frozenset({".mp4", ".mov", ".m4v", ".mkv", ".webm", ".avi"})

# FFmpeg goes by content, and a playlist under a video's name would open other files and URLs.
_ONLY_VIDEO_FILES = {"format_whitelist": "mov,matroska,avi", "protocol_whitelist": "file"}


class VideoFile:
    """The first video stream of a file. A frame is known by its presentation timestamp (pts)."""

    def __init__(self, path: Path):
        self.path = path
        with _open(path) as (container, stream):
            first = next(container.decode(stream), None)
            if first is None or first.pts is None:
                raise SkyshiftError(f"{path}: holds no frames. Copy the video from the card again.")
            height, width = _upright(first).shape[:2]
            self.size = (width, height)
            self.time_base: Fraction = stream.time_base
            self.rate: Fraction = stream.average_rate or stream.guessed_rate
            self.frame_count: int | None = stream.frames or None
            self.duration_s = float((stream.duration or 0) * stream.time_base) or None
            self._first_pts: int = first.pts

    def seconds(self, pts: int) -> float:
        """Time since the first frame."""
        return float((pts - self._first_pts) * self.time_base)

    def frames(self, stride: int = 1) -> Iterator[tuple[int, int, Pixels]]:
        """The number from 0, pts and pixels of every `stride`-th frame."""
        with _open(self.path) as (container, stream):
            stream.codec_context.thread_type = "AUTO"
            for number, frame in enumerate(self._decode_past_damage(container, stream)):
                if number % stride == 0:
                    yield number, frame.pts, self._pixels(frame)

    def index(self) -> list[tuple[int, bool]]:
        """Each frame's pts and whether it is a keyframe, in order, without decoding."""
        with _open(self.path) as (container, stream):
            return sorted(
                (packet.pts, packet.is_keyframe)
                for packet in container.demux(stream)
                if packet.pts is not None and packet.pts >= self._first_pts
            )

    def frames_at(self, wanted: Iterable[tuple[int, int]]) -> Iterator[Pixels]:
        """The pixels for each pair of a pts and that of the keyframe before it, in rising order."""
        with _open(self.path) as (container, stream):
            decoded: Iterator[Any] = iter(())
            reached = None
            for pts, keyframe in wanted:
                if reached is None or keyframe > reached:
                    container.seek(keyframe, stream=stream)
                    decoded = self._decode_past_damage(container, stream)
                frame = next((frame for frame in decoded if frame.pts >= pts), None)
                if frame is None:
                    raise SkyshiftError(
                        f"{self.path}: has no frame at {self.seconds(pts):.2f} s, so it was cut "
                        "short or has changed. Copy the video from the card again."
                    )
                reached = frame.pts
                yield self._pixels(frame)

    def subtitles(self) -> list[tuple[float, str]]:
        """The start and text of each cue of the first text subtitle stream, if there is one."""
        with _open(self.path) as (container, _):
            for stream in container.streams.subtitles:
                codec = stream.codec_context and stream.codec_context.codec.canonical_name
                if codec in ("mov_text", "subrip", "text", "ass"):
                    return list(self._cues(container, stream, skip=2 if codec == "mov_text" else 0))
        return []

    def _decode_past_damage(self, container: Any, stream: Any) -> Iterator[Any]:
        """One bad block on a memory card should not cost the whole flight."""
        from av.error import InvalidDataError

        damaged, reached, last = 0, self._first_pts, self._first_pts
        for packet in container.demux(stream):
            last = max(last, packet.pts or last)
            try:
                for frame in packet.decode():
                    reached = max(reached, frame.pts or reached)
                    yield frame
            except InvalidDataError:
                damaged += 1
        if reached < last:
            # Each thread holds a frame back, and damage among those silently drops the rest.
            damaged = max(damaged, (yield from self._decode_after(reached)))
        if damaged:
            note(f"{self.path}: skipped {counted(damaged, 'damaged frame')}.")

    def _decode_after(self, pts: int) -> Generator[Any, None, int]:
        """The later frames, decoded one at a time. Returns how many were damaged."""
        from av.error import InvalidDataError

        damaged = 0
        with _open(self.path) as (container, stream):
            container.seek(pts, stream=stream)
            for packet in container.demux(stream):
                try:
                    yield from (frame for frame in packet.decode() if (frame.pts or pts) > pts)
                except InvalidDataError:
                    damaged += 1
        return damaged

    def _cues(self, container: Any, stream: Any, skip: int) -> Iterator[tuple[float, str]]:
        from av.stream import Discard

        for other in container.streams:  # Or the whole video is read to find a few lines.
            if other.index != stream.index:
                other.discard = Discard.all
        for packet in container.demux(stream):
            # A mov_text cue starts with its length, and an empty one fills each pause.
            text = bytes(packet)[skip:].decode(errors="replace") if packet.size else ""
            if text and packet.pts is not None:
                yield float(packet.pts * stream.time_base - self._first_pts * self.time_base), text

    def _pixels(self, frame: Any) -> Pixels:
        pixels = _upright(frame)
        if pixels.shape[1::-1] != self.size:
            raise SkyshiftError(
                f"{self.path}: the frame size changes at {self.seconds(frame.pts):.2f} s. "
                "Split the video there."
            )
        return pixels


def _upright(frame: Any) -> Pixels:
    pixels = frame.to_ndarray(format="rgb24")
    return np.ascontiguousarray(np.rot90(pixels, round(frame.rotation / 90)))


@contextmanager
def _open(path: Path) -> Iterator[tuple[Any, Any]]:
    av = require("av", "video", "Reading video")
    if not path.is_file():
        raise SkyshiftError(f"{path}: no such file. Check the path.")
    # Before version 19, a camera's tags that are not UTF-8 would stop it.
    lenient = {"metadata_errors": "replace"} if av.__version__.startswith("18.") else {}
    try:
        with av.open(
            str(path.absolute()), container_options=_ONLY_VIDEO_FILES, **lenient
        ) as container:
            if not container.streams.video:
                raise SkyshiftError(f"{path}: holds no video stream. Choose another file.")
            yield container, container.streams.video[0]
    except av.FFmpegError as error:
        raise SkyshiftError(
            f"{path}: cannot be read as an MP4, MOV, MKV or AVI video ({error.strerror}). "
            "Copy it from the card again; a recording cut off by a power loss needs repair first."
        ) from error
