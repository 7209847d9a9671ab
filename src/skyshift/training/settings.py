"""Settings of the training loop."""

from pydantic import BaseModel, Field, PositiveFloat


class CropSettings(BaseModel, frozen=True, extra="forbid"):
    """The defaults suit a view from straight above."""

    side: int = Field(default=128, ge=64, multiple_of=32)
    batch: int = Field(default=12, ge=4)
    """Crops in a step, of all domains together, on each process."""
    scales: tuple[PositiveFloat, PositiveFloat] = (0.65, 1.35)
    smallest_length: PositiveFloat = 26
    """Large objects are shrunk past `scales`, down to this many pixels."""
    object_share: float = Field(default=0.45, ge=0, le=1)
    """Crops placed around an object; the others fall anywhere."""
    upright_share: float = Field(default=0.0, ge=0, le=1)
    """Crops that are not turned: in an oblique view, things stand upright."""
    free_turn_share: float = Field(default=0.3, ge=0, le=1)
    """Crops turned by any angle; the rest by quarter turns."""


OBLIQUE = {
    "scales": (0.45, 1.1),
    "smallest_length": 20.0,
    "upright_share": 0.8,
    "free_turn_share": 0.1,
}
"""In a slanting view things stand upright, and shrink with distance."""
