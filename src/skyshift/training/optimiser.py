"""Muon for the convolutions, AdamW for the rest, and their shared schedule.

Muon gives every direction of a weight matrix a step of about the same size, which matters in runs
of a few thousand steps. torch's own version takes only two-dimensional weights. SGD is there for
the papers' own settings.
"""

import math
from collections.abc import Iterable

import torch
from torch import Tensor, nn

WEIGHT_DECAY, SGD_WEIGHT_DECAY = 0.02, 1e-4
WARM_UP_STEPS = 30
FINAL_RATE = 0.03


class Muon(torch.optim.Optimizer):
    def __init__(self, groups: Iterable, lr: float, dtype: torch.dtype) -> None:
        super().__init__(groups, {"lr": lr})
        self.dtype = dtype

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for weight in group["params"]:
                if weight.grad is None:
                    continue
                if not self.state[weight]:
                    self.state[weight]["momentum"] = torch.zeros_like(weight)
                momentum = self.state[weight]["momentum"].lerp_(weight.grad, 0.1)
                direction = weight.grad.lerp(momentum, 0.9).to(self.dtype).movedim(1, -1)
                matrix = _orthogonalise(direction.flatten(1))
                # This size makes a step as large as AdamW's, so that one rate serves both.
                size = group["lr"] * 0.2 * max(matrix.shape) ** 0.5
                weight.mul_(1 - group["lr"] * WEIGHT_DECAY)
                weight.sub_(matrix.reshape(direction.shape).movedim(-1, 1), alpha=size)


def _orthogonalise(matrix: Tensor) -> Tensor:
    """Push all singular values towards one, by Newton–Schulz iteration."""
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonalise(matrix.T).T
    matrix = matrix / (matrix.norm() + 1e-12)
    for _ in range(4):
        gram = matrix @ matrix.T
        matrix = torch.addmm(
            matrix, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), matrix, beta=3.4445
        )
    return matrix


def make_optimisers(
    module: nn.Module, rate: float, backbone_rate: float, dtype: torch.dtype, sgd: bool = False
) -> list[torch.optim.Optimizer]:
    matrices: dict[float, list] = {}
    others: dict[float, list] = {}
    for name, weight in module.named_parameters():
        if weight.requires_grad:
            is_matrix = not sgd and weight.ndim in (2, 4) and min(weight.shape[:2]) >= 16
            own_rate = backbone_rate if ".backbone." in name else rate
            (matrices if is_matrix else others).setdefault(own_rate, []).append(weight)

    def groups(by_rate: dict[float, list]) -> list[dict]:
        return [{"params": weights, "peak": peak} for peak, weights in by_rate.items()]

    if sgd:
        return [torch.optim.SGD(groups(others), rate, 0.9, weight_decay=SGD_WEIGHT_DECAY)]
    adam = torch.optim.AdamW(groups(others), rate, (0.9, 0.99), weight_decay=0, fused=True)
    return [adam, Muon(groups(matrices), rate, dtype)] if matrices else [adam]


def schedule(optimisers: list[torch.optim.Optimizer], step: int, steps: int) -> None:
    """Warm up, hold, then fall in a line over the last two thirds; SGD falls by a cosine."""
    fall = FINAL_RATE + 1.5 * (1 - step / steps)
    if isinstance(optimisers[0], torch.optim.SGD):
        fall = (1 + math.cos(math.pi * step / steps)) / 2
    share = min((step + 1) / WARM_UP_STEPS, 1, fall)
    for optimiser in optimisers:
        for group in optimiser.param_groups:
            group["lr"] = group["peak"] * share
