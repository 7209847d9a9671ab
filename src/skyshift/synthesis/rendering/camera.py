"""A pinhole camera over flat ground. The world is in metres, with z up."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from skyshift.boxes import Floats
from skyshift.synthesis.rendering.shapes import SQUARE


@dataclass(frozen=True)
class Camera:
    size: tuple[int, int]
    altitude_m: float
    pitch: float
    """Degrees; -90 is straight down."""
    fov: float
    """Degrees across the image's width."""
    yaw: float = 0.0
    """Radians from the world's x axis to the image's."""
    along: float = 0.0
    """Metres flown along the image's x axis from where it looks at the origin."""

    @property
    def focal_px(self) -> float:
        return self.size[0] / 2 / math.tan(math.radians(self.fov / 2))

    @property
    def gsd_m(self) -> float:
        """Across the view, at its centre."""
        return self.altitude_m / math.sin(math.radians(-self.pitch)) / self.focal_px

    @cached_property
    def axes(self) -> Floats:
        """The image's right, its down and the line of sight, as rows."""
        right = np.array([math.cos(self.yaw), math.sin(self.yaw), 0])
        level, up = math.cos(math.radians(self.pitch)), math.sin(math.radians(self.pitch))
        sight = np.array([-right[1] * level, right[0] * level, up])
        return np.array([right, np.cross(sight, right), sight])

    @cached_property
    def position(self) -> Floats:
        return self.axes[0] * self.along - self.axes[2] * self.gsd_m * self.focal_px

    def project(self, points: Floats) -> Floats:
        """World points (..., 3) as pixels (..., 2)."""
        seen = (points - self.position) @ self.axes.T
        return seen[..., :2] / seen[..., 2:] * self.focal_px + np.divide(self.size, 2)

    def footprint(self) -> Floats:
        """The image's corners on the ground, (4, 2)."""
        rays = np.column_stack([SQUARE * self.size, [self.focal_px] * 4]) @ self.axes
        return (self.position - rays * self.altitude_m / rays[:, 2:])[:, :2]

    def matrix(self) -> Floats:
        """From the world to OpenGL's clip space, with the image's top row first."""
        near = self.altitude_m / 10
        far = 2 * (self.altitude_m + np.hypot(*(self.footprint() - self.position[:2]).T).max())
        lens = np.diag([*(2 * self.focal_px / np.array(self.size)), (far + near) / (far - near), 0])
        lens[2, 3], lens[3, 2] = -2 * far * near / (far - near), 1
        return lens @ np.vstack([np.c_[self.axes, -self.axes @ self.position], [0, 0, 0, 1]])


def ground_plan(cameras: list[Camera]) -> tuple[Floats, Floats]:
    """The rectangle of ground that one flight's cameras see, upright in their images.

    Returns the affine map (2, 3) from the world to its 0..1 coordinates, and its sides in metres.
    """
    x, y = cameras[0].axes[0, :2]
    turn = np.array([[x, y], [y, -x]])
    corners = np.concatenate([camera.footprint() for camera in cameras]) @ turn.T
    sides = np.ptp(corners, axis=0)
    return np.c_[turn, -corners.min(0)] / sides[:, None], sides
