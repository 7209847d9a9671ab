"""The telemetry that drones write as subtitles. Each cue is read alone: dialects can be mixed."""

import math
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from skyshift.data.telemetry.pose import Pose, focal_from_35mm, gimbal, number, position
from skyshift.data.telemetry.timeline import Timeline
from skyshift.errors import SkyshiftError

MAX_BYTES = 256 * 2**20
"""Over two hours of the wordiest dialect at 60 frames a second."""

_NUMBER = r"[-+]?\d{1,12}(?:\.\d{1,20})?"
_TIMECODE = re.compile(r"(?<!\d)(\d{1,3}):(\d\d):(\d\d)(?:[,.](\d{1,6}))?[ \t]*-->.*")
_NAMED = re.compile(
    r"\b(latitude|longt?itude|altitude|rel_alt|abs_alt|gb_pitch|gb_yaw|gb_roll|focal_len"
    rf"|dzoom_ratio|difftime|barometer|hb)\s*:\s*({_NUMBER})"
)
_TUPLE = re.compile(r"\b(gps|rtk|g\.pry|f\.pry) ?\(([^()]{0,200})\)")
_HEIGHT = re.compile(rf"(?<![\w.])h[ =]\s*({_NUMBER}) ?(m|ft)\b")
_COMPASS = re.compile(rf"([nsew]) ?: ?({_NUMBER})")
_LEADING_NUMBER = re.compile(rf"\s*({_NUMBER})")


def read_srt(path: Path) -> Timeline:
    if path.stat().st_size > MAX_BYTES:
        raise SkyshiftError(
            f"{path}: larger than the limit of {MAX_BYTES >> 20} MB for subtitles. "
            "Split the flight into shorter clips."
        )
    timeline = read_cues(_cues(path.read_text(encoding="utf-8-sig", errors="replace")))
    if not len(timeline):
        raise SkyshiftError(
            f"{path}: holds no subtitle cues. Use the SRT file as the drone wrote it, in UTF-8."
        )
    return timeline


def read_cues(cues: Iterable[tuple[float, str]]) -> Timeline:
    """Read the text of cues, each with its start in seconds."""
    notes: list[str] = []
    records = [(start, _pose(text.lower().replace("\xa0", " "), notes)) for start, text in cues]
    return Timeline(records, notes)


def _cues(text: str) -> Iterator[tuple[float, str]]:
    _, *parts = _TIMECODE.split(text)
    for index in range(0, len(parts), 5):
        hours, minutes, seconds, fraction, body = parts[index : index + 5]
        yield int(hours) * 3600 + int(minutes) * 60 + float(f"{seconds}.{fraction or 0}"), body
    if parts:
        return
    # With no timecodes, a cue lasts for its DiffTime; dialects without one write once a second.
    start = 0.0
    for block in re.split(r"\n[ \t]*\n", text.lower()):
        named = dict(_NAMED.findall(block))
        if named or _TUPLE.search(block):
            yield start, block
            start += float(named.get("difftime", 1000)) / 1000


def _pose(cue: str, notes: list[str]) -> Pose:
    named = dict(reversed(_NAMED.findall(cue)))
    tuples = {name: inside.split(",") for name, inside in reversed(_TUPLE.findall(cue))}

    def value(*names: str) -> float | None:
        return next((float(named[name]) for name in names if name in named), None)

    absolute = value("abs_alt")
    fix = tuples.get("rtk") or tuples.get("gps")
    if fix:
        latitude, longitude, absolute = _tuple_position(fix, notes)
    else:
        latitude, longitude = value("latitude"), value("longitude", "longtitude")
        # Read as degrees, this range is open sea in the Gulf of Guinea.
        if latitude and longitude and abs(latitude) <= math.pi / 2 and abs(longitude) <= math.pi:
            latitude, longitude = math.degrees(latitude), math.degrees(longitude)
            notes.append("Positions are in radians, and were converted to degrees.")
    if latitude and longitude and position(latitude, longitude)[0] is None:
        notes.append("Some positions are not on Earth, and were left out.")
    latitude, longitude = position(latitude, longitude)

    altitude = value("rel_alt", "barometer", "hb")
    if altitude is None and (height := _HEIGHT.search(cue)):
        altitude = float(height[1]) * (0.3048 if height[2] == "ft" else 1)

    pitch, roll, yaw = value("gb_pitch"), value("gb_roll"), value("gb_yaw")
    if "g.pry" in tuples:
        pitch, roll, yaw = _three_numbers(tuples["g.pry"])
    pitch, yaw, roll = gimbal(pitch, yaw, roll)

    focal = focal_from_35mm(_scaled(named.get("focal_len"), 10))
    return Pose(
        latitude=latitude,
        longitude=longitude,
        altitude_m=altitude,
        absolute_m=absolute,
        # Without a fix this dialect writes an altitude of 0 beside its position of 0, 0.
        unstated_m=value("altitude") if latitude is not None else value("altitude") or None,
        pitch=pitch,
        yaw=yaw,
        roll=roll,
        heading=_three_numbers(tuples.get("f.pry", []))[2],
        focal=focal and focal * max(_scaled(named.get("dzoom_ratio"), 10_000) or 1, 1),
    )


def _tuple_position(parts: list[str], notes: list[str]) -> list[float | None]:
    """Latitude, longitude and absolute height from `GPS(a, b, c)`, whose `c` tells the order."""
    first, second, third = _three_numbers(parts)
    if sides := dict(_COMPASS.findall(",".join(parts))):  # Autel names the hemispheres.
        north, south, east, west = (number(sides.get(side)) for side in "nsew")
        return [-abs(south) if south else north, -abs(west) if west else east, third]
    last = parts[-1].strip()
    if len(parts) == 3 and last.endswith("m"):  # Matrice 300
        return [first, second, None]
    if len(parts) == 3 and (last.isdigit() or last == "n/a"):  # A count of satellites
        return [second, first, None]
    if any(map(_LEADING_NUMBER.match, parts)):
        notes.append(
            "Positions were left out: this form of GPS(...) does not tell latitude from "
            "longitude. Give them in a CSV file with --telemetry."
        )
    return [None, None, None]


def _three_numbers(parts: list[str]) -> list[float | None]:
    if len(parts) != 3:
        return [None, None, None]
    return [float(found[1]) if (found := _LEADING_NUMBER.match(part)) else None for part in parts]


def _scaled(text: str | None, factor: int) -> float | None:
    """Older dialects write a whole number `factor` times the value; newer ones a decimal."""
    if text is None:
        return None
    return float(text) if "." in text else int(text) / factor
