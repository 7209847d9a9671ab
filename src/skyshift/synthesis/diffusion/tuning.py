"""What the three tuning stages teach the generator."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from skyshift.console import track
from skyshift.synthesis.diffusion.arrays import array_file
from skyshift.synthesis.diffusion.attention import capturing, grounding_loss, token_losses
from skyshift.synthesis.diffusion.chips import Chips
from skyshift.synthesis.diffusion.fitting import fit
from skyshift.synthesis.diffusion.generator import Generator
from skyshift.synthesis.diffusion.prompts import Kind
from skyshift.synthesis.diffusion.settings import AgendaSettings

TUNING_STAGES = ("unet", "tokens", "refit")


def cache_latents(generator: Generator, chips: Chips, path: Path, at_once: int) -> None:
    with array_file(path, np.float16, (len(chips.kinds), *generator.latent_shape)) as put:
        for start in track(range(0, len(chips.kinds), at_once), "latents"):
            put(start, generator.encode(chips.pixels[start : start + at_once]).cpu().numpy())


def add_noise(clean: Tensor, noise: Tensor, kept: Tensor) -> Tensor:
    """`kept` (B,) is the share of the variance that is left to the signal."""
    kept = kept[:, None, None, None]
    return kept.sqrt() * clean + (1 - kept).sqrt() * noise


def denoising_loss(
    predicted: Tensor, clean: Tensor, noise: Tensor, kept: Tensor, predicts: str, gamma: float
) -> Tensor:
    """(B,): the squared error under Min-SNR weights, whatever it is that the net predicts."""
    snr = kept / (1 - kept)
    wanted, divisor = {
        "epsilon": (noise, snr),
        "v_prediction": (add_noise(noise, -clean, kept), snr + 1),
        "sample": (clean, torch.full_like(snr, gamma)),
    }[predicts]
    return (predicted - wanted).square().mean((1, 2, 3)) * snr.clamp(max=gamma) / divisor


@dataclass(frozen=True)
class Tuning:
    generator: Generator
    stage: str
    settings: AgendaSettings
    chips: Chips
    latents: NDArray[np.float16] | None = None
    """Cached, if there is a VAE."""

    def prepare(self) -> None:
        self.generator.unfreeze(self.stage)
        if self.settings.memory.checkpointing:
            self.generator.unet.enable_gradient_checkpointing()

    def run(self, checkpoint: Path) -> list[float]:
        self.prepare()
        plan, seed = getattr(self.settings, self.stage), self.settings.seed
        return fit(
            self.generator, self.losses, plan.steps, plan.rate, checkpoint, self.stage, seed,
            self.generator.from_scratch,
        )  # fmt: skip

    def losses(self, rng: np.random.Generator) -> Iterator[Tensor]:
        """One step, on equally many chips of each kind."""
        generator, weights = self.generator, self.settings.losses
        batch, learned = getattr(self.settings, self.stage).batch, self.stage != "unet"
        all_kinds = (np.arange(batch) + rng.integers(len(Kind))) % len(Kind)
        chosen = np.array([rng.choice(self.chips.of_kind[kind]) for kind in all_kinds])
        all_times = rng.integers(len(generator.scheduler.alphas_cumprod), size=batch)
        for start in range(0, batch, self.settings.memory.at_once):
            part = slice(start, start + self.settings.memory.at_once)
            kinds, times = (self._tensor(values[part]) for values in (all_kinds, all_times))
            clean = self._latents(chosen[part])
            noise = self._tensor(rng.standard_normal(clean.shape, np.float32))
            kept = generator.scheduler.alphas_cumprod.to(generator.device)[times]
            watching: AbstractContextManager[dict[str, Tensor]] = (
                capturing(generator.unet, generator.words[int(learned)][kinds], middle=True)
                if learned or weights.grounding
                else nullcontext({})
            )
            with watching as layers:
                text = generator.embed(learned)[kinds]
                predicted = generator.predict(add_noise(clean, noise, kept), times, text)
                predicts = generator.scheduler.config.prediction_type
                errors = denoising_loss(predicted, clean, noise, kept, predicts, weights.snr_gamma)
                loss = errors.sum()
                # Each term is a mean over the chips that it concerns: half of all, and a quarter.
                if learned:
                    maps = [layer[kinds % 2 == 1] for layer in layers.values()]
                    loss += 2 * weights.attention * token_losses(maps, weights.attention_sum).sum()
                if weights.grounding:
                    blobs = self._tensor(self.chips.blobs[chosen[part]]) / 255
                    errors = grounding_loss(layers.values(), blobs)[kinds == Kind.SOURCE_WITH]
                    loss += 4 * weights.grounding * errors.sum()
                yield loss / batch

    def _latents(self, chosen: NDArray) -> Tensor:
        if self.latents is None:
            return self.generator.encode(self.chips.pixels[chosen])
        return self._tensor(self.latents[chosen]).float()

    def _tensor(self, values: NDArray) -> Tensor:
        return torch.from_numpy(values).to(self.generator.device)
