"""Feature alignment: a discriminator tells the domains apart, and the detector foils it."""

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from skyshift.models.interface import Detector
from skyshift.training.component import Component, Step


def reverse_gradient(features: Tensor, strength: float) -> Tensor:
    """The same values, whose gradient is multiplied by `-strength`."""
    return features.detach() - strength * (features - features.detach())


class Adversarial(Component):
    """One discriminator, shared by every cell of every pyramid level."""

    def __init__(self, channels: int, weight: float, layers: int) -> None:
        super().__init__()
        self.weight = weight
        self.discriminator = nn.Sequential()
        for _ in range(layers):
            self.discriminator.extend([nn.Conv2d(channels, channels, 3, 1, 1), nn.LeakyReLU(0.2)])
        self.discriminator.append(nn.Conv2d(channels, 1, 1))

    def loss(
        self, step: Step, student: Detector, features: dict[str, list[Tensor]]
    ) -> dict[str, Tensor]:
        losses = []
        for is_target, domain in enumerate(("source", "target")):
            for level in features[domain]:
                logits = self.discriminator(reverse_gradient(level, self.weight)).float()
                losses.append(
                    binary_cross_entropy_with_logits(logits, torch.full_like(logits, is_target))
                )
        return {"domain": torch.stack(losses).mean()}
