"""Methods as configurations of the one loop."""

from typing import Literal

from pydantic import BaseModel, Field

Style = Literal["fda", "hm", "pda"]


class Recipe(BaseModel, frozen=True, extra="forbid"):
    styles: tuple[Style, ...] = ()
    """Ways to give source crops the target's look."""
    teacher: Literal["none", "hard", "soft", "rounds"] = "none"
    """`hard` and `soft` read each crop as it comes; `rounds` labels the whole target at once."""
    target_weight: float = Field(default=1.0, ge=0)
    strictness: float = Field(default=0.4, ge=0, lt=1)
    """A pseudo-label must score this share of the way from the model's own threshold to one."""
    threshold: float | None = Field(default=None, gt=0, lt=1)
    """A fixed score for pseudo-labels, in the place of `strictness`."""
    memory: float = Field(default=0.25, gt=0, le=1)
    """The share of a phase that the teacher averages over."""
    decay: float | None = Field(default=None, ge=0, lt=1)
    """A fixed decay for the teacher, in the place of `memory`."""
    adversarial: float = Field(default=0.0, ge=0)
    """Weight of the reversed gradient."""
    masking: float = Field(default=0.0, ge=0, lt=1)
    """Share of each target crop hidden from the student."""
    frozen_norm: bool = False
    rounds: int = Field(default=1, ge=1)
    match_scale: bool = False
    paste: bool = False
    vet: bool = False
    """Let DINOv2 reorder the detections before they become pseudo-labels."""
    guard: bool = False
    """Keep the best candidate by unlabelled evidence, where a published method keeps its last."""

    @property
    def uses_target(self) -> bool:
        return bool(self.styles or self.adversarial) or self.teacher != "none"

    def pseudo_label_threshold(self, own: float) -> float:
        return self.threshold or own + self.strictness * (1 - own)


_ALL_STYLES: tuple[Style, ...] = ("fda", "hm", "pda")

METHODS = {
    "auto": Recipe(teacher="rounds", rounds=3, match_scale=True, paste=True, vet=True, guard=True),
    "source": Recipe(),
    "fda": Recipe(styles=("fda",)),
    "hm": Recipe(styles=("hm",)),
    "pda": Recipe(styles=("pda",)),
    "fda+hm+pda": Recipe(styles=_ALL_STYLES),
    "mean-teacher": Recipe(styles=_ALL_STYLES, teacher="hard", memory=0.1),
    "adversarial": Recipe(adversarial=0.1),
    "adaptive-teacher": Recipe(teacher="hard", adversarial=0.1),
    "aldi": Recipe(teacher="soft", masking=0.3, frozen_norm=True),
}
