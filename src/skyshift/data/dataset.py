"""The one data set type: every reader and generator makes it, every writer and trainer takes it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from skyshift.boxes import Floats, Ints, no_boxes, no_classes

Pixels = NDArray[np.uint8]
"""An upright RGB image, (height, width, 3)."""

Window = tuple[int, int, int, int]
"""`x1, y1, x2, y2` in whole pixels, inside the image."""

ANY_CLASS = -1


class ImageSource(Protocol):
    """Pixels that are read when asked for. Picklable, and holds no decoded pixels itself."""

    @property
    def path(self) -> Path | None:
        """The file behind it, if there is one."""

    @property
    def size(self) -> tuple[int, int]:
        """Upright width and height."""

    @property
    def windowed(self) -> bool:
        """Whether a window costs only its own area to read, as in a large raster."""

    def read(self, window: Window | None = None) -> Pixels:
        """The whole image or a window, with black where there is no data."""


@dataclass(frozen=True, slots=True)
class Sample:
    """One image and what is known about it.

    An unlabelled sample says nothing of its objects; a labelled one with no boxes is background.
    """

    name: str
    """Unique in its data set: the path below the data set's folder, with forward slashes."""
    image: ImageSource
    labelled: bool = False
    boxes: Floats = field(default_factory=no_boxes)
    classes: Ints = field(default_factory=no_classes)
    """For each box, an index into `Dataset.classes`."""
    ignore: Floats = field(default_factory=no_boxes)
    """Regions that are neither object nor background."""
    ignore_classes: Ints = field(default_factory=no_classes)
    """For each region, the class that it excuses, or `ANY_CLASS`."""
    corners: Floats | None = None
    """Oriented corners of the boxes, (N, 4, 2)."""
    areas: Floats | None = None
    """The objects' own areas where the labels state them; they decide COCO's size bands."""
    id: int | str | None = None
    """The user's own image id, given back in written files."""
    altitude_m: float | None = None
    gsd_m: float | None = None
    """Ground metres a pixel."""
    occupied: Floats = field(default_factory=no_boxes)
    """Presence flags: windows (N, 4) that each hold the centre of at least one object."""
    vacant: Floats = field(default_factory=no_boxes)
    """Windows that hold no object's centre, though an object's rim may reach into them."""
    sequence: str | None = None
    """Samples of one flight or scene, which a split must keep together."""
    split: str | None = None
    """`train`, `val` or `test`, where the data set says so."""


@dataclass(frozen=True)
class Dataset:
    samples: Sequence[Sample]
    classes: tuple[str, ...] = ()
    category_ids: tuple[int, ...] | None = None
    """The user's own id for each class, given back in written files."""
    format: str = "memory"
    path: Path | None = None
    photographs: bool = True
    """False where colour carries meaning, which turns colour augmentation off."""
    point_size: float | None = None
    """Where the labels are points: the side in pixels of the square that stands for each."""
    notes: tuple[str, ...] = ()
    """What the reader mended or found odd, in sentences for the user."""
    model_labelled: bool = False
    """Whether a model made the labels, and no person has corrected them."""

    def __len__(self) -> int:
        return len(self.samples)
