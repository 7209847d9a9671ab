"""A detector's shape: all that is needed, with the classes, to build it again."""

from typing import Literal

from pydantic import BaseModel, NonNegativeInt, PositiveFloat, PositiveInt, field_validator

from skyshift.data.altitude_bands import BANDS_M


class Conditioning(BaseModel, frozen=True, extra="forbid"):
    """How a detector is told its altitude."""

    kind: Literal["film", "concat", "embedding"] = "film"
    spacing: Literal["metres", "linear", "sqrt", "learned"] = "metres"
    """Continuous, or where the three bands lie between 0 and 1."""
    bands: tuple[PositiveFloat, PositiveFloat] = BANDS_M
    """The metres at which the medium band starts and ends."""

    @field_validator("bands")
    @classmethod
    def _rising(cls, bands: tuple[float, float]) -> tuple[float, float]:
        if bands[0] >= bands[1]:
            raise ValueError("the first altitude must be the lower")
        return bands


class DetectorSpec(BaseModel, frozen=True, extra="forbid"):
    backbone: str = "resnet18.tv_in1k"
    """Any timm model name."""
    pretrained: bool = True
    blocks: NonNegativeInt = 1
    """Keep only so many blocks of each ResNet stage; 0 keeps all."""
    finest_stride: Literal[4, 8] = 4
    channels: PositiveInt = 48
    conditioning: Conditioning | None = None


class Framing(BaseModel, frozen=True):
    """What a model's labelled data said of its crops, kept for adapting without that data."""

    side: int = 128
    """Enough for the largest class's usual object."""
    oblique: bool = False


DEFAULT_DETECTOR = "yolo"
DETECTORS = {
    DEFAULT_DETECTOR: DetectorSpec(),
    "yolo-fast": DetectorSpec(
        backbone="mobilenetv4_conv_small.e2400_r224_in1k", blocks=0, finest_stride=8
    ),
}
