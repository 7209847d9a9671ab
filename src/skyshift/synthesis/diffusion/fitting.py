"""The resumable steps that tune the generator and the crop classifier."""

import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from skyshift.console import note, track
from skyshift.errors import SkyshiftError
from skyshift.synthesis.diffusion.pipelines import fast_dtype
from skyshift.training.checkpoint import load_checkpoint, save_checkpoint
from skyshift.training.loop import CHECKPOINT_SECONDS, MOST_DROPPED_IN_A_ROW
from skyshift.training.optimiser import make_optimisers, schedule

SAVING_SHARE = 0.05
"""Of the time, at most: Stable Diffusion's checkpoint is ten gigabytes."""

StepLosses = Callable[[np.random.Generator], Iterable[Tensor]]
"""One step's loss, in parts that each get their backward pass before the next is asked for."""


def fit(
    module: nn.Module,
    losses_of: StepLosses,
    steps: int,
    rate: float,
    checkpoint: Path,
    title: str,
    seed: int,
    from_scratch: bool = False,
) -> list[float]:
    """Train the unfrozen weights, resuming from `checkpoint`, and return each step's loss.

    Pretrained weights get AdamW at a constant rate, and new ones the detectors' optimisers.
    """
    weights = {name: weight for name, weight in module.named_parameters() if weight.requires_grad}
    device = next(module.parameters()).device
    half = fast_dtype(device) == torch.float16
    optimisers: list[torch.optim.Optimizer] = (
        make_optimisers(module, rate, rate, torch.float32 if half else fast_dtype(device))
        if from_scratch
        else [torch.optim.AdamW(weights.values(), rate, fused=True)]
    )
    scaler = torch.GradScaler(device.type, enabled=half)
    stateful: list[Any] = [*optimisers, scaler]
    history: list[float] = []
    if checkpoint.exists():
        state = load_checkpoint(checkpoint)
        module.load_state_dict(state.pop("weights"), strict=False)
        for part, saved in zip(stateful, state.pop("optimisers"), strict=True):
            part.load_state_dict(saved)
        history = state["history"]
        note(f"Resuming {title} at step {len(history)} of {steps}.")
    due, dropped = time.monotonic() + CHECKPOINT_SECONDS, 0
    for step in track(range(len(history), steps), title, steps, len(history)):
        total = torch.zeros((), device=device)
        for loss in losses_of(np.random.default_rng([seed, step, *title.encode()])):
            scaler.scale(loss).backward()
            total += loss.detach()
        if from_scratch:
            schedule(optimisers, step, steps)
        for optimiser in optimisers:
            scaler.unscale_(optimiser)
        finite = nn.utils.clip_grad_norm_(weights.values(), 1.0).isfinite()
        for optimiser in optimisers if finite else ():
            scaler.step(optimiser)
        scaler.update()
        module.zero_grad()
        history.append(total.item())
        if (dropped := 0 if finite else dropped + 1) >= min(MOST_DROPPED_IN_A_ROW, steps):
            raise SkyshiftError(f"{title} diverged: no finite loss. Lower {title}.rate.")
        if (now := time.monotonic()) > due:
            states = [part.state_dict() for part in stateful]
            tensors = {name: weight.detach() for name, weight in weights.items()}
            save_checkpoint(
                {"weights": tensors, "optimisers": states, "history": history}, checkpoint
            )
            due = now + max(CHECKPOINT_SECONDS, (time.monotonic() - now) / SAVING_SHARE)
    return history
