"""The parts of a small generator that is trained from scratch on the user's chips."""

import math
from typing import Any

import torch
from diffusers import DDPMScheduler, UNet2DConditionModel
from torch import Tensor, nn

from skyshift.synthesis.diffusion.prompts import IN, OPENING, WITH, Speller
from skyshift.synthesis.diffusion.settings import Names

PATCH = 4
"""In the place of a VAE, squares of this side are folded into channels."""
WORD_WIDTH = 64
MEDIAN_NOISE = 2.0
"""Pixels need more noise than a VAE's latents before an object is lost in it."""


class WordEncoder(nn.Module):
    """One vector a word. With no context, only a word's own attention can use its meaning."""

    def __init__(self, words: int) -> None:
        super().__init__()
        self.table = nn.Embedding(words, WORD_WIDTH)

    def get_input_embeddings(self) -> nn.Module:
        return self.table

    def forward(self, ids: Tensor) -> tuple[Tensor]:
        return (nn.functional.layer_norm(self.table(ids), (WORD_WIDTH,)),)


def compact_text(names: Names) -> tuple[WordEncoder, Speller]:
    words = f"{OPENING} {WITH} {names.category} {IN} {names.source} {names.target}".split()
    ids = {word: index for index, word in enumerate(dict.fromkeys(words), 3)}
    speller = Speller(lambda text: [ids[word] for word in text.split()], 0, 1, 2, len(words) + 3)
    return WordEncoder(len(ids) + 3), speller


def compact_unet(resolution: int) -> UNet2DConditionModel:
    """Attention lies where a place already sees a whole object: at strides of 16 and 8 px."""
    unet: Any = UNet2DConditionModel(
        sample_size=resolution // PATCH,
        in_channels=3 * PATCH**2,
        out_channels=3 * PATCH**2,
        block_out_channels=(48, 96, 128),
        down_block_types=("DownBlock2D", "DownBlock2D", "CrossAttnDownBlock2D"),
        mid_block_type=None,
        up_block_types=("CrossAttnUpBlock2D", "CrossAttnUpBlock2D", "UpBlock2D"),
        layers_per_block=1,
        norm_num_groups=4,
        cross_attention_dim=WORD_WIDTH,
        attention_head_dim=2,  # despite its name, the number of heads
        use_linear_projection=True,
    )
    for name, module in unet.named_modules():
        if name.endswith(("conv2", "proj_out", "conv_out")):
            nn.init.zeros_(module.weight)
    return unet


def compact_scheduler() -> DDPMScheduler:
    """The net predicts the clean chip: it is too narrow to carry every channel's noise through."""
    angles = torch.linspace(0.01, 0.98, 1000, dtype=torch.float64) * math.pi / 2
    kept = 1 / (1 + (MEDIAN_NOISE * angles.tan()) ** 2)
    betas = 1 - kept / torch.cat([torch.ones(1), kept[:-1]])
    return DDPMScheduler(
        trained_betas=betas.tolist(), prediction_type="sample", timestep_spacing="trailing"
    )
