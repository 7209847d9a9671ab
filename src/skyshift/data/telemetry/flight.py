"""All the telemetry of one video, from the files beside it and the subtitles inside it."""

from dataclasses import dataclass
from pathlib import Path

from skyshift.data.imagery.video_file import VideoFile
from skyshift.data.telemetry.hints import NO_HINTS, Hints
from skyshift.data.telemetry.pose import Pose
from skyshift.data.telemetry.srt import read_cues, read_srt
from skyshift.data.telemetry.table import read_timed_table
from skyshift.data.telemetry.timeline import Timeline
from skyshift.errors import SkyshiftError

TELEMETRY_SUFFIXES = frozenset({".srt", ".csv"})


@dataclass(frozen=True)
class Flight:
    sources: dict[Path, Timeline]
    """Where two give the same value, the first wins."""
    hints: Hints = NO_HINTS

    @classmethod
    def of(cls, video: VideoFile, hints: Hints = NO_HINTS) -> "Flight":
        """From `NAME.telemetry.csv`, then `NAME.SRT` or else the video's own subtitles."""
        files = {".csv": _beside(video.path, ".telemetry.csv"), ".srt": _beside(video.path, ".srt")}
        if hints.telemetry:
            files[hints.telemetry.suffix.lower()] = hints.telemetry
        sources = {path: read_timeline(path) for path in files.values() if path}
        for path, timeline in sources.items():
            if video.duration_s and timeline.times[0] > video.duration_s + 1:
                raise SkyshiftError(
                    f"{path}: starts at {timeline.times[0]:g} s, after {video.path.name} has "
                    "ended. Times must count in seconds from the video's first frame."
                )
        if not files[".srt"] and (cues := video.subtitles()):
            sources[video.path] = read_cues(cues)
        return cls(sources, hints)

    def at(self, time_s: float) -> Pose:
        pose = Pose()
        for timeline in self.sources.values():
            pose = pose.filled_from(timeline.at(time_s))
        return self.hints.complete(pose)

    def poses(self) -> list[Pose]:
        """The pose at about every second that has a record."""
        seconds = {int(time): time for source in self.sources.values() for time in source.times}
        return [self.at(time) for time in sorted(seconds.values())]

    @property
    def notes(self) -> list[str]:
        notes = [
            f"{path}: {text}" for path, source in self.sources.items() for text in source.notes
        ]
        if any(pose.altitude_m is None and pose.unstated_m is not None for pose in self.poses()):
            notes.append(
                f"{list(self.sources)[-1]}: does not say whether its altitude is above take-off or "
                "above the sea, so it is not used. Give what it reads on the ground (0 if it is "
                "above take-off) as --takeoff-altitude, or as takeoff_altitude in a "
                "NAME.telemetry.csv beside the video."
            )
        return notes


def read_timeline(path: Path) -> Timeline:
    if path.suffix.lower() not in TELEMETRY_SUFFIXES:
        raise SkyshiftError(f"{path}: telemetry must be an .srt or .csv file.")
    if not path.is_file():
        raise SkyshiftError(f"{path}: no such telemetry file. Check the path.")
    return read_srt(path) if path.suffix.lower() == ".srt" else read_timed_table(path)


def _beside(video: Path, ending: str) -> Path | None:
    """The file of the video's name with another ending, in any letter case. Empty is absent."""
    wanted = (video.stem + ending).lower()
    found = (path for path in sorted(video.parent.iterdir()) if path.name.lower() == wanted)
    return next((path for path in found if path.stat().st_size), None)
