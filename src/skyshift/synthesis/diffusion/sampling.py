"""Generating chips with their attention maps, and looking at the maps of real chips."""

import inspect
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from skyshift.console import track
from skyshift.data.dataset import Pixels
from skyshift.synthesis.diffusion.attention import capturing, stack_maps
from skyshift.synthesis.diffusion.chips import Chips
from skyshift.synthesis.diffusion.generator import Generator, as_bytes, resize
from skyshift.synthesis.diffusion.pipelines import save_png
from skyshift.synthesis.diffusion.prompts import EMPTY, Kind
from skyshift.synthesis.diffusion.settings import MAPS, AgendaSettings, ImageSettings
from skyshift.synthesis.diffusion.tuning import add_noise

GENERATED = (Kind.SOURCE_WITH, Kind.TARGET_WITH, Kind.TARGET_WITHOUT)
NOISE_LEVELS = (0.1, 0.3, 0.5, 0.7, 0.9)


@torch.no_grad()
def denoise(
    generator: Generator, kind: Kind, seeds: Sequence[int], settings: ImageSettings
) -> Tensor:
    """An image (3, R, R) in 0..1 for each seed, which the rest of its batch does not change."""
    scheduler, device = generator.scheduler, generator.device
    randoms = [torch.Generator().manual_seed(seed) for seed in seeds]
    latents = torch.stack([torch.randn(generator.latent_shape, generator=r) for r in randoms])
    scheduler.set_timesteps(settings.steps, device=device)
    latents = latents.to(device) * scheduler.init_noise_sigma
    prompts = [EMPTY, int(kind)]
    if settings.contrast:
        # Guidance away from objects would wipe all structure from an empty chip.
        prompts = sorted({kind & 2, int(kind)})
    text = generator.embed(learned=True)[prompts].repeat_interleave(len(seeds), 0)
    is_random = "generator" in inspect.signature(scheduler.step).parameters
    options = {"generator": randoms} if is_random else {}
    for time in scheduler.timesteps:
        noisy = scheduler.scale_model_input(torch.cat([latents] * len(prompts)), time)
        halves = generator.predict(noisy, time, text).chunk(len(prompts))
        guided = halves[0] + settings.guidance * (halves[-1] - halves[0])
        latents = scheduler.step(guided, time, latents, **options)[0]
    return generator.decode(latents)


def draw(
    generator: Generator, kind: Kind, seeds: Sequence[int], settings: ImageSettings, side: int
) -> tuple[Pixels, Pixels]:
    """Chips and their stacked maps, both (B, side, side, 3)."""
    words = generator.words[1, kind].expand(len(seeds), -1, -1)
    with capturing(generator.unet, words, middle=False) as layers:
        images = denoise(generator, kind, seeds, settings)
    return as_bytes(resize(images, side)), as_bytes(stack_maps(layers.values(), side))


def image_names(kind: Kind, count: int) -> list[str]:
    return [f"{kind.slug}-{index:06}.png" for index in range(count)]


def write_images(generator: Generator, settings: AgendaSettings, folder: Path) -> None:
    """Fill `images/` and `maps/`, leaving what an interrupted run finished."""
    count, at_once = settings.images.count, settings.memory.at_once
    for kind in GENERATED:
        names = image_names(kind, count)
        seeds = np.random.default_rng([settings.seed, kind]).integers(2**31, size=count).tolist()
        batches = [slice(start, start + at_once) for start in range(0, count, at_once)]
        left = [b for b in batches if not all((folder / "images" / n).exists() for n in names[b])]
        for batch in track(left, f"images, {kind.slug}", len(batches), len(batches) - len(left)):
            drawn = draw(generator, kind, seeds[batch], settings.images, settings.chips.side)
            for name, image, maps in zip(names[batch], *drawn, strict=True):
                if kind & 1:
                    save_png(maps, folder / "maps" / name)
                save_png(image, folder / "images" / name)


@torch.no_grad()
def maps_of(generator: Generator, pixels: Pixels, kind: Kind) -> Tensor:
    """The stacked maps (B, 3, S, S) of real chips, over several levels of noise."""
    clean, random = generator.encode(pixels), torch.Generator().manual_seed(0)
    levels = generator.scheduler.alphas_cumprod.to(generator.device)
    text = generator.embed(learned=True)[kind].expand(len(pixels), -1, -1)
    words = generator.words[1, kind].expand(len(pixels), -1, -1)
    with capturing(generator.unet, words, middle=False) as layers:
        for level in NOISE_LEVELS:
            times = torch.full((len(pixels),), int(level * len(levels)), device=clean.device)
            noise = torch.randn(clean.shape, generator=random).to(clean.device)
            generator.predict(add_noise(clean, noise, levels[times]), times, text)
    return stack_maps(layers.values(), pixels.shape[1])


@dataclass(frozen=True)
class Peaks:
    """How often each map is brightest inside a true object's box."""

    rates: dict[str, float]
    chance: float
    """The share of the chips that such boxes cover."""
    chips: int


def peak_rates(generator: Generator, chips: Chips, kind: Kind, most: int, at_once: int) -> Peaks:
    """On up to `most` of the chips of `kind`, whose boxes must be known."""
    chosen = np.sort(np.random.default_rng(0).permutation(chips.of_kind[kind])[:most])
    batches = np.split(chosen, range(at_once, len(chosen), at_once))
    peaks = torch.cat(
        [maps_of(generator, chips.pixels[batch], kind).flatten(2).argmax(2) for batch in batches]
    )
    inside = chips.blobs[chosen].reshape(len(chosen), -1) > 0
    rates = np.take_along_axis(inside, peaks.cpu().numpy(), 1).mean(0).tolist()
    return Peaks(dict(zip(MAPS, rates, strict=True)), float(inside.mean()), len(chosen))
