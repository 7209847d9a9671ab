"""A top-down feature pyramid, with one level added below the backbone's deepest."""

from torch import Tensor, nn
from torch.nn.functional import interpolate


def conv_block(inputs: int, outputs: int, kernel: int, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )


def at_stride(feature: Tensor, stride: int, height: int, width: int) -> Tensor:
    # A plain transformer gives every map at its patch size.
    size = (height // stride, width // stride)
    return feature if feature.shape[-2:] == size else interpolate(feature, size, mode="bilinear")


class Pyramid(nn.Module):
    def __init__(self, inputs: list[int], strides: list[int], channels: int) -> None:
        super().__init__()
        self.strides = [*strides, 2 * strides[-1]]
        self.lateral = nn.ModuleList(conv_block(width, channels, 1) for width in inputs)
        self.context = nn.Sequential(
            conv_block(channels, channels, 3, stride=2), conv_block(channels, channels, 3)
        )
        self.fuse = nn.ModuleList(conv_block(channels, channels, 3) for _ in inputs)

    def forward(self, maps: list[Tensor], height: int, width: int) -> list[Tensor]:
        sides = [
            at_stride(lateral(feature), stride, height, width)
            for lateral, feature, stride in zip(self.lateral, maps, self.strides, strict=False)
        ]
        levels = [self.context(sides[-1])]
        for side, fuse in zip(reversed(sides), self.fuse, strict=True):
            levels.insert(0, fuse(side + interpolate(levels[0], scale_factor=2.0)))
        return levels
