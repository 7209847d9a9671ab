"""The strong view: colour, tone, blur and noise, for a whole batch on its device."""

import torch
from torch import Tensor


def strong_view(images: Tensor) -> Tensor:
    """Images (B, 3, H, W) in 0..1, each changed in its own way; geometry is untouched."""
    count, _, height, width = images.shape

    def between(low: float, high: float, *shape: int) -> Tensor:
        return images.new_empty(count, *(shape or (1, 1))).uniform_(low, high)

    # Hue, saturation, tint, contrast and brightness are one affine map of each pixel.
    identity = torch.eye(3, device=images.device)
    grey = torch.full_like(identity, 1 / 3)
    spin = (identity.roll(1, 0) - identity.roll(-1, 0)) / 3**0.5
    hue = between(-0.5, 0.5)
    saturation = between(0.3, 1.7) * (between(0, 1) > 0.1)
    mix = grey + saturation * (hue.cos() * (identity - grey) + hue.sin() * spin)
    contrast = between(-0.6, 0.4).exp()
    gain = between(-0.35, 0.3).exp() * between(0.93, 1.07, 1, 3)
    pixels = images.permute(0, 2, 3, 1).reshape(count, -1, 3)
    mean = pixels[:, ::17].mean((1, 2), keepdim=True)
    pixels = torch.baddbmm(mean * (1 - contrast) * gain, pixels, mix * contrast * gain)
    changed = pixels.view(count, height, width, 3).permute(0, 3, 1, 2)

    blurred, noisy = torch.randperm(count)[: count // 2 + 1].tensor_split([(count + 1) // 3])
    if len(blurred):
        sharp = changed[blurred]
        rows = sharp[:, :, :-2] + sharp[:, :, 1:-1] + sharp[:, :, 2:]
        soft = (rows[..., :-2] + rows[..., 1:-1] + rows[..., 2:]) / 9
        sharp[..., 1:-1, 1:-1].lerp_(soft, between(0.3, 1, 1, 1, 1)[blurred])
        changed[blurred] = sharp
    grain = images.new_empty(len(noisy), 1, height, width).uniform_(-1, 1)
    changed[noisy] += grain * between(0, 0.06, 1, 1, 1)[noisy]
    return changed.clamp_(0, 1)
