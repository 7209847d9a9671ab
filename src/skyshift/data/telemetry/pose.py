"""Where a camera was, where it looked and through what lens."""

import math
from dataclasses import dataclass, fields, replace

NADIR_TOLERANCE_DEG = 10.0
LOWEST_FLIGHT_M = 2.0
"""Below this, the height above take-off says too little about the distance to the ground."""

FILM_DIAGONAL_MM = 43.27


@dataclass(frozen=True, slots=True)
class Pose:
    """What is known about one photo or frame. `None` is unknown, which is never the same as 0."""

    latitude: float | None = None
    longitude: float | None = None
    altitude_m: float | None = None
    """Height above the take-off point."""
    absolute_m: float | None = None
    """Height above the sea or the ellipsoid."""
    unstated_m: float | None = None
    """A height of which the file does not say what it is measured from."""
    takeoff_m: float | None = None
    """What that height, or the absolute one, reads at the take-off point."""
    pitch: float | None = None
    """Degrees above the horizon: -90 is straight down."""
    yaw: float | None = None
    """Degrees clockwise from north."""
    roll: float | None = None
    heading: float | None = None
    """The aircraft's own yaw."""
    focal: float | None = None
    """Focal length in units of the image's longer side, so that it survives resizing."""
    centre: tuple[float, float] | None = None
    """The optical centre's offset from the middle of the image, in the same units."""
    distortion: tuple[float, ...] | None = None
    """OpenCV's k1, k2, p1, p2, k3, where the camera has not corrected the image."""

    @property
    def airborne(self) -> bool:
        return self.altitude_m is not None and self.altitude_m >= LOWEST_FLIGHT_M

    @property
    def nadir(self) -> bool:
        """Whether the camera is known to look about straight down."""
        return self.pitch is not None and abs(self.pitch + 90) <= NADIR_TOLERANCE_DEG

    def gsd_m(self, size: tuple[int, int]) -> float | None:
        """Ground metres a pixel. An oblique view has no single value, so it gets none."""
        if not (self.nadir and self.airborne and self.altitude_m and self.focal):
            return None
        return self.altitude_m / (self.focal * max(size))

    def filled_from(self, other: "Pose") -> "Pose":
        """This pose, with what it lacks taken from `other`."""
        lacking = (field.name for field in fields(self) if getattr(self, field.name) is None)
        return replace(self, **{name: getattr(other, name) for name in lacking})


def position(latitude: float | None, longitude: float | None) -> tuple[float | None, float | None]:
    """Latitude and longitude, or neither: a receiver with no fix writes 0, 0."""
    if latitude is None or longitude is None or latitude == longitude == 0:
        return None, None
    if abs(latitude) > 90 or abs(longitude) > 180:
        return None, None
    return latitude, longitude


def gimbal(
    pitch: float | None, yaw: float | None, roll: float | None
) -> tuple[float | None, float | None, float | None]:
    """Pitch, yaw and roll, or none: some drones write 0/0/0 wherever the camera points."""
    return (None, None, None) if pitch == yaw == roll == 0 else (pitch, yaw, roll)


def focal_from_35mm(
    focal_mm: float | None, aspect: float = 16 / 9, sensor_aspect: float = 4 / 3
) -> float | None:
    """`Pose.focal` from a 35 mm equivalent, which refers to the uncropped sensor's diagonal."""
    if focal_mm is None or focal_mm <= 0:
        return None
    # A wider image keeps the sensor's width, a narrower one its height.
    sensor_width = max(1.0, sensor_aspect / aspect)
    return focal_mm / FILM_DIAGONAL_MM * math.hypot(sensor_width, sensor_width / sensor_aspect)


def number(value: object) -> float | None:
    """A finite number from a metadata field, which may be absent, `n/a` or NaN."""
    try:
        result = float(value)  # type: ignore[arg-type]
    except (TypeError, ValueError):
        return None
    return result if math.isfinite(result) else None
