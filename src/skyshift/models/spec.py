"""A detector's shape: all that is needed, with the classes, to build it again."""

from collections.abc import Callable
from typing import Any, Literal, Self

from pydantic import (
    BaseModel,
    Field,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    field_validator,
    model_serializer,
    model_validator,
)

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


_TWO_STAGE = {"anchor_scale", "anchor_ratios", "proposals", "roi_width"}
_OWN_SETTINGS = {
    "yolo": set(),
    "fcos": {"head_convs"},
    "faster-rcnn": _TWO_STAGE,
    "vitdet": _TWO_STAGE | {"window"},
}
_VIT_DEFAULTS = {"backbone": "vit_tiny_patch16_224.augreg_in21k_ft_in1k", "blocks": 4}


class DetectorSpec(BaseModel, frozen=True, extra="forbid"):
    kind: Literal["yolo", "fcos", "faster-rcnn", "vitdet"] = "yolo"
    backbone: str = "resnet18.tv_in1k"
    """Any timm model name."""
    pretrained: bool = True
    blocks: NonNegativeInt = 1
    """Keep only so many blocks of each ResNet stage, or of vitdet's ViT; 0 keeps all."""
    finest_stride: Literal[4, 8] = 4
    channels: PositiveInt = 48
    conditioning: Conditioning | None = None
    head_convs: PositiveInt = 1
    anchor_scale: PositiveFloat = 4.0
    """An anchor's side, in cells of its level."""
    anchor_ratios: tuple[PositiveFloat, ...] = Field(default=(0.5, 1.0, 2.0), min_length=1)
    proposals: int = Field(default=32, ge=16, le=256)
    """For each 128 × 128 px, so that crops and tiles are searched as closely."""
    roi_width: PositiveInt = 128
    window: PositiveInt = 4
    """The side of an attention window, in patches of 16 px."""

    @model_validator(mode="before")
    @classmethod
    def _with_a_transformer(cls, given: Any) -> Any:
        is_vit = isinstance(given, dict) and given.get("kind") == "vitdet"
        return _VIT_DEFAULTS | given if is_vit else given

    @model_validator(mode="after")
    def _nothing_foreign(self) -> Self:
        if foreign := self._foreign() & self.model_fields_set:
            raise ValueError(f"{self.kind} has no setting {min(foreign)}")
        return self

    @model_serializer(mode="wrap")
    def _own_settings(self, dump: Callable[[Self], dict[str, Any]]):  # type: ignore[no-untyped-def]
        # Records hold only what applies, and those of yolo stay as they have always been.
        omitted = self._foreign() | ({"kind"} if self.kind == "yolo" else set())
        return {name: value for name, value in dump(self).items() if name not in omitted}

    def _foreign(self) -> set[str]:
        return set().union(*_OWN_SETTINGS.values()) - _OWN_SETTINGS[self.kind]


class Framing(BaseModel, frozen=True):
    """What a model's labelled data said of its crops, kept for adapting without that data."""

    side: int = 128
    """Enough for the largest class's usual object."""
    oblique: bool = False


DETECTORS = {
    "yolo": DetectorSpec(),
    "yolo-fast": DetectorSpec(
        backbone="mobilenetv4_conv_small.e2400_r224_in1k", blocks=0, finest_stride=8
    ),
    "fcos": DetectorSpec(kind="fcos"),
    "faster-rcnn": DetectorSpec(kind="faster-rcnn"),
    "vitdet": DetectorSpec(kind="vitdet"),
}
