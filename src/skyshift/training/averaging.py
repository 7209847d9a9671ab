"""The moving average of a detector's weights: the model that is kept, and the teacher."""

import torch
from torch import nn


class WeightAverage:
    def __init__(self, average: nn.Module, student: nn.Module) -> None:
        pairs = list(zip(average.state_dict().values(), student.state_dict().values(), strict=True))
        self._counters = [pair for pair in pairs if not pair[0].is_floating_point()]
        self._mine = [mine for mine, _ in pairs if mine.is_floating_point()]
        self._theirs = [theirs for _, theirs in pairs if theirs.is_floating_point()]

    def update(self, decay: float) -> None:
        """Move towards the student, batch-norm statistics included; decay 0 copies it."""
        torch._foreach_lerp_(self._mine, self._theirs, 1 - decay)
        for mine, theirs in self._counters:
            mine.copy_(theirs)
