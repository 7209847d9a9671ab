"""Poses in a CSV table: one row for each image, or for each moment of a video."""

import math
import re
from pathlib import Path

from skyshift.data.tables import Column, Row, Table, read_table
from skyshift.data.telemetry.pose import Pose, focal_from_35mm, gimbal, position
from skyshift.data.telemetry.timeline import Timeline
from skyshift.errors import SkyshiftError

IMAGE = ("image", "file", "file_name", "image_name", "photo", "name", "path", "source_file")
TIME = ("time_s", "seconds", "time_seconds", "time_ms", "time_millisecond", "time")
_TIME_IN_MS = ("time_ms", "time_millisecond")
_CLOCK = re.compile(r"(?:(\d+):)?(\d\d?):(\d\d(?:[.,]\d+)?)")

# Each column's names, the first of which that is present is read, and its range.
_VALUES: dict[tuple[str, ...], tuple[float, float]] = {
    ("altitude_m", "relative_altitude", "rel_alt", "height_m", "altitude", "alt"): (-2e3, 1e5),
    ("altitude_ft", "altitude_feet", "height_ft", "height_feet"): (-6e3, 3e5),
    ("absolute_altitude", "abs_alt"): (-1e3, 1e5),
    ("takeoff_altitude",): (-1e3, 1e5),
    ("latitude", "lat", "gps_latitude"): (-90, 90),
    ("longitude", "lon", "lng", "long", "gps_longitude"): (-180, 180),
    ("gimbal_pitch", "gimbal_pitch_degree", "gb_pitch", "pitch_deg", "pitch"): (-180, 180),
    ("gimbal_yaw", "gimbal_yaw_degree", "gb_yaw", "yaw_deg", "yaw"): (-360, 360),
    ("gimbal_roll", "gimbal_roll_degree", "gb_roll", "roll_deg", "roll"): (-360, 360),
    ("focal_length_35mm", "focal_35mm", "focal_len"): (1, 5000),
}
_RANGES = {names[0]: limits for names, limits in _VALUES.items()}
VALUE_NAMES = tuple(name for names in _VALUES for name in names)


def read_image_table(path: Path) -> list[tuple[Row, Pose]]:
    """Each row, whose `image` cell names a file, and its pose."""
    return [(row, _pose(row)) for row in _read(path, IMAGE)]


def read_timed_table(path: Path) -> Timeline:
    """A table of one row holds for the whole video."""
    table = _read(path, TIME, _TIME_IN_MS)
    per_second = 1000 if table.columns.get("time_ms") == table.columns["time_s"] else 1
    records = [(_time(row) / per_second, _pose(row)) for row in table]
    return Timeline(records) if len(records) > 1 else Timeline(records, reach_s=math.inf)


def _read(path: Path, key: Column, *optional: Column) -> Table:
    table = read_table(path, key, optional=[*_VALUES, *optional])
    if not table.columns.keys() & _RANGES.keys():
        raise SkyshiftError(
            f"{path}: has none of the columns {', '.join(_RANGES)}. Rename its columns."
        )
    if ("latitude" in table.columns) != ("longitude" in table.columns):
        raise SkyshiftError(f"{path}: has only one of latitude and longitude. Give both columns.")
    if not len(table):
        raise SkyshiftError(f"{path}: has a header but no rows. Fill it in, or remove the file.")
    return table


def _time(row: Row) -> float:
    if clock := _CLOCK.fullmatch(row.text("time_s")):
        return int(clock[1] or 0) * 3600 + int(clock[2]) * 60 + float(clock[3].replace(",", "."))
    return row.number("time_s")


def _pose(row: Row) -> Pose:
    values = {}
    for column in row.table.columns:
        if column in _RANGES and (value := row.optional_number(column)) is not None:
            low, high = _RANGES[column]
            if not low <= value <= high:
                raise row.error(
                    f"{column} is {row.text(column)}, outside {low:g} to {high:g}. "
                    "Check its unit, and that the columns are not swapped."
                )
            values[column] = value
    if "altitude_ft" in values:
        values.setdefault("altitude_m", values["altitude_ft"] * 0.3048)
    pitch, yaw, roll = gimbal(*(values.get(f"gimbal_{name}") for name in ("pitch", "yaw", "roll")))
    return Pose(
        *position(values.get("latitude"), values.get("longitude")),
        altitude_m=values.get("altitude_m"),
        absolute_m=values.get("absolute_altitude"),
        takeoff_m=values.get("takeoff_altitude"),
        pitch=pitch,
        yaw=yaw,
        roll=roll,
        focal=focal_from_35mm(values.get("focal_length_35mm")),
    )
