"""Stable Diffusion's exact layout with random weights, and AGenDA's settings, fit for a test."""

import string

import tiny
import torch
from diffusers import AutoencoderKL, PNDMScheduler, StableDiffusionPipeline, UNet2DConditionModel
from transformers import CLIPTextConfig, CLIPTextModel, CLIPTokenizer

AGENDA = {
    "chips": {"side": 48, "most": 4},
    "generator": {"resolution": 32},
    "memory": {"at_once": 2},
    **{stage: {"steps": 1, "batch": 2} for stage in ("unet", "tokens", "refit")},
    "images": {"count": 3, "steps": 2},
    # Detectors of two steps are sure of nothing.
    "labels": {"source_threshold": 0.005, "trust_top": True},
    "classifier": {"backbone": "test_resnet", "pretrained": False, "epochs": 1},
    "training": tiny.SETTINGS | {"steps": 2},
}


def write_stable_diffusion(folder):
    """Its tokenizer spells words letter by letter, so every word has sub-tokens."""
    torch.manual_seed(0)
    letters = [c + end for end in ("", "</w>") for c in string.ascii_lowercase + ",'-"]
    vocab = {token: i for i, token in enumerate([*letters, "<|startoftext|>", "<|endoftext|>"])}
    text = CLIPTextConfig(
        vocab_size=len(vocab), hidden_size=16, intermediate_size=16, num_hidden_layers=1,
        num_attention_heads=2, bos_token_id=len(vocab) - 2, eos_token_id=len(vocab) - 1,
    )  # fmt: skip
    unet = UNet2DConditionModel(
        sample_size=8, block_out_channels=(8, 16), layers_per_block=1, norm_num_groups=4,
        down_block_types=("CrossAttnDownBlock2D", "DownBlock2D"), attention_head_dim=2,
        up_block_types=("UpBlock2D", "CrossAttnUpBlock2D"), cross_attention_dim=16,
    )  # fmt: skip
    vae = AutoencoderKL(
        block_out_channels=(4, 4, 4), norm_num_groups=2,
        down_block_types=("DownEncoderBlock2D",) * 3, up_block_types=("UpDecoderBlock2D",) * 3,
    )  # fmt: skip
    scheduler = PNDMScheduler(
        beta_start=0.00085, beta_end=0.012, beta_schedule="scaled_linear", skip_prk_steps=True,
        steps_offset=1,
    )  # fmt: skip
    tokenizer = CLIPTokenizer(vocab, [], model_max_length=77)
    StableDiffusionPipeline(
        vae, CLIPTextModel(text), tokenizer, unet, scheduler, None, None, None, False
    ).save_pretrained(folder)
    return folder
