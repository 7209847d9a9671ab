"""The low, medium and high bands of altitude."""

import math
from collections.abc import Sequence
from dataclasses import replace

from skyshift.data.dataset import Dataset
from skyshift.data.text import some
from skyshift.errors import SkyshiftError

BANDS_M = (30.0, 70.0)
"""Where the medium band starts and ends, as in UAVDT."""
BAND_NAMES = ("low", "medium", "high")
HIGHEST_M = 1e6


def band_of(altitude_m: float, bands: tuple[float, float] = BANDS_M) -> str:
    """Both limits belong to the medium band."""
    return BAND_NAMES[int(altitude_m >= bands[0]) + int(altitude_m > bands[1])]


def parse_bands(bands: str | Sequence[float]) -> tuple[float, float]:
    """From the text of `--bands`, or two numbers."""
    try:
        low, high = map(float, bands.split(",") if isinstance(bands, str) else bands)
    except ValueError:
        low = high = math.nan
    if not 0 < low < high < math.inf:
        raise SkyshiftError(
            f"--bands is {bands}. Give the metres at which the medium band starts and ends, "
            "such as 30,70."
        )
    return low, high


def check_altitude(altitude_m: float | None, option: str = "--altitude") -> None:
    if altitude_m is not None and not 0 < altitude_m < HIGHEST_M:
        raise SkyshiftError(f"{option} is {altitude_m}. Give metres above ground, such as 80.")


def require_altitude(data: Dataset, option: str) -> None:
    if lacking := [sample.name for sample in data.samples if sample.altitude_m is None]:
        raise SkyshiftError(
            f"{data.path or 'The data'}: no altitude is recorded for {some(lacking)}, and the "
            f"model is conditioned on it. Give {option} in metres, or put altitudes.csv beside "
            "the images."
        )


def flown_at(data: Dataset, altitude_m: float | None) -> Dataset:
    """`altitude_m` is for the images that record none."""
    samples = [
        replace(sample, altitude_m=altitude_m) if sample.altitude_m is None else sample
        for sample in (data.samples if altitude_m else ())
    ]
    return replace(data, samples=samples or data.samples)
