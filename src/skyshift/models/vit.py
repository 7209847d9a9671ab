"""ViTDet's body: a plain ViT that attends within windows, and the simple feature pyramid.

No layer sees the whole image, and every window has the same position embedding. So cost grows
only as the area does, and a training crop gives the features that it would give inside a tile.
"""

from contextlib import suppress
from typing import Any

from timm.layers import PatchEmbed
from timm.models import VisionTransformer
from torch import Tensor, nn
from torch.nn.functional import max_pool2d, pad

from skyshift.errors import SkyshiftError
from skyshift.models.backbone import Normalising, timm_model
from skyshift.models.fpn import strides_of
from skyshift.models.neck import conv_block
from skyshift.models.spec import DetectorSpec

PATCH = 16
USUAL_PATCHES = 14
"""Along each side of the images that most ViTs were trained on."""


class WindowedVit(Normalising):
    """Gives one map, at stride `PATCH`."""

    def __init__(self, spec: DetectorSpec, download: bool) -> None:
        super().__init__()
        self.window, side = spec.window, max(spec.window, USUAL_PATCHES)
        net = _plain_vit(spec.backbone, download and spec.pretrained, side)
        self.expect(net)
        self.width = width = net.embed_dim
        self.patches, self.first_norm, self.norm = net.patch_embed.proj, net.norm_pre, net.norm
        # Cut from the middle and not shrunk, so that neighbours stay as near as they were taught.
        middle = slice((side - self.window) // 2, (side + self.window) // 2)
        table = net.pos_embed.detach()[0, -side * side :].unflatten(0, (side, side))
        self.places = nn.Parameter(table[middle, middle].flatten(0, 1).clone())
        self.blocks = net.blocks[: spec.blocks or None]
        self.bridges = nn.ModuleList(
            nn.Conv2d(width, width, 3, padding=1, groups=width, bias=False) for _ in self.blocks
        )
        for weight in self.bridges.parameters():
            nn.init.zeros_(weight)

    def stem(self) -> list[nn.Module]:
        return [self.patches]

    def forward(self, images: Tensor) -> Tensor:
        patches, side = self.patches(self.normalised(images)), self.window
        height, width = patches.shape[-2:]
        rows, columns = (height + side - 1) // side, (width + side - 1) // side

        def windows(grid: Tensor) -> Tensor:
            split = grid.permute(0, 2, 3, 1).reshape(-1, side, columns, side, self.width)
            return split.transpose(1, 2).reshape(-1, side * side, self.width)

        def joined(tokens: Tensor) -> Tensor:
            split = tokens.reshape(-1, columns, side, side, self.width).transpose(1, 2)
            return split.reshape(-1, rows * side, columns * side, self.width).permute(0, 3, 1, 2)

        tokens = windows(pad(patches, (0, columns * side - width, 0, rows * side - height)))
        tokens = self.first_norm(tokens + self.places)
        for block, bridge in zip(self.blocks, self.bridges, strict=True):
            tokens = block(tokens)
            # Only these convolutions carry anything from one window to the next.
            tokens = tokens + windows(bridge(joined(tokens)))
        return pad(joined(self.norm(tokens)), (0, width - columns * side, 0, height - rows * side))


class SimplePyramid(nn.Module):
    """Every level is made from the transformer's last map alone."""

    def __init__(self, spec: DetectorSpec, download: bool) -> None:
        super().__init__()
        self.backbone = WindowedVit(spec, download)
        self.scalers = nn.ModuleList(
            _scaler(self.backbone.width, spec.channels, stride) for stride in strides_of(spec)[:-1]
        )

    def forward(self, images: Tensor) -> list[Tensor]:
        last = self.backbone(images)
        levels = [scaler(last) for scaler in self.scalers]
        return [*levels, max_pool2d(levels[-1], 1, 2)]


def _scaler(width: int, channels: int, stride: int) -> nn.Sequential:
    layers: list[nn.Module] = []
    if stride > PATCH:
        layers.append(nn.MaxPool2d(stride // PATCH, ceil_mode=True))
    while stride < PATCH:
        double = nn.ConvTranspose2d(width, width // 2, 2, 2, bias=False)
        width, stride = width // 2, stride * 2
        layers += [double, nn.BatchNorm2d(width), nn.ReLU(inplace=True)]
    return nn.Sequential(*layers, conv_block(width, channels, 1), conv_block(channels, channels, 3))


def _plain_vit(name: str, pretrained: bool, side: int) -> Any:
    # timm resamples the weights of other patch sizes.
    options = {"patch_size": PATCH, "img_size": PATCH * side, "num_classes": 0}
    with suppress(TypeError, AssertionError):
        net = timm_model(name, pretrained, **options)
        plain = isinstance(net, VisionTransformer) and type(net.patch_embed) is PatchEmbed
        if plain and net.pos_embed is not None:
            return net
    raise SkyshiftError(
        f"--backbone {name}: vitdet needs a plain ViT with a position embedding. "
        "Choose one such as vit_small_patch14_dinov2.lvd142m, or use --detector faster-rcnn."
    )
