"""A backbone under torchvision's feature pyramid, with five levels."""

from torch import Tensor, nn
from torchvision.ops import FeaturePyramidNetwork

from skyshift.models.backbone import DEEPEST_STRIDE, Backbone
from skyshift.models.neck import at_stride, conv_block
from skyshift.models.spec import DetectorSpec

LEVELS = 5
SIZE_MULTIPLE = 32
"""Coarser levels are only ever made from finer ones, so their sides may be rounded up."""


def strides_of(spec: DetectorSpec) -> list[int]:
    return [spec.finest_stride << level for level in range(LEVELS)]


class Fpn(nn.Module):
    def __init__(self, spec: DetectorSpec, download: bool) -> None:
        super().__init__()
        # A backbone that is trimmed for speed also goes without its last and heaviest stage.
        self.backbone = Backbone(spec, download, DEEPEST_STRIDE if spec.blocks else 32)
        widths = self.backbone.channels
        self.merge = FeaturePyramidNetwork(widths, spec.channels, norm_layer=nn.BatchNorm2d)
        # Not a strided convolution: on a map of one cell, oneDNN's bfloat16 gradient is garbage.
        self.coarser = nn.ModuleList(
            nn.Sequential(nn.MaxPool2d(3, 2, 1), conv_block(spec.channels, spec.channels, 3))
            for _ in range(LEVELS - len(widths))
        )

    def forward(self, images: Tensor) -> list[Tensor]:
        maps = {
            str(stride): at_stride(feature, stride, *images.shape[-2:])
            for feature, stride in zip(self.backbone(images), self.backbone.strides, strict=True)
        }
        levels = list(self.merge(maps).values())
        for halve in self.coarser:
            levels.append(halve(levels[-1]))
        return levels
