"""What an adaptation idea may do to the one loop."""

from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from skyshift.models.interface import Detector
from skyshift.training.batch import Batch
from skyshift.training.crops import Crop
from skyshift.training.sampling import CropSampler, Spot


@dataclass
class Step:
    """One training step. Its generator is seeded by the run's seed, the step and the process."""

    index: int
    rng: np.random.Generator
    device: torch.device
    teacher: Detector
    """The moving average of the student, in evaluation mode."""
    workers: Executor | None = None
    progress: float = 1.0
    """The share of its phase that this step completes."""
    batches: dict[str, Batch] = field(default_factory=dict)
    outputs: dict[str, Any] = field(default_factory=dict)
    """The student's raw output for each labelled batch, once it has run."""
    log: dict[str, float] = field(default_factory=dict)

    def draw(self, sampler: CropSampler, count: int, spots: Sequence[Spot] = ()) -> list[Crop]:
        return sampler.draw(count, self.index, self.rng, self.workers, spots)


class Component(nn.Module):
    """Hooks run in the order of the components. Parameters are trained with the student, and
    `state_dict` is checkpointed, so state that outlives a step belongs there."""

    def prepare(self, step: Step) -> None:
        """Add batches, or change the ones that earlier components added."""

    def loss(
        self, step: Step, student: Detector, features: dict[str, list[Tensor]]
    ) -> dict[str, Tensor]:
        """Further loss terms, given the student's pyramid for each batch."""
        return {}

    def after_step(self, step: Step) -> None:
        """Runs once the student and the teacher have moved."""
