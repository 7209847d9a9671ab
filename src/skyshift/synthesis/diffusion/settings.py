"""AGenDA's settings. The defaults are the paper's; `COMPACT` and `LORA` change some of them."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, NonNegativeFloat, PositiveFloat, PositiveInt

MapName = Literal["category", "object", "background"]
MAPS: tuple[MapName, MapName, MapName] = ("category", "object", "background")
Score = Annotated[float, Field(gt=0, lt=1)]
Words = Annotated[str, Field(pattern=r"\w")]


class Names(BaseModel, frozen=True, extra="forbid"):
    """What the prompts call things."""

    category: Words | None = None
    """By default, the source's class names."""
    source: Words = "region A"
    target: Words = "region B"


class ChipSettings(BaseModel, frozen=True, extra="forbid"):
    side: int = Field(default=112, ge=32, le=1024)
    gsd_m: PositiveFloat = 0.125
    """Imagery of known resolution is resampled to this."""
    most: PositiveInt = 20_000
    """For each domain, so many with objects and so many without."""


class GeneratorSettings(BaseModel, frozen=True, extra="forbid"):
    base: str = "CompVis/stable-diffusion-v1-4"
    resolution: int = Field(default=512, ge=32, le=1024, multiple_of=16)
    """Chips are resized to this for the generator."""
    lora: int = Field(default=0, ge=0)
    """The rank; 0 tunes the whole U-Net."""


class Memory(BaseModel, frozen=True, extra="forbid"):
    """These trade memory for time, so changing them redoes no stage."""

    at_once: PositiveInt = 4
    """Images in one pass. A larger batch adds up the gradients of several passes."""
    checkpointing: bool = True


class Schedule(BaseModel, frozen=True, extra="forbid"):
    steps: int = Field(ge=0)
    batch: PositiveInt
    rate: PositiveFloat


class Losses(BaseModel, frozen=True, extra="forbid"):
    snr_gamma: PositiveFloat = 5.0
    grounding: NonNegativeFloat = 0.0
    """Weight of teaching the category word's map the source's boxes."""
    attention: NonNegativeFloat = 1.0
    """Weight of the two total-variation losses."""
    attention_sum: bool = False
    """Sum those over a map, as the paper's equations do; its code takes the mean."""


class ImageSettings(BaseModel, frozen=True, extra="forbid"):
    count: int = Field(default=10_000, ge=1, le=1_000_000)
    """Of each of the three kinds."""
    steps: int = Field(default=20, ge=2, le=500)
    guidance: float = Field(default=7.5, ge=1)
    contrast: bool = False
    """Guide away from the same place without objects, not from the empty prompt."""


class LabelSettings(BaseModel, frozen=True, extra="forbid"):
    maps: tuple[MapName, MapName, MapName] = MAPS
    source_threshold: Score | None = None
    """For labels on synthetic source images. By default, the source detector's own."""
    low: Score | None = None
    high: Score | None = None
    """By default both follow from the map detector's best F1."""
    fixed: Score | None = None
    """One threshold, in the place of the classifier."""
    trust_top: bool = True
    """Keep each image's best detection, whatever its score."""


class ClassifierSettings(BaseModel, frozen=True, extra="forbid"):
    backbone: str = "resnet18.tv_in1k"
    pretrained: bool = True
    epochs: PositiveInt = 80
    batch: int = Field(default=256, ge=2)
    rate: PositiveFloat = 1e-4


class AgendaSettings(BaseModel, frozen=True, extra="forbid"):
    seed: int = Field(default=0, ge=0, lt=2**32)
    final: Literal["synthetic", "both"] = "synthetic"
    names: Names = Names()
    chips: ChipSettings = ChipSettings()
    generator: GeneratorSettings = GeneratorSettings()
    memory: Memory = Memory()
    unet: Schedule = Schedule(steps=15_000, batch=64, rate=1e-6)
    tokens: Schedule = Schedule(steps=9_000, batch=8, rate=5e-7)
    refit: Schedule = Schedule(steps=4_500, batch=8, rate=5e-7)
    losses: Losses = Losses()
    images: ImageSettings = ImageSettings()
    labels: LabelSettings = LabelSettings()
    classifier: ClassifierSettings = ClassifierSettings()
    training: dict[str, Any] = {}
    """The settings of `skyshift train`, for all three detectors."""


LORA: dict[str, Any] = {
    "unet": {"batch": 8, "rate": 1e-4},
    "tokens": {"rate": 5e-5},
    "refit": {"rate": 5e-5},
}
COMPACT: dict[str, Any] = {
    "chips": {"most": 8000},
    "generator": {"resolution": 112},
    "memory": {"at_once": 16, "checkpointing": False},
    "unet": {"steps": 4000, "batch": 16, "rate": 4e-3},
    "tokens": {"steps": 1200, "batch": 16, "rate": 2e-3},
    "refit": {"steps": 400, "batch": 16, "rate": 1e-3},
    "losses": {"snr_gamma": 0.5, "grounding": 0.1},
    "images": {"count": 1000, "guidance": 3.0, "contrast": True},
    # A small generator sometimes draws no object where it was asked for one.
    "labels": {"trust_top": False},
    "classifier": {"epochs": 8, "batch": 64},
}
