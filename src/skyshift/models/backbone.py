"""Any timm model as a source of feature maps."""

import logging
from contextlib import suppress
from typing import Any

import timm
import torch
from torch import Tensor, nn

from skyshift.errors import SkyshiftError
from skyshift.models.spec import DetectorSpec

# Deeper stages hold most of a backbone's weights, and add little for objects this small.
DEEPEST_STRIDE = 16

# Transformers take other sizes than their own only when asked, each family in its own words.
_ANY_SIZE: tuple[dict[str, Any], ...] = (
    {"dynamic_img_size": True, "dynamic_img_pad": True},
    {"strict_img_size": False},
    {},
)
_STEM_NAMES = ("conv1", "conv_stem", "bn1", "stem", "patch_embed")

# timm warns of the classifier's weights, which a backbone leaves out on purpose.
logging.getLogger("timm.models._builder").setLevel(logging.ERROR)


class Normalising(nn.Module):
    """Takes RGB images in 0..1 to the range that a timm model was trained on."""

    mean: Tensor
    std: Tensor

    def expect(self, net: Any) -> None:
        for name in ("mean", "std"):
            self.register_buffer(name, torch.tensor(net.pretrained_cfg[name]).view(1, 3, 1, 1))

    def normalised(self, images: Tensor) -> Tensor:
        return (images - self.mean) / self.std


class Backbone(Normalising):
    """Gives one map for each of `strides`."""

    def __init__(self, spec: DetectorSpec, download: bool, deepest: int = DEEPEST_STRIDE) -> None:
        super().__init__()
        self.strides = [s for s in (4, 8, 16, 32) if spec.finest_stride <= s <= deepest]
        available = _create(spec.backbone, False).feature_info
        reductions = available.reduction()
        nearest = [
            max((i for i, r in enumerate(reductions) if r <= stride), default=0)
            for stride in self.strides
        ]
        wanted = sorted(set(nearest))
        self.picks = [wanted.index(i) for i in nearest]
        indices = [available.out_indices[i] for i in wanted]
        self.net = _create(spec.backbone, download and spec.pretrained, out_indices=indices)
        _drop_unused_blocks(self.net, spec.blocks)
        self.channels = [self.net.feature_info.channels()[i] for i in self.picks]
        self.channels_last = str(getattr(self.net, "output_fmt", "")).endswith("NHWC")
        self.expect(self.net)

    def stem(self) -> list[nn.Module]:
        return [part for name, part in self.net.named_children() if name in _STEM_NAMES]

    def forward(self, images: Tensor) -> list[Tensor]:
        maps = self.net(self.normalised(images))
        return [maps[i].permute(0, 3, 1, 2) if self.channels_last else maps[i] for i in self.picks]


def timm_model(name: str, pretrained: bool, **options: Any) -> Any:
    """Raises TypeError if the model's family does not know one of `options`."""
    # Only names in timm's own registry: "hf-hub:" would let a model file reach for the network.
    if not timm.is_model(name) or ":" in name:
        raise SkyshiftError(f"--backbone {name}: timm has no such model. See timm.list_models().")
    try:
        return timm.create_model(name, pretrained, **options)
    except (OSError, RuntimeError) as error:
        raise SkyshiftError(
            f"--backbone {name} could not be loaded: {error} Check the name and the connection "
            "to huggingface.co, or set pretrained = false under [detector] in --config."
        ) from error


def _create(name: str, pretrained: bool, **options: Any) -> Any:
    for any_size in _ANY_SIZE:
        with suppress(TypeError):
            return timm_model(name, pretrained, features_only=True, **any_size, **options)
    raise SkyshiftError(f"--backbone {name}: timm gives no feature maps for it. Choose another.")


def _drop_unused_blocks(net: Any, blocks: int) -> None:
    last = net.feature_info.get_dicts()[-1]
    if "stage" in last and hasattr(net, "blocks"):
        # timm's MobileNets and EfficientNets would run on past the last map asked for.
        net.blocks = net.blocks[: last["stage"]]
    for name, stage in list(net.named_children()):
        if blocks and name.startswith("layer"):
            setattr(net, name, stage[:blocks])
