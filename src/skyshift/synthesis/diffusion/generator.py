"""Stable Diffusion or the compact generator, with AGenDA's prompts and learnable tokens."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors.torch import load_file, save
from torch import Tensor, nn
from torch.nn.functional import interpolate, pixel_shuffle, pixel_unshuffle

from skyshift.errors import SkyshiftError, require
from skyshift.files import atomic
from skyshift.models.predictor import as_tensor
from skyshift.synthesis.diffusion.pipelines import load_pipeline, mixed_precision
from skyshift.synthesis.diffusion.prompts import Speller, encode_prompts
from skyshift.synthesis.diffusion.settings import GeneratorSettings, Names

LORA_LAYERS = ["to_q", "to_k", "to_v", "to_out.0"]
TOKEN_SPREAD = 0.02


class Generator(nn.Module):
    ids: Tensor
    words: Tensor
    """Both as `encode_prompts` gives them, stacked: without the learnable tokens, then with."""

    def __init__(
        self, settings: GeneratorSettings, names: Names, seed: int, device: torch.device
    ) -> None:
        super().__init__()
        require("diffusers", "diffusion", "Generating images")
        self.resolution, self.device = settings.resolution, device
        self.from_scratch = settings.base == "compact"
        torch.manual_seed(seed)
        self.unet: Any
        self.text_encoder: Any
        self.vae: Any = None
        speller = self._build(names) if self.from_scratch else self._load(settings.base)
        if settings.lora:
            peft = require("peft", "diffusion", "--lora")
            rank = settings.lora
            self.unet.add_adapter(
                peft.LoraConfig(r=rank, lora_alpha=rank, target_modules=LORA_LAYERS)
            )
        self.tokens = nn.Parameter(TOKEN_SPREAD * torch.randn(3, self._table.embedding_dim))
        self._tunable = {name for name, weight in self.named_parameters() if weight.requires_grad}
        both = zip(
            *(encode_prompts(speller, names, tokens) for tokens in (False, True)), strict=True
        )
        for name, parts in zip(("ids", "words"), both, strict=True):
            self.register_buffer(name, torch.stack(parts), persistent=False)
        self.to(device, memory_format=torch.channels_last).eval()  # type: ignore[call-overload]

    def _build(self, names: Names) -> Speller:
        from skyshift.synthesis.diffusion import compact

        self.unet, self.stride = compact.compact_unet(self.resolution), compact.PATCH
        self.scheduler: Any = compact.compact_scheduler()
        self.text_encoder, speller = compact.compact_text(names)
        return speller

    def _load(self, base: str) -> Speller:
        pipeline = load_pipeline(base, "--base", safety_checker=None)
        if (family := type(pipeline).__name__) != "StableDiffusionPipeline":
            raise SkyshiftError(
                f"--base {base} is a {family}. Give a Stable Diffusion 1 or 2 model, or compact."
            )
        self.unet, self.scheduler = pipeline.unet.float(), pipeline.scheduler
        self.text_encoder = pipeline.text_encoder.float().requires_grad_(False)
        self.vae = pipeline.vae.float().requires_grad_(False)
        self.stride, tokenizer = pipeline.vae_scale_factor, pipeline.tokenizer
        return Speller(
            lambda text: tokenizer(text, add_special_tokens=False).input_ids,
            tokenizer.bos_token_id,
            tokenizer.eos_token_id,
            tokenizer.pad_token_id,
            tokenizer.model_max_length,
        )

    @property
    def _table(self) -> Any:
        return self.text_encoder.get_input_embeddings()

    @property
    def latent_shape(self) -> tuple[int, int, int]:
        side = self.resolution // self.stride
        return self.unet.config.in_channels, side, side

    def unfreeze(self, stage: str) -> None:
        """Every stage tunes the U-Net or its LoRA weights, and only `tokens` the tokens."""
        moving = {"unet": True, "tokens": stage == "tokens", "text_encoder": stage == "unet"}
        for name, weight in self.named_parameters():
            weight.requires_grad_(name in self._tunable and moving[name.partition(".")[0]])

    def save(self, path: Path) -> None:
        state = self.state_dict()
        with atomic(path) as temporary:
            temporary.write_bytes(save({name: state[name].contiguous() for name in self._tunable}))

    def restore(self, path: Path) -> None:
        self.load_state_dict(load_file(path), strict=False)

    def embed(self, learned: bool) -> Tensor:
        """The text encoder's output for all five prompts, (5, L, D)."""
        ids = self.ids[int(learned)]

        def with_tokens(_table: nn.Module, _ids: Any, rows: Tensor) -> Tensor:
            return torch.where(ids[..., None] < 0, self.tokens[(-1 - ids).clamp(min=0)], rows)

        # Kept out of the table, the tokens can learn while every other word stands still.
        with self._table.register_forward_hook(with_tokens):
            return self.text_encoder(ids.clamp(min=0))[0]

    def predict(self, noisy: Tensor, times: Tensor, text: Tensor) -> Tensor:
        noisy = noisy.contiguous(memory_format=torch.channels_last)
        with mixed_precision(self.device):
            return self.unet(noisy, times, text).sample.float()

    @torch.no_grad()
    def encode(self, chips: NDArray[np.uint8]) -> Tensor:
        """RGB chips (B, S, S, 3) as latents."""
        images = resize(as_tensor(chips, self.device), self.resolution) * 2 - 1
        if self.vae is None:
            return pixel_unshuffle(images, self.stride)
        with mixed_precision(self.device):
            latents = self.vae.encode(images).latent_dist.mode()
        return latents.float() * self.vae.config.scaling_factor

    @torch.no_grad()
    def decode(self, latents: Tensor) -> Tensor:
        """Images (B, 3, R, R) in 0..1."""
        if self.vae is None:
            images = pixel_shuffle(latents, self.stride)
        else:
            with mixed_precision(self.device):
                images = self.vae.decode(latents / self.vae.config.scaling_factor).sample
        return (images.float() / 2 + 0.5).clamp(0, 1)


def resize(images: Tensor, side: int) -> Tensor:
    if images.shape[-1] == side:
        return images
    return interpolate(images, side, mode="bicubic", antialias=True).clamp(0, 1)


def as_bytes(images: Tensor) -> NDArray[np.uint8]:
    """(B, C, H, W) in 0..1 as (B, H, W, C)."""
    return (255 * images).round().byte().movedim(1, -1).contiguous().cpu().numpy()
