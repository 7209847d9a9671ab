"""Patterns for water, ground and clouds, cut from a few tiles that are made once."""

import math
from functools import cache

import cv2
import numpy as np

from skyshift.boxes import Floats
from skyshift.synthesis.rendering.dice import Dice

SIDE = 512


@cache
def tile(kind: str) -> Floats:
    """Seamless noise with a mean of 0 and a deviation of 1."""
    across, down = np.fft.rfftfreq(SIDE)[None], np.fft.fftfreq(SIDE)[:, None]
    frequency = np.maximum(np.hypot(across, down), 2 / SIDE)
    gain = {
        "white": 1,
        "grain": frequency**-0.85,
        "cloud": frequency**-1.7,
        "chop": across / frequency * np.exp(-(np.log(frequency * 6) ** 2)) / frequency,
        "swell": (across / frequency) ** 9 * np.exp(-2 * np.log(frequency * 9) ** 2) / frequency,
    }[kind]
    white = np.random.default_rng(0).standard_normal((SIDE, SIDE))
    field = np.fft.irfft2(np.fft.rfft2(white) * gain)
    return ((field - field.mean()) / field.std()).astype(np.float32)


def noise(
    dice: Dice, kind: str, size: tuple[int, int], zoom: float = 1, stretch: float = 1
) -> Floats:
    """A tile at a random place and angle, (height, width)."""
    angle = dice.angle()
    cos, sin = math.cos(angle) / zoom, math.sin(angle) / zoom
    rows = [
        [cos, -sin, dice.uniform(0, SIDE)],
        [sin / stretch, cos / stretch, dice.uniform(0, SIDE)],
    ]
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(tile(kind), np.array(rows), size, None, flags, cv2.BORDER_WRAP)  # type: ignore[return-value]


def blurred(image: np.ndarray, sigma: float) -> np.ndarray:
    """A Gaussian blur; a wide one is made on a smaller copy."""
    if sigma < 4:
        return cv2.GaussianBlur(image, (0, 0), sigma)
    size = image.shape[1::-1]
    fewer = [max(1, round(side * 2 / sigma)) for side in size]
    return cv2.resize(blurred(cv2.resize(image, fewer, interpolation=cv2.INTER_AREA), 2), size)


def rgb(plane: np.ndarray) -> np.ndarray:
    """One plane three times over; NumPy broadcasts slowly along a short last axis."""
    return cv2.merge([plane] * 3)
