"""What the pilot knows about a flight and the files leave out."""

import math
from dataclasses import dataclass, replace
from pathlib import Path

from skyshift.data.telemetry.pose import Pose, focal_from_35mm
from skyshift.errors import SkyshiftError


@dataclass(frozen=True)
class Hints:
    """Each is the option of the same name. A value that the drone recorded wins over a hint."""

    telemetry: Path | None = None
    """An SRT or CSV file, in place of the one of that kind beside the video or photos."""
    pitch: float | None = None
    """The camera's pitch in degrees: -90 is straight down."""
    yaw: float | None = None
    """The compass direction of the top of the picture, in degrees."""
    focal_length: float | None = None
    """The 35 mm equivalent, in millimetres."""
    takeoff_altitude: float | None = None
    """What the recorded altitude reads on the ground, where no relative one is recorded."""

    def __post_init__(self) -> None:
        for option, value, low, high in (
            ("--pitch", self.pitch, -135, 0),
            ("--yaw", self.yaw, -360, 360),
            ("--focal-length", self.focal_length, 1, 5000),
            ("--takeoff-altitude", self.takeoff_altitude, -1000, 9000),
        ):
            if value is not None and not (math.isfinite(value) and low <= value <= high):
                raise SkyshiftError(f"{option} {value:g}: give a value from {low} to {high}.")

    def complete(self, pose: Pose) -> Pose:
        # A gimbal that reports no yaw of its own points where the aircraft does.
        yaw = pose.heading if self.yaw is None else self.yaw
        focal = focal_from_35mm(self.focal_length)
        pose = pose.filled_from(
            Pose(takeoff_m=self.takeoff_altitude, pitch=self.pitch, yaw=yaw, focal=focal)
        )
        recorded = pose.absolute_m if pose.unstated_m is None else pose.unstated_m
        if pose.altitude_m is None and recorded is not None and pose.takeoff_m is not None:
            return replace(pose, altitude_m=recorded - pose.takeoff_m)
        return pose


NO_HINTS = Hints()
