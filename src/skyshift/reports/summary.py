"""What a run did and found, as `summary.json` holds it and `train` and `adapt` return it."""

from pydantic import BaseModel


class Candidate(BaseModel):
    name: str
    step: int
    threshold: float
    source_ap50: float | None
    """On held-out labelled images, at their own scale and at the target's."""
    agreement: float | None
    objects: int | None
    fault: str | None = None
    pseudo_labels: int | None = None
    """How many it was taught, where the whole target was labelled at once."""
    ignored: int | None = None


class RunSummary(BaseModel):
    method: str
    adapted: bool
    """Whether the kept model learned from unlabelled target imagery."""
    kept: str
    verdict: str
    scale: float = 1.0
    scale_evidence: str | None = None
    images: dict[str, int]
    candidates: list[Candidate]
    warnings: list[str] = []
    test: dict | None = None
    """Scores of the kept model on `--test`, as `evaluate --json` prints them."""
    unadapted_test: dict | None = None
