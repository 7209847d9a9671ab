"""Boxes and captions on a picture."""

from collections.abc import Sequence
from functools import lru_cache

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from skyshift.boxes import Detections
from skyshift.data.dataset import Pixels

# Bright, and rare on the ground.
PALETTE = (
    (255, 221, 0),
    (0, 229, 255),
    (255, 92, 205),
    (118, 255, 3),
    (255, 138, 30),
    (179, 157, 255),
    (255, 82, 82),
    (255, 255, 255),
)
# In a car park, captions would hide the cars.
MOST_CAPTIONS = 40


def class_colour(index: int) -> tuple[int, int, int]:
    return PALETTE[index % len(PALETTE)]


def draw(
    pixels: Pixels,
    detections: Detections,
    class_names: Sequence[str],
    captions: Sequence[str] | None = None,
) -> Pixels:
    """A copy of `pixels` with each box in its class's colour.

    Boxes carry their `captions`. By default they carry class and score, unless there are so many
    that a count of each class in the corner reads better.
    """
    canvas = np.array(pixels, order="C")
    thickness = max(1, round(max(canvas.shape[:2]) / 900))
    text_px = 9 + 2 * thickness
    boxes = np.rint(detections.boxes).astype(int).tolist()
    classes = detections.classes.tolist()
    for (x1, y1, x2, y2), index in zip(boxes, classes, strict=True):
        cv2.rectangle(canvas, (x1, y1), (x2 - 1, y2 - 1), class_colour(index), thickness)

    if captions is None and len(detections) > MOST_CAPTIONS:
        for line, (index, count) in enumerate(zip(*np.unique_counts(classes), strict=True)):
            tag = _tag(f"{class_names[index]}: {count}", class_colour(index), text_px + 4)
            _paste(canvas, tag, 0, line * len(tag))
        return canvas
    if captions is None:
        scored = zip(classes, detections.scores, strict=True)
        captions = [f"{class_names[index]} {score:.2f}" for index, score in scored]
    for (x1, y1, _, _), index, caption in zip(boxes, classes, captions, strict=True):
        if caption:
            tag = _tag(caption, class_colour(index), text_px)
            _paste(canvas, tag, x1, y1 - len(tag))
    return canvas


@lru_cache(maxsize=4096)
def _tag(text: str, colour: tuple[int, int, int], text_px: int) -> Pixels:
    font, line = ImageFont.load_default(text_px), " ".join(text.split())
    tag = Image.new("RGB", (int(font.getlength(line)) + 4, text_px + 2), colour)
    ImageDraw.Draw(tag).text((2, -1), line, fill=(0, 0, 0), font=font)
    return np.asarray(tag)


def _paste(canvas: Pixels, tag: Pixels, x: int, y: int) -> None:
    tag = tag[: canvas.shape[0], : canvas.shape[1]]
    height, width = tag.shape[:2]
    x, y = max(0, min(x, canvas.shape[1] - width)), max(0, min(y, canvas.shape[0] - height))
    canvas[y : y + height, x : x + width] = tag
