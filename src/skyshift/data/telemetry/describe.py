"""What `inspect` says of a single photo, video or telemetry file."""

from pathlib import Path
from typing import Any

from skyshift.data.imagery.opening import open_image
from skyshift.data.imagery.video_file import VIDEO_SUFFIXES, VideoFile
from skyshift.data.tables import find_header
from skyshift.data.telemetry.flight import Flight, read_timeline
from skyshift.data.telemetry.hints import NO_HINTS, Hints
from skyshift.data.telemetry.images import photo_pose
from skyshift.data.telemetry.pose import Pose
from skyshift.data.telemetry.table import IMAGE, TIME, VALUE_NAMES, read_image_table
from skyshift.data.text import read_start


def is_telemetry(path: Path) -> bool:
    """Whether this is an SRT file, or a CSV file of poses rather than of labels."""
    if path.suffix.lower() != ".csv":
        return path.suffix.lower() == ".srt"
    start = read_start(path)
    return _timed(path) or bool(
        find_header(start, [IMAGE, VALUE_NAMES]) and not find_header(start, [("x", "x1", "class")])
    )


def describe(path: Path, hints: Hints = NO_HINTS) -> dict[str, Any]:
    """`width`, `height`, `altitude_m`, `gsd_m`, `latitude`, `longitude` and more; None if unknown.

    A video or telemetry file gives its first frame's. `notes` lists sentences for the user.
    """
    if path.suffix.lower() in VIDEO_SUFFIXES:
        video = VideoFile(path)
        flight = Flight.of(video, hints)
        return _facts("video", flight.at(0), video.size, flight.poses(), flight.notes) | {
            "frames": video.frame_count,
            "duration_s": video.duration_s,
            "fps": float(video.rate),
            "telemetry": [str(source) for source in flight.sources],
        }
    if path.suffix.lower() == ".csv" and not _timed(path):
        poses = [hints.complete(pose) for _, pose in read_image_table(path)]
        return _facts("telemetry", poses[0], None, poses, []) | {"records": len(poses)}
    if is_telemetry(path):
        timeline = read_timeline(path)
        flight = Flight({path: timeline}, hints)
        poses = [hints.complete(pose) for pose in timeline.poses]
        return _facts("telemetry", poses[0], None, poses, flight.notes) | {
            "records": len(poses),
            "duration_s": timeline.times[-1],
        }
    return _facts("photo", photo_pose(path, hints), open_image(path).size, [], [])


def _timed(path: Path) -> bool:
    start = read_start(path)
    return bool(find_header(start, [TIME]) and not find_header(start, [IMAGE]))


def _facts(
    kind: str, pose: Pose, size: tuple[int, int] | None, flown: list[Pose], notes: list[str]
) -> dict[str, Any]:
    unstated = pose.altitude_m is None and pose.unstated_m is not None
    datum = "not stated" if unstated else None if pose.altitude_m is None else "take-off"
    heights = [each.altitude_m for each in flown if each.altitude_m is not None]
    return {
        "format": kind,
        "width": size and size[0],
        "height": size and size[1],
        "altitude_m": pose.unstated_m if unstated else pose.altitude_m,
        "altitude_datum": datum,
        "absolute_altitude_m": pose.absolute_m,
        "gsd_m": size and pose.gsd_m(size),
        "latitude": pose.latitude,
        "longitude": pose.longitude,
        "gimbal_pitch": pose.pitch,
        "gimbal_yaw": pose.yaw,
        "gimbal_roll": pose.roll,
        **({"altitude_range_m": [min(heights), max(heights)]} if heights else {}),
        "notes": notes,
    }
