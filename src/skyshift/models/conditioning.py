"""Telling a detector how high it flies, at every level of its pyramid.

Every variant starts as the identity, so it can be fitted to a detector that is already trained.
"""

import torch
from torch import Tensor, nn

from skyshift.models.spec import Conditioning

WIDTH = 64
LOW_M, HIGH_M = 20.0, 120.0
"""Continuous altitudes become 0 and 1 here, on a log scale, as the bands' ends do."""


class Conditioner(nn.Module):
    def __init__(self, spec: Conditioning, channels: int) -> None:
        super().__init__()
        self.spec = spec
        places = torch.tensor([0, 0.5, 1]) ** (0.5 if spec.spacing == "sqrt" else 1)
        if spec.spacing == "learned":
            self.places = nn.Parameter(places)
        else:
            self.register_buffer("places", places)
        last: nn.Conv2d | nn.Linear
        if spec.kind == "concat":
            last = self.mix = nn.Conv2d(channels + 1, channels, 1)
        else:
            last = nn.Linear(WIDTH, 2 * channels if spec.kind == "film" else channels)
            self.perceptron = nn.Sequential(nn.Linear(1, WIDTH), nn.ReLU(), last)
        for weight in last.parameters():
            nn.init.zeros_(weight)

    def encode(self, altitude: Tensor) -> Tensor:
        """Metres (B,) as the scalar that the network reads."""
        if self.spec.spacing == "metres":
            return (altitude.clamp(min=1) / LOW_M).log() / torch.tensor(HIGH_M / LOW_M).log()
        low, high = self.spec.bands
        return self.places[(altitude >= low).long() + (altitude > high).long()]

    def forward(self, levels: list[Tensor], altitude: Tensor) -> list[Tensor]:
        code = self.encode(altitude)[:, None, None, None].to(levels[0].dtype)
        if self.spec.kind == "concat":
            planes = (code + torch.zeros_like(level[:, :1]) for level in levels)
            pairs = zip(levels, planes, strict=True)
            return [level + self.mix(torch.cat([level, plane], 1)) for level, plane in pairs]
        terms = self.perceptron(code.flatten(1))[:, :, None, None]
        if self.spec.kind == "embedding":
            return [level + terms for level in levels]
        gain, shift = terms.chunk(2, 1)
        return [torch.addcmul(shift, level, 1 + gain) for level in levels]
