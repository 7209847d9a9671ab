"""Small drawn street scenes for the demo, in two looks with a real shift between them."""

from dataclasses import dataclass

import cv2
import numpy as np

from skyshift.boxes import Floats, envelope, intersection
from skyshift.data.dataset import Dataset, Sample
from skyshift.data.imagery.memory import ArrayImage

Colour = tuple[int, int, int]
CLASSES = ("car", "truck")
_PAINTS = np.array([(235, 235, 235), (40, 42, 48), (190, 40, 35), (40, 80, 170), (165, 170, 175)])
_OVERSAMPLE = 2


@dataclass(frozen=True)
class Look:
    ground: Colour
    road: Colour
    plants: Colour
    car_length: float
    haze: float
    sheds: int
    """Small roofs, easily taken for vehicles."""


MEADOW = Look((88, 122, 66), (96, 98, 104), (42, 78, 40), car_length=38, haze=0.0, sheds=0)
DESERT = Look((200, 172, 128), (158, 140, 116), (92, 88, 58), car_length=13, haze=0.4, sheds=10)


def draw_scenes(look: Look, count: int, seed: int, side: int = 256) -> Dataset:
    samples = [
        _scene(look, f"{i:04d}.png", np.random.default_rng([seed, i]), side) for i in range(count)
    ]
    return Dataset(samples, CLASSES)


def _scene(look: Look, name: str, rng: np.random.Generator, side: int) -> Sample:
    fine = side * _OVERSAMPLE
    patches = sum(cv2.resize(rng.normal(0, 7, (n, n)), (fine, fine)) for n in (5, 20, 90))
    canvas = np.clip(np.asarray(patches)[..., None] + look.ground, 0, 255).astype(np.uint8)
    length = look.car_length
    for _ in range(round(900 / length)):
        spot, radius = rng.integers(0, fine, 2), rng.uniform(0.2, 0.7) * length
        for shift, shade in ((0.3, 0.6), (0, rng.uniform(0.9, 1.2))):
            place = (spot + shift * radius).astype(int).tolist()
            cv2.circle(canvas, place, int(radius), [c * shade for c in look.plants], -1)
    for _ in range(look.sheds):
        centre, angle = rng.uniform(0, side, 2), rng.uniform(0, np.pi)
        size, paint = rng.uniform(0.6, 1.3, 2) * (length, length * 0.6), rng.choice(_PAINTS)
        _slab(canvas, centre + length / 14, angle, size, np.multiply(look.ground, 0.5))
        _slab(canvas, centre, angle, size, paint)

    roads = [(rng.uniform(0.2, 0.8, 2) * side, rng.uniform(0, np.pi)) for _ in range(2)]
    for centre, angle in roads:
        _slab(canvas, centre, angle, (3 * side, 1.7 * length), look.road)
        for along in np.arange(-side, side, length):
            _slab(
                canvas,
                centre + along * _axes(angle)[0],
                angle,
                (length / 3, length / 30),
                (225, 225, 215),
            )
    outlines, classes = np.zeros((0, 4, 2)), []
    for centre, angle in roads * round(170 / length):
        is_truck = rng.random() < 0.25
        size = np.multiply((1.8, 0.55) if is_truck else (1, 0.44), length * rng.uniform(0.9, 1.1))
        place = centre + (
            rng.uniform(-0.6, 0.6) * side,
            rng.choice([-0.42, 0.42]) * length,
        ) @ _axes(angle)
        outline = _rectangle(place, angle, size)[None]
        clear = not intersection(envelope(outline), envelope(outlines)).any()
        if clear and outline.min() >= 0 and outline.max() <= side:
            _vehicle(
                canvas, place, angle + np.pi * rng.integers(2), size, is_truck, rng.choice(_PAINTS)
            )
            outlines = np.concatenate([outlines, outline])
            classes.append(is_truck)

    pixels = cv2.resize(canvas, (side, side), interpolation=cv2.INTER_AREA).astype(float)
    pixels += look.haze * ((215, 205, 190) - pixels) + rng.normal(0, 3, (side, side, 1))
    image = ArrayImage(pixels.clip(0, 255).astype(np.uint8))
    return Sample(
        name, image, labelled=True, boxes=envelope(outlines), classes=np.array(classes, np.int64)
    )


def _vehicle(
    canvas: np.ndarray, centre: Floats, angle: float, size: Floats, is_truck: bool, paint: Floats
) -> None:
    forward, glass = _axes(angle)[0] * size[0], (25, 32, 42)
    _slab(canvas, centre + size[1] / 7, angle, size, (45, 45, 48))
    _slab(canvas, centre, angle, size, paint)
    if is_truck:
        _slab(canvas, centre - 0.12 * forward, angle, size * (0.76, 1), (215, 212, 200))
        _slab(canvas, centre + 0.43 * forward, angle, size * (0.06, 0.85), glass)
    else:
        _slab(canvas, centre - 0.05 * forward, angle, size * (0.62, 0.82), glass)
        _slab(canvas, centre - 0.08 * forward, angle, size * (0.34, 0.76), paint)


def _axes(angle: float) -> Floats:
    return np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])


def _rectangle(centre: Floats, angle: float, size: Floats | tuple[float, float]) -> Floats:
    return centre + (np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) * size / 2) @ _axes(angle)


def _slab(
    canvas: np.ndarray,
    centre: Floats,
    angle: float,
    size: Floats | tuple[float, float],
    colour: Floats | Colour,
) -> None:
    corners = np.round(_rectangle(centre, angle, size) * _OVERSAMPLE - 0.5).astype(np.int32)
    cv2.fillConvexPoly(canvas, corners, [float(value) for value in colour])
