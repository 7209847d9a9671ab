"""The one detector interface, so that every adaptation method works with every detector."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Generic, TypeVar

from torch import Tensor, nn

Raw = TypeVar("Raw")
"""A head's output before decoding. Only the detector that made it looks inside."""


@dataclass(frozen=True)
class Targets:
    """The labels of a batch, flat: `image` and `ignore_image` say whose each row is."""

    boxes: Tensor
    classes: Tensor
    weights: Tensor
    image: Tensor
    ignore: Tensor
    ignore_classes: Tensor
    ignore_image: Tensor


class Detector(nn.Module, ABC, Generic[Raw]):
    channels: int
    """Of every pyramid level."""
    size_multiple: int
    """Image sides must be multiples of this."""

    def __init__(self) -> None:
        super().__init__()
        self.conditioner: nn.Module | None = None

    @abstractmethod
    def stem(self) -> list[nn.Module]:
        """The first layers: the dearest to train, and the least in need of it once pretrained."""

    @abstractmethod
    def levels(self, images: Tensor) -> list[Tensor]:
        """The pyramid, finest level first, of RGB images (B, 3, H, W) in 0..1."""

    def features(self, images: Tensor, altitude: Tensor | None = None) -> list[Tensor]:
        """The pyramid as the head reads it. A conditioned detector needs metres (B,)."""
        levels = self.levels(images)
        return levels if self.conditioner is None else self.conditioner(levels, altitude)

    @abstractmethod
    def head(self, features: list[Tensor]) -> Raw: ...

    @abstractmethod
    def loss(self, raw: Raw, targets: Targets) -> dict[str, Tensor]:
        """Named, weighted loss terms; finite for a batch with no boxes."""

    @abstractmethod
    def distillation_loss(self, raw: Raw, teacher: Raw) -> dict[str, Tensor]:
        """Loss terms that pull `raw` towards a teacher's output for the same geometry."""

    @abstractmethod
    def decode(self, raw: Raw) -> tuple[Tensor, Tensor]:
        """Candidate boxes (B, N, 4) and their class scores (B, N, C), in float32."""

    def forward(self, images: Tensor, altitude: Tensor | None = None) -> tuple[Tensor, Tensor]:
        return self.decode(self.head(self.features(images, altitude)))
