"""Three words' cross-attention: capturing it, stacking it as an image, and the losses on it.

A layer's maps are (B, 3, h, w): the category word, the object token and the background token.
"""

import math
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import adaptive_avg_pool2d, binary_cross_entropy, interpolate

TINY = 1e-8
GROUNDED_SHARE = 0.5
"""Of a place's attention, what the category word is taught to take at an object's centre."""


class Capturing:
    """An attention processor that leaves the output to the layer's own, fused processor."""

    def __init__(self, fused: Any, name: str, words: Tensor, layers: dict[str, Tensor]) -> None:
        self.fused, self.name, self.words, self.layers = fused, name, words, layers

    def __call__(
        self, attn: Any, hidden_states: Tensor, encoder_hidden_states: Tensor, **others: Any
    ) -> Tensor:
        # Under guidance, the prompted half of the batch is the last.
        count, side = len(self.words), math.isqrt(hidden_states.shape[1])
        query, key = (
            projected.float().unflatten(2, (attn.heads, -1)).transpose(1, 2)
            for projected in (
                attn.to_q(hidden_states[-count:]),
                attn.to_k(encoder_hidden_states[-count:]),
            )
        )
        # Stable Diffusion 2.1's scores can overflow in half precision.
        with torch.autocast(query.device.type, enabled=False):
            shares = (attn.scale * key @ query.mT).softmax(2).mean(1)
            maps = (self.words @ shares).unflatten(2, (side, side))
        self.layers[self.name] = self.layers.get(self.name, 0) + maps
        return self.fused(attn, hidden_states, encoder_hidden_states, **others)


@contextmanager
def capturing(unet: Any, words: Tensor, middle: bool) -> Iterator[dict[str, Tensor]]:
    """Yield each cross-attention layer's maps, summed over the passes made in the block.

    `words` (B, 3, L) weighs each image's tokens. With gradient checkpointing, the backward pass
    belongs in the block too, since it runs the layers again.
    """
    layers: dict[str, Tensor] = {}
    watched = {
        name: module
        for name, module in unet.named_modules()
        if name.endswith(".attn2") and (middle or not name.startswith("mid_block"))
    }
    for name, module in watched.items():
        module.set_processor(Capturing(module.processor, name, words, layers))
    try:
        yield layers
    finally:
        for module in watched.values():
            module.set_processor(module.processor.fused)


def stretched(maps: Tensor) -> Tensor:
    """Each map scaled to run from 0 to 1."""
    lifted = maps - maps.amin((-2, -1), keepdim=True)
    return lifted / lifted.amax((-2, -1), keepdim=True).clamp(min=TINY)


def stack_maps(layers: Collection[Tensor], side: int) -> Tensor:
    """(B, 3, side, side) in 0..1. The background is inverted, so that objects are bright in all."""
    total = torch.stack([interpolate(maps, side, mode="bicubic") for maps in layers]).mean(0)
    category, thing, background = stretched(total).unbind(1)
    return torch.stack([category, thing, 1 - background], 1)


def token_losses(layers: Collection[Tensor], summed: bool) -> Tensor:
    """(B, 2): the object and background losses of equations 3 and 4, averaged over the layers."""
    losses = []
    for maps in map(stretched, layers):
        wanted = torch.stack([maps[:, 0], 1 - maps[:, 0]], 1)
        halves = (_distribution(maps[:, 1:]) - _distribution(wanted)).abs() / 2
        losses.append(halves.sum((2, 3)) if summed else halves.mean((2, 3)))
    return torch.stack(losses).mean(0)


def grounding_loss(layers: Collection[Tensor], blobs: Tensor) -> Tensor:
    """(B,): how far the category word's map is from `blobs` (B, S, S), which mark true objects."""
    losses = [
        binary_cross_entropy(
            maps[:, 0].clamp(TINY, 1 - 1e-6),
            GROUNDED_SHARE * adaptive_avg_pool2d(blobs, maps.shape[-1]),
            reduction="none",
        ).mean((1, 2))
        for maps in layers
    ]
    return torch.stack(losses).mean(0)


def _distribution(maps: Tensor) -> Tensor:
    return maps / maps.sum((-2, -1), keepdim=True).clamp(min=TINY)
