"""All that inference knows of a model, whichever runtime holds it."""

from typing import Protocol

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from skyshift.boxes import Detections, Floats, Ints, area, clip


class ModelCard(BaseModel, frozen=True):
    """What is stored beside a model's weights to use it rightly."""

    classes: tuple[str, ...]
    category_ids: tuple[int, ...] | None = None
    """The training data's own id for each class."""
    threshold: float = 0.5
    """The default lowest score to report."""
    gsd_m: float | None = None
    """The ground resolution that it was trained at."""
    needs_altitude: bool = False

    @property
    def ids(self) -> tuple[int, ...]:
        """For COCO results: the training data's ids, or else numbers from 1."""
        return self.category_ids or tuple(range(1, len(self.classes) + 1))


class Predictor(Protocol):
    card: ModelCard

    def predict(
        self, images: NDArray[np.uint8], min_score: float, altitude_m: float | None = None
    ) -> list[Detections]:
        """Detect in RGB images (B, H, W, 3) of any size, at their own resolution.

        Boxes are clipped to the image. Overlaps are not yet suppressed, and there is no cap.
        `altitude_m` is given if, and only if, the card needs it.
        """


def inside(boxes: Floats, scores: Floats, classes: Ints, width: int, height: int) -> Detections:
    """The boxes clipped to an image, without those that lay in its padding."""
    clipped = clip(boxes, width, height)
    return Detections(clipped, scores, classes)[area(clipped) > 0]
