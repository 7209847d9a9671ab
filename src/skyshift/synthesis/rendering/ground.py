"""The flat ground as a picture to paint on, with maps of where there is still room."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from skyshift.boxes import Floats
from skyshift.synthesis.rendering.camera import Camera, ground_plan
from skyshift.synthesis.rendering.dice import Colour, Dice, shade
from skyshift.synthesis.rendering.noise import noise, rgb

Outline = Sequence[tuple[float, float]] | Floats
MOST_TEXELS = 6144
_BITS = 4


class Ground:
    def __init__(self, cameras: list[Camera]) -> None:
        self.plan, self.sides_m = ground_plan(cameras)
        self.texel_m = max(cameras[0].gsd_m, self.sides_m.max() / MOST_TEXELS)
        width, height = np.round(self.sides_m / self.texel_m).astype(int).tolist()
        self.size = width, height
        self._to_texels = self.plan * np.c_[[width, height]]
        self.colours = np.zeros((height, width, 3), np.uint8)
        self.land = np.zeros((height, width), np.uint8)
        self.foam = np.zeros((height, width), np.uint8)
        self.gloom = np.zeros((height, width), np.uint8)
        """Where objects keep the sky's light off the ground."""
        self.berths = np.ones((height, width), np.uint8)
        """Room for the objects to be found."""
        self.sites = np.ones((height, width), np.uint8)
        """Room for everything else."""

    def texels(self, points: Outline) -> Floats:
        return np.asarray(points) @ self._to_texels[:, :2].T + self._to_texels[:, 2]

    def metres(self, x: float, y: float) -> tuple[float, float]:
        """Where a texel lies in the world."""
        east, north = cv2.invertAffineTransform(self._to_texels) @ np.array([x, y, 1])
        return float(east), float(north)

    def holds(self, x: float, y: float, margin_m: float = 0) -> bool:
        across, down = np.abs(self.plan @ (x, y, 1) - 0.5) * self.sides_m - self.sides_m / 2
        return bool(max(across, down) < margin_m)

    def fill(self, layer: np.ndarray, outline: Outline, value: int) -> None:
        cv2.fillPoly(layer, [self._fixed(outline)], (value,), shift=_BITS)

    def paint(self, outline: Outline, colour: Colour) -> None:
        cv2.fillPoly(self.colours, [self._fixed(outline)], shade(colour, 255), cv2.LINE_AA, _BITS)

    def stroke(
        self, path: Outline, width_m: float, value: Colour | float, layer: np.ndarray | None = None
    ) -> None:
        """A line of colour or, on another `layer`, of a value from 0 to 1."""
        cv2.polylines(
            self.colours if layer is None else layer,
            [self._fixed(path)],
            False,
            shade(value, 255) if isinstance(value, tuple) else (255 * value,),
            min(max(1, int(width_m / self.texel_m)), 1000),
            cv2.LINE_AA,
            _BITS,
        )

    def claim(self, room: np.ndarray, outline: Outline) -> bool:
        """Take a convex outline out of `room`, if it is in view and all of it is free."""
        corners = self.texels(outline)
        left, top = (max(0, math.floor(edge) - 1) for edge in corners.min(0))
        right, bottom = (max(0, math.ceil(edge) + 1) for edge in corners.max(0))
        window = room[top:bottom, left:right]
        if not window.size:
            return False
        wanted = np.zeros_like(window)
        cv2.fillConvexPoly(wanted, _fixed(corners - (left, top)), (1,), shift=_BITS)
        if not wanted.any() or (wanted > window).any():
            return False
        window -= wanted
        return True

    def weather(self, dice: Dice) -> None:
        """Stain what has been painted."""
        stains = noise(dice, "cloud", self.size, dice.spread(0.5, 2)) * dice.uniform(0.02, 0.1)
        stains += noise(dice, "grain", self.size, dice.spread(1, 3)) * dice.spread(0.015, 0.13)
        self.colours = cv2.multiply(self.colours, rgb(1 + stains), dtype=cv2.CV_8U)

    def _fixed(self, outline: Outline) -> np.ndarray:
        return _fixed(self.texels(outline))


def _fixed(texels: Floats) -> np.ndarray:
    """As OpenCV draws: in fixed point, from the first texel's centre."""
    return ((texels - 0.5) * 2**_BITS).round().astype(np.int32)
