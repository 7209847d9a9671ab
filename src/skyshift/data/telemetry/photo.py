"""A drone photo's pose, from its EXIF and its DJI XMP."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from PIL import ExifTags, Image

from skyshift.data.telemetry.pose import Pose, focal_from_35mm, gimbal, number, position

PHOTO_SUFFIXES = frozenset({".jpg", ".jpeg", ".tif", ".tiff"})
"""What drone cameras write."""

# Values are attributes as the camera writes them and elements after editing. A pattern reads
# both, and unlike an XML parser it has no entities to expand.
_DJI_TAG = re.compile(rb"""(?<!/)drone-dji:(\w+)\s*(?:=\s*["']|>)([^"'<]*)""")

_ASPECTS = (5 / 4, 4 / 3, 3 / 2, 16 / 9)
# Cameras with a 3:2 sensor.
_THREE_BY_TWO = ("FC6310", "FC6510", "FC6540", "FC3411", "L1D-20c", "ZenmuseP1")

# The roll that turning the stored pixels upright adds, by EXIF orientation. The rest mirror.
_ROLL_OF_ORIENTATION = {1: 0, 3: 180, 6: -90, 8: 90}


def read_photo_telemetry(path: Path) -> Pose:
    """The pose of the upright photo. Only headers are read; a file with none gives no values."""
    if path.suffix.lower() not in PHOTO_SUFFIXES:
        return Pose()
    try:
        with Image.open(path) as image:
            exif = image.getexif()
            gps = exif.get_ifd(ExifTags.IFD.GPSInfo)
            settings = exif.get_ifd(ExifTags.IFD.Exif)
            size, xmp = image.size, image.info.get("xmp", b"")
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError):
        # A raster that Pillow cannot open is no drone photo, and a corrupt file is reported
        # by whoever reads its pixels.
        return Pose()
    tags = {name.decode(): text.decode("latin-1") for name, text in _DJI_TAG.findall(xmp)}

    def first(*names: str) -> float | None:
        return next((number(tags[name]) for name in names if name in tags), None)

    latitude, longitude = position(
        first("GpsLatitude", "Latitude"), first("GpsLongitude", "GpsLongtitude", "Longitude")
    )
    if latitude is None:
        latitude, longitude = _gps_position(gps)
    pitch, yaw, roll = gimbal(
        first("GimbalPitchDegree"), first("GimbalYawDegree"), first("GimbalRollDegree")
    )
    pose = Pose(
        latitude=latitude,
        longitude=longitude,
        altitude_m=first("RelativeAltitude"),
        absolute_m=first("AbsoluteAltitude"),
        pitch=pitch,
        yaw=yaw,
        roll=roll,
        heading=first("FlightYawDegree"),
    )
    model = str(exif.get(ExifTags.Base.Model, ""))
    nominal = Pose(absolute_m=_gps_altitude(gps), focal=_nominal_focal(settings, model, size))
    pose = pose.filled_from(_calibrated_lens(tags, size)).filled_from(nominal)
    return _upright(pose, exif.get(ExifTags.Base.Orientation) or 1)


def _gps_position(gps: dict[int, Any]) -> tuple[float | None, float | None]:
    def degrees(parts: Any, side: Any, sides: str) -> float | None:
        side = str(side).strip("\0 ").upper()
        if not isinstance(parts, tuple) or side not in tuple(sides):
            return None
        total = number(sum(float(part) / 60**i for i, part in enumerate(parts)))
        return total and total * (1 if side == sides[0] else -1)

    tag = ExifTags.GPS
    return position(
        degrees(gps.get(tag.GPSLatitude), gps.get(tag.GPSLatitudeRef), "NS"),
        degrees(gps.get(tag.GPSLongitude), gps.get(tag.GPSLongitudeRef), "EW"),
    )


def _gps_altitude(gps: dict[int, Any]) -> float | None:
    altitude = number(gps.get(ExifTags.GPS.GPSAltitude))
    below_sea = gps.get(ExifTags.GPS.GPSAltitudeRef) in (1, b"\x01")
    return altitude and altitude * (-1 if below_sea else 1)


def _nominal_focal(settings: dict[int, Any], model: str, size: tuple[int, int]) -> float | None:
    aspect = next((each for each in _ASPECTS if abs(max(size) / min(size) - each) < 0.01), None)
    if aspect is None:  # A crop or a panorama, which kept the whole photo's headers.
        return None
    # A 16:9 photo is cut from the sensor, and so is a 4:3 one on a 3:2 camera.
    sensor = 3 / 2 if model.startswith(_THREE_BY_TWO) else 4 / 3 if aspect == 16 / 9 else aspect
    focal = focal_from_35mm(
        number(settings.get(ExifTags.Base.FocalLengthIn35mmFilm)), aspect, sensor
    )
    return focal and focal * max(number(settings.get(ExifTags.Base.DigitalZoomRatio)) or 1, 1)


def _calibrated_lens(tags: dict[str, str], size: tuple[int, int]) -> Pose:
    """The factory calibration, which is in pixels of the camera's native size."""
    focal, x, y = (
        number(tags.get(f"Calibrated{name}"))
        for name in ("FocalLength", "OpticalCenterX", "OpticalCenterY")
    )
    # The stated centre is the middle of the native image. Another shape means a crop.
    if not (focal and x and y) or abs(x / y * size[1] / size[0] - 1) > 0.02:
        return Pose()
    native = 2 * max(x, y)
    dewarp = [number(part) for part in tags.get("DewarpData", "").rpartition(";")[2].split(",")]
    values = [value for value in dewarp if value is not None]
    if number(tags.get("DewarpFlag")) != 0 or len(values) != 9 or values[0] <= 0:
        return Pose(focal=focal / native)
    fx, fy, cx, cy, *distortion = values
    return Pose(
        focal=(fx + fy) / 2 / native,
        centre=(cx / native, cy / native),
        distortion=tuple(distortion),
    )


def _upright(pose: Pose, orientation: int) -> Pose:
    """The gimbal and the calibration describe the pixels as stored."""
    if orientation == 1:
        return pose
    if orientation not in _ROLL_OF_ORIENTATION:
        return replace(pose, yaw=None, heading=None, centre=None)
    # The radial terms hold in any orientation; the far smaller tangential ones do not.
    radial = pose.distortion and (*pose.distortion[:2], 0.0, 0.0, pose.distortion[4])
    x, y = pose.centre or (0.0, 0.0)
    return replace(
        pose,
        roll=(pose.roll or 0) + _ROLL_OF_ORIENTATION[orientation],
        centre={3: (-x, -y), 6: (-y, x), 8: (y, -x)}[orientation],
        distortion=radial,
    )
