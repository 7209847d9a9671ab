"""Methods as configurations of the one loop."""

from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, Field, PositiveFloat, model_validator

from skyshift.data.altitude_bands import BANDS_M
from skyshift.models.spec import Conditioning

Style = Literal["fda", "hm", "pda"]


class Recipe(BaseModel, frozen=True, extra="forbid"):
    styles: tuple[Style, ...] = ()
    """Ways to give source crops the target's look."""
    scales: tuple[PositiveFloat, PositiveFloat] | None = None
    """Of source crops, in the place of the burn-in's."""
    teacher: Literal["none", "hard", "soft", "rounds"] = "none"
    """`hard` and `soft` read each crop as it comes; `rounds` labels the whole target at once."""
    target_weight: float = Field(default=1.0, ge=0)
    ramp: float = Field(default=0.0, ge=0, le=1)
    """The share of a phase over which the weight of a `hard` or `soft` teacher rises from zero."""
    strictness: float = Field(default=0.4, gt=-1, lt=1)
    """A pseudo-label's least score, from the model's own threshold towards 1, or towards 0."""
    threshold: float | None = Field(default=None, gt=0, lt=1)
    """A fixed score for pseudo-labels, in the place of `strictness`."""
    sift: bool = False
    """A `hard` teacher suppresses boxes across classes, and drops tiny ones."""
    memory: float = Field(default=0.25, gt=0, le=1)
    """The share of a phase that the teacher averages over."""
    decay: float | None = Field(default=None, ge=0, lt=1)
    """A fixed decay for the teacher, in the place of `memory`."""
    adversarial: float = Field(default=0.0, ge=0)
    """Weight of the reversed gradient."""
    discriminator_layers: int = Field(default=1, ge=1, le=8)
    masking: float = Field(default=0.0, ge=0, lt=1)
    """Share of each target crop hidden from the student."""
    erasing: bool = False
    frozen_norm: bool = False
    conditioning: Literal["none", "film", "concat", "embedding"] = "none"
    spacing: Literal["metres", "linear", "sqrt", "learned"] = "metres"
    bands: tuple[PositiveFloat, PositiveFloat] = BANDS_M
    rounds: int = Field(default=1, ge=1)
    zooms: tuple[Annotated[float, Field(ge=0.25, le=3)], ...] = ()
    """Each round's teacher also looks at the mirrored image at these sizes."""
    object_share: float = Field(default=0.4, ge=0, le=1)
    """Of a round's target crops, those placed around a pseudo-label."""
    match_scale: bool = False
    paste: bool = False
    guard: bool = False
    """Keep the best candidate by unlabelled evidence, where a published method keeps its last."""

    @model_validator(mode="before")
    @classmethod
    def _from_stored_runs(cls, given: Any) -> Any:
        # Run folders of release 0.1 record a setting for a part that is gone.
        return {k: v for k, v in given.items() if k != "vet"} if isinstance(given, dict) else given

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.scales and self.teacher == "rounds":
            raise ValueError("rounds choose their own scales; set those under [crops]")
        if self.bands[0] >= self.bands[1]:
            raise ValueError("of the bands, the first altitude must be the lower")
        return self

    @property
    def uses_target(self) -> bool:
        return bool(self.styles or self.adversarial) or self.teacher != "none"

    @property
    def conditioner(self) -> Conditioning | None:
        if self.conditioning == "none":
            return None
        return Conditioning(kind=self.conditioning, spacing=self.spacing, bands=self.bands)

    def pseudo_label_threshold(self, own: float) -> float:
        return self.threshold or own + self.strictness * (1 - own if self.strictness > 0 else own)


_ALL_STYLES: tuple[Style, ...] = ("fda", "hm", "pda")

METHODS = {
    "auto": Recipe(teacher="rounds", rounds=3, match_scale=True, paste=True, guard=True),
    "source": Recipe(),
    "multi-scale": Recipe(scales=(0.3, 1.6)),
    "fda": Recipe(styles=("fda",)),
    "hm": Recipe(styles=("hm",)),
    "pda": Recipe(styles=("pda",)),
    "fda+hm+pda": Recipe(styles=_ALL_STYLES),
    "mean-teacher": Recipe(styles=_ALL_STYLES, teacher="hard", strictness=0, memory=0.1),
    "adversarial": Recipe(adversarial=0.1),
    "adaptive-teacher": Recipe(teacher="hard", strictness=0, adversarial=0.1),
    "aldi": Recipe(teacher="soft", masking=0.3, frozen_norm=True),
    "cada": Recipe(
        conditioning="film",
        adversarial=0.1,
        discriminator_layers=2,
        teacher="hard",
        strictness=0,
        sift=True,
        erasing=True,
        ramp=0.1,
    ),
}

AUTO_FOR_MIXED_SIZES = {
    "zooms": (0.6, 1.4),
    "strictness": -0.25,
    "object_share": 0.7,
    "rounds": 1,
    "paste": False,
}
"""No one scale suits such objects. A mean of several looks scores lower than one, and is surer."""
