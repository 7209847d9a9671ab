"""Style transfer: source crops take on the look of target crops and keep their labels.

Each function takes images and references (B, 3, H, W) in 0..1, paired by position.
"""

from collections.abc import Sequence

import torch
from torch import Tensor

from skyshift.adaptation.recipes import Style
from skyshift.training.batch import collate
from skyshift.training.component import Component, Step
from skyshift.training.sampling import CropSampler

WIDEST_BAND = 0.05
"""Of Fourier adaptation, as a share of the crop's side; each step draws a width up to this."""


def fourier_adapt(images: Tensor, references: Tensor, band: int) -> Tensor:
    """Take the amplitudes of frequencies up to `band` from the reference, and keep all phases."""
    spectrum, borrowed = torch.fft.rfft2(images), torch.fft.rfft2(references)
    low = ..., torch.arange(-band, band + 1, device=images.device), slice(band + 1)
    spectrum[low] = torch.polar(borrowed[low].abs(), spectrum[low].angle())
    return torch.fft.irfft2(spectrum, images.shape[-2:])


def match_histograms(images: Tensor, references: Tensor) -> Tensor:
    """Give each channel the reference's distribution of 8-bit levels."""
    levels, ranks = _levels(images)
    _, wanted = _levels(references)
    above = torch.searchsorted(wanted, ranks)
    rank_below = wanted.gather(-1, (above - 1).clamp(min=0)) * (above > 0)
    below = torch.where(rank_below > 0, torch.searchsorted(wanted, rank_below), above)
    between = (ranks - rank_below) / (wanted.gather(-1, above) - rank_below).clamp(min=1)
    return ((below + between * (above - below)) / 255).gather(-1, levels).view(images.shape)


def adapt_pixel_distribution(images: Tensor, references: Tensor) -> Tensor:
    """Whiten colours along their principal axes, then spread them along the reference's."""
    pixels, mean, spread, axes = _principal_axes(images)
    _, new_mean, new_spread, new_axes = _principal_axes(references)
    # An axis has no sign of its own; the wrong one would make a negative of the image.
    new_axes = new_axes * torch.where((axes * new_axes).sum(1, keepdim=True) < 0, -1, 1)
    mix = (new_axes * (new_spread / spread)[:, None]) @ axes.mT
    return (mix @ (pixels - mean) + new_mean).view(images.shape)


class StyleTransfer(Component):
    """Restyles half of the source batch, each crop by one of `styles`."""

    def __init__(self, styles: Sequence[Style], target: CropSampler) -> None:
        super().__init__()
        self.styles, self.target = styles, target

    def prepare(self, step: Step) -> None:
        half = step.batches["source"].images[::2]
        references = collate(step.draw(self.target, len(half)), step.device).images
        choices = step.rng.integers(len(self.styles), size=len(half))
        for choice in set(choices.tolist()):
            rows = torch.as_tensor(choices == choice, device=step.device)
            pair = half[rows], references[rows]
            match self.styles[choice]:
                case "fda":
                    styled = fourier_adapt(
                        *pair, int(step.rng.uniform(0, WIDEST_BAND) * half.shape[-1])
                    )
                case "hm":
                    styled = pair[0].lerp(match_histograms(*pair), step.rng.uniform(0.5, 1))
                case "pda":
                    styled = pair[0].lerp(
                        adapt_pixel_distribution(*pair), step.rng.uniform(0.25, 1)
                    )
            half[rows] = styled.clamp(0, 1)


def _levels(images: Tensor) -> tuple[Tensor, Tensor]:
    """Each pixel's level (B, 3, N), and how many pixels lie at or below each level (B, 3, 256)."""
    levels = (images.flatten(2) * 255).round().long().contiguous()
    counts = levels.new_zeros(*levels.shape[:2], 256).scatter_add_(
        2, levels, torch.ones_like(levels)
    )
    return levels, counts.cumsum(-1)


def _principal_axes(images: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    pixels = images.flatten(2)
    mean = pixels.mean(2, keepdim=True)
    centred = pixels - mean
    variances, axes = torch.linalg.eigh(centred @ centred.mT / pixels.shape[2])
    # Grey and blank images have axes with no spread at all.
    return pixels, mean, variances.clamp(min=1e-5).sqrt(), axes
