"""The time and memory that the generator's stages will take, from a few passes on this machine."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta

import numpy as np
import psutil
import torch

from skyshift.errors import SkyshiftError
from skyshift.synthesis.diffusion.chips import Chips
from skyshift.synthesis.diffusion.generator import Generator
from skyshift.synthesis.diffusion.prompts import Kind
from skyshift.synthesis.diffusion.sampling import GENERATED
from skyshift.synthesis.diffusion.settings import AgendaSettings
from skyshift.synthesis.diffusion.tuning import TUNING_STAGES, Tuning


@dataclass(frozen=True)
class Estimate:
    seconds: dict[str, float]
    memory_bytes: int
    device: str

    def __str__(self) -> str:
        times = [f"{name} {timedelta(seconds=round(s))}" for name, s in self.seconds.items()]
        return (
            f"Estimate on {self.device}: {', '.join(times)} (hours:minutes:seconds, each from its "
            f"start), in about {self.memory_bytes / 1e9:.1f} GB. The detectors and the classifier "
            "come on top."
        )


def estimate(generator: Generator, settings: AgendaSettings, stages: list[str]) -> Estimate:
    """Changes no weight."""
    count, side, device = settings.memory.at_once, settings.chips.side, generator.device
    blank = np.zeros((len(Kind), side, side, 3), np.uint8)
    latents = np.zeros((len(Kind), *generator.latent_shape), np.float16)
    chips = Chips(blank, blank[..., 0], np.arange(len(Kind)))
    one_pass = settings.model_copy(
        update={"tokens": settings.tokens.model_copy(update={"batch": count})}
    )
    tuning = Tuning(generator, "tokens", one_pass, chips, latents)
    tuning.prepare()

    def seconds_an_image(work: Callable[[], object]) -> float:
        for _ in range(2):  # the first pass also sets things up
            started = time.perf_counter()
            try:
                work()
            except torch.OutOfMemoryError as error:
                raise SkyshiftError(
                    f"{device} has too little memory for {count} images at once. Try --lora 16, "
                    "or --set memory.at_once=1."
                ) from error
            torch.ones(1, device=device).item()  # waits for a GPU
        return (time.perf_counter() - started) / count

    def learn() -> None:
        for loss in tuning.losses(np.random.default_rng(0)):
            loss.backward()

    seconds = {}
    if plans := {name: getattr(settings, name) for name in TUNING_STAGES if name in stages}:
        each = seconds_an_image(learn)
        seconds = {name: each * plan.steps * plan.batch for name, plan in plans.items()}
    if "images" in stages:
        noise = torch.zeros(2 * count, *generator.latent_shape, device=device)
        with torch.no_grad():
            text = generator.embed(learned=True)[:1].expand(len(noise), -1, -1)
            step = seconds_an_image(lambda: generator.predict(noise, noise[0, 0, 0, 0], text))
            each = settings.images.steps * step
            each += seconds_an_image(lambda: generator.decode(noise[:count]))
        seconds["images"] = each * len(GENERATED) * settings.images.count
    # AdamW keeps two more numbers for each weight that has a gradient.
    optimiser = sum(2 * w.grad.nbytes for w in generator.parameters() if w.grad is not None)
    generator.zero_grad()
    on_gpu = device.type == "cuda"
    used = torch.cuda.max_memory_allocated(device) if on_gpu else psutil.Process().memory_info().rss
    return Estimate(seconds, used + optimiser, str(device))
