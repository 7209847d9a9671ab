"""Sun and weather, and what the air and the sensor do to a rendered image."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from skyshift.data.dataset import Pixels
from skyshift.synthesis.rendering.dice import Dice
from skyshift.synthesis.rendering.noise import blurred, noise, rgb

HEADROOM = 0.75
"""The engine draws this much darker, so that highlights bloom before they clip."""
WEATHERS = {
    "clear": (6, (0.4, 0.72), (0, 0.06)),
    "cloudy": (1, (0.3, 0.6), (0, 0.1)),
    "overcast": (1.5, (0.05, 0.25), (0, 0.12)),
    "haze": (1.5, (0.2, 0.45), (0.12, 0.4)),
}
"""How often each is drawn, the sun's share of the light, and the haze."""
TIMES = {
    "morning": (3, (25, 50), 0.0, 1.0),
    "noon": (4, (50, 80), 0.0, 1.05),
    "afternoon": (3, (28, 55), 0.025, 1.0),
    "dusk": (0.8, (12, 25), 0.07, 0.7),
}
"""How often each is drawn, the sun's elevation in degrees, its warmth, and the exposure."""


@dataclass(frozen=True)
class Light:
    weather: str
    time: str
    sun: tuple[float, float, float]
    """The direction towards it."""
    direct: float
    haze: float

    @staticmethod
    def draw(dice: Dice, weather: str, time: str) -> "Light":
        elevation, azimuth = math.radians(dice.uniform(*TIMES[time][1])), dice.angle()
        level = math.cos(elevation)
        sun = level * math.cos(azimuth), level * math.sin(azimuth), math.sin(elevation)
        _, direct, haze = WEATHERS[weather]
        return Light(weather, time, sun, dice.uniform(*direct), dice.uniform(*haze))


def photograph(drawn: Pixels, light: Light, dice: Dice) -> Pixels:
    """Through clouds, haze and a lens, onto a noisy sensor, and sharpened as map imagery is."""
    size, (*_, warmth, exposure) = (drawn.shape[1], drawn.shape[0]), TIMES[light.time]
    gains = [1 + side * warmth + dice.around(0.03) for side in (1, 0, -1)]
    saturation = dice.uniform(0.6, 1.15)
    mix = (np.eye(3) * saturation + (1 - saturation) / 3) * np.c_[gains]
    mix *= exposure * dice.spread(0.8, 1.25) * (1 - light.haze) / HEADROOM
    veil = np.array([0.92, 0.97, 1.05]) * light.haze * dice.uniform(130, 220)
    image = cv2.transform(drawn.astype(np.float32), np.c_[mix, veil])
    if light.weather == "cloudy":
        cover = (noise(dice, "cloud", size, dice.spread(0.6, 3)) - dice.uniform(0.3, 1.5)) * 0.5
        image += (235 - image) * rgb(cover.clip(0, 0.7))
    blur = dice.spread(0.35, 0.9) if dice.chance(0.8) else dice.spread(0.9, 1.6)
    image = blurred(image, blur)
    image += rgb(noise(dice, "white", size, dice.spread(1, 1.6)) * dice.spread(0.5, 5))
    if dice.chance(0.6):
        amount = dice.spread(0.3, 2)
        soft = blurred(image, blur + dice.uniform(0.4, 1.2))
        image = cv2.addWeighted(image, 1 + amount, soft, -amount, 0)
    return _bytes(image)


def blend_in(drawn: Pixels, real: Pixels, dice: Dice) -> Pixels:
    """Blur only what the engine changed in a real image, and keep that out of its deepest black."""
    image = np.maximum(drawn / np.float32(HEADROOM), np.float32(np.quantile(real[::8, ::8], 0.002)))
    change = image - real
    change[np.abs(change) < 1.5] = 0  # the engine's rounding
    return _bytes(real + blurred(change, dice.spread(0.4, 1.1)))


def _bytes(image: np.ndarray) -> Pixels:
    return cv2.convertScaleAbs(np.maximum(image, 0))
