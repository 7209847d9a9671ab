"""The few meshes that everything is built of. Each fills x and y from -0.5 to 0.5, z 0 to 1."""

from dataclasses import dataclass
from functools import cache
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from skyshift.boxes import Floats


@dataclass(frozen=True, eq=False)
class Shape:
    vertices: Floats
    """(N, 7): the position, a tint, and 1 for a part's top colour or 0 for its side colour."""
    faces: NDArray[np.integer]


def _tower(outline: Floats, rings: tuple[tuple[float, float, int], ...]) -> Shape:
    """A convex outline drawn up through rings of (scale, height, top colour), and capped."""
    count = len(outline)
    vertices = [
        (x * scale, y * scale, z, 1, 1, 1, top) for scale, z, top in rings for x, y in outline
    ]
    faces = []
    for level, (below, above) in enumerate(pairwise(rings)):
        for corner in range(count if below[:2] != above[:2] else 0):
            a, b = level * count + corner, level * count + (corner + 1) % count
            faces += [(a, b, b + count), (a, b + count, a + count)]
    cap = len(vertices) - count
    faces += [(cap, cap + corner, cap + corner + 1) for corner in range(1, count - 1)]
    return Shape(np.array(vertices), np.array(faces))


def _circle(corners: int) -> Floats:
    angles = np.linspace(0, 2 * np.pi, corners, endpoint=False)
    return np.column_stack([np.cos(angles), np.sin(angles)]) / 2


_UPRIGHT = ((1, 0, 0), (1, 1, 0), (1, 1, 1))
_SHOULDERED = ((1, 0, 0), (1, 0.7, 0), (1, 0.7, 1), (0.93, 0.92, 1), (0.72, 1, 1))
SQUARE = np.array([[-0.5, -0.5], [0.5, -0.5], [0.5, 0.5], [-0.5, 0.5]])


@cache
def hull(bow: float, point: float, stern: float, transom: float, soft: bool = False) -> Shape:
    """A boat's plan, bow towards +x. `soft` rounds its top edge.

    `bow` and `stern` are the shares of the length that curve in. `point` is 1 for a sharp bow, 0.5
    for a round one and less for a blunt one. `transom` is the stern's share of the beam.
    """
    aft, fore = np.array([1, 0.85, 0.5, 0]), np.array([0, 0.35, 0.62, 0.82, 0.95, 1])
    x = np.concatenate([stern * (1 - aft) - 0.5, 0.5 - bow * (1 - fore)])
    beams = np.concatenate([1 - (1 - transom) * aft**2.5, (1 - fore**2) ** point])
    side = np.column_stack([x, beams / 2])
    outline = np.concatenate([side, side[-2::-1] * [1, -1]])
    return _tower(outline, _SHOULDERED if soft else _UPRIGHT)


BOX = _tower(SQUARE, _UPRIGHT)
DRUM = _tower(_circle(14), _UPRIGHT)
LUMP = _tower(_circle(7) * np.c_[[1, 0.8, 1, 0.9, 0.75, 1, 0.85]], ((1, 0.3, 1), (0.5, 1, 1)))
CABIN = hull(0.3, 0.35, 0.1, 0.9)
