"""From any bit depth and band count to 8-bit RGB: the one rule for training and detection."""

import cv2
import numpy as np
from numpy.typing import NDArray

from skyshift.data.dataset import Pixels

Mask = NDArray[np.bool_]
"""True where there is data, (height, width)."""

Stretch = tuple[float, float]
"""The values that become 0 and 255. All bands share them, which keeps the colour balance."""

# The usual 2% cut would flatten the very things we look for: small, bright and rare.
PERCENTILES = (0.1, 99.9)
# Float rasters mark holes with about -3.4e38, often without declaring it.
LARGEST_REAL_VALUE = 1e37
SURVEY_SIDE = 1024


def real_values(bands: NDArray) -> Mask:
    """Where every band of (H, W, C) holds a measurement."""
    if bands.dtype.kind != "f":
        return np.ones(bands.shape[:2], bool)
    return (np.abs(bands) < np.float32(LARGEST_REAL_VALUE)).all(-1)


def find_stretch(bands: NDArray, valid: Mask) -> Stretch:
    step = max(1, max(valid.shape) // SURVEY_SIDE)
    values = bands[::step, ::step][valid[::step, ::step]].astype(np.float64)
    if not values.size:
        return 0.0, 1.0
    low, high = np.percentile(values, PERCENTILES)
    if high <= low:
        low, high = values.min(), values.max()
    if high <= low:  # One flat value becomes mid-grey, unlike the black of nodata.
        low, high = low - (abs(low) or 1), high + (abs(high) or 1)
    return float(low), float(high)


def to_rgb(bands: NDArray, valid: Mask | None, stretch: Stretch | None) -> Pixels:
    """One or three bands (H, W, C) as RGB, black outside `valid`. 8-bit ones take no stretch."""
    if valid is not None and not valid.all():
        bands = np.where(valid[..., None], bands, stretch[0] if stretch else np.uint8(0))
    if stretch:
        low, high = stretch
        bands = ((bands.astype(np.float32) - low) * (255 / (high - low)) + 0.5).clip(0, 255)
    pixels = np.ascontiguousarray(bands, np.uint8)
    return np.asarray(cv2.cvtColor(pixels, cv2.COLOR_GRAY2RGB)) if bands.shape[2] == 1 else pixels


def render(array: NDArray) -> tuple[Pixels, Mask | None]:
    """A whole grey, grey + alpha, RGB or RGBA image as RGB, with its mask if it has holes."""
    bands = np.atleast_3d(array)
    if bands.dtype == np.uint8 and bands.shape[2] in (1, 3):
        return to_rgb(bands, None, None), None
    valid = real_values(bands)
    if bands.shape[2] in (2, 4):
        bands, valid = bands[..., :-1], valid & (bands[..., -1] > 0)
    stretch = None if bands.dtype == np.uint8 else find_stretch(bands, valid)
    return to_rgb(bands, valid, stretch), None if valid.all() else valid
