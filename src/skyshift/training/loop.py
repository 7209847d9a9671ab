"""The one training loop. Burn-in and every adaptation method are phases of it."""

import copy
import json
import time
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from accelerate import Accelerator
from torch import Tensor, nn

from skyshift.console import note, track
from skyshift.errors import SkyshiftError
from skyshift.files import write_text
from skyshift.models.devices import has_fast_bf16
from skyshift.models.interface import Detector
from skyshift.training.averaging import WeightAverage
from skyshift.training.checkpoint import load_checkpoint, save_checkpoint
from skyshift.training.colour import strong_view
from skyshift.training.component import Component, Step
from skyshift.training.optimiser import make_optimisers, schedule

CHECKPOINT_SECONDS = 30
LOG_EVERY = 10
MOST_DROPPED_IN_A_ROW = 25


@dataclass(frozen=True)
class Phase:
    name: str
    steps: int
    components: Sequence[Component]
    rate: float
    backbone_rate: float
    first_step: int = 0
    """Steps that earlier phases took."""
    memory: float = 0.25
    """The share of the phase that the weight average looks back over."""
    decay: float | None = None
    """Of the weight average, in the place of `memory`."""
    frozen_norm: bool = False
    colour: bool = True
    frozen_stem: bool = False
    sgd: bool = False


class Student(nn.Module):
    """The detector and the components: distributed training needs a step to be one `forward`."""

    def __init__(self, detector: Detector, phase: Phase, bf16: bool) -> None:
        super().__init__()
        self.detector, self.phase, self.bf16 = detector, phase, bf16
        self.components = nn.ModuleList(phase.components)

    def forward(self, step: Step) -> dict[str, Tensor]:
        images = torch.cat([batch.images for batch in step.batches.values()])
        if self.phase.colour:
            images = strong_view(images)
        counts = [len(batch.images) for batch in step.batches.values()]
        altitude = torch.cat([batch.altitude for batch in step.batches.values()])
        losses: dict[str, Tensor] = {}
        with torch.autocast(step.device.type, torch.bfloat16, enabled=self.bf16):
            levels = [level.split(counts) for level in self.detector.features(images, altitude)]
            features = {name: [level[i] for level in levels] for i, name in enumerate(step.batches)}
            for name, batch in step.batches.items():
                if batch.targets is not None:
                    step.outputs[name] = self.detector.head(features[name])
                    terms = self.detector.loss(step.outputs[name], batch.targets)
                    losses |= {
                        f"{name}_{term}": batch.weight * loss for term, loss in terms.items()
                    }
            for component in self.phase.components:
                losses |= component.loss(step, self.detector, features)
        return losses


class Loop:
    """Trains a copy of `start` for one phase, resuming from `checkpoint` if that exists.

    `history` holds the rows that earlier phases wrote to `metrics`.
    """

    def __init__(
        self,
        start: Detector,
        phase: Phase,
        accelerator: Accelerator,
        seed: int,
        checkpoint: Path | None = None,
        metrics: Path | None = None,
        history: Sequence[dict] = (),
    ) -> None:
        self.phase, self.accelerator, self.seed = phase, accelerator, seed
        self.checkpoint, self.metrics, self.history = checkpoint, metrics, list(history)
        device = accelerator.device
        bf16 = has_fast_bf16(device)
        self.student = Student(copy.deepcopy(start).requires_grad_(True), phase, bf16).train()
        self.student.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        for module in self.student.detector.modules():
            if phase.frozen_norm and isinstance(module, nn.BatchNorm2d):
                module.eval()
        for module in self.student.detector.stem() if phase.frozen_stem else ():
            module.eval().requires_grad_(False)
        self.teacher = copy.deepcopy(self.student.detector).eval().requires_grad_(False)
        self.average = WeightAverage(self.teacher, self.student.detector)
        dtype = torch.bfloat16 if bf16 else torch.float32
        self.optimisers = make_optimisers(
            self.student, phase.rate, phase.backbone_rate, dtype, phase.sgd
        )
        self.done = self.dropped = 0
        if checkpoint and checkpoint.exists():
            self._restore(load_checkpoint(checkpoint))
            if self.done < phase.steps and accelerator.is_main_process:
                note(f"Resuming {phase.name} at step {self.done} of {phase.steps}.")
        # Each process must have read the checkpoint before the first one writes it anew.
        accelerator.wait_for_everyone()
        self.forward = accelerator.prepare_model(self.student)
        self.workers = None if device.type == "cpu" else ThreadPoolExecutor()

    def run(self) -> Detector:
        """Finish the phase and return the averaged detector."""
        saved = time.monotonic()
        steps = self.phase.steps
        left: Iterable[int] = range(self.done, steps)
        if self.accelerator.is_main_process:
            left = track(left, self.phase.name, steps, self.done)
        for _ in left:
            self.step()
            if time.monotonic() - saved > CHECKPOINT_SECONDS:
                self.save()
                saved = time.monotonic()
        self.save()
        self.accelerator.free_memory()
        return self.teacher

    def step(self) -> None:
        phase, index = self.phase, self.done
        # Seeding each step afresh makes a resumed run repeat an unbroken one exactly.
        rng = np.random.default_rng(
            [self.seed, phase.first_step + index, self.accelerator.process_index]
        )
        torch.manual_seed(rng.integers(2**63))
        device, progress = self.accelerator.device, (index + 1) / phase.steps
        step = Step(phase.first_step + index, rng, device, self.teacher, self.workers, progress)
        for component in phase.components:
            component.prepare(step)
        buffers = list(self.student.detector.buffers())
        before = [buffer.clone() for buffer in buffers]
        losses = self.forward(step)
        total = torch.stack(list(losses.values())).sum()
        self.accelerator.backward(total)
        # Gradients are shared by now, so every process comes to the same verdict.
        if nn.utils.clip_grad_norm_(self.student.parameters(), 10.0).isfinite():
            self._learn([buffer for buffer in buffers if buffer.is_floating_point()])
        else:
            self._drop(buffers, before)
        self.student.zero_grad()
        self.done += 1
        for component in phase.components:
            component.after_step(step)
        if not self.dropped and (self.done % LOG_EVERY == 0 or self.done == phase.steps):
            values = {name: loss.item() for name, loss in {"loss": total, **losses}.items()}
            self.history.append(
                {"phase": phase.name, "step": phase.first_step + self.done} | values | step.log
            )

    def save(self) -> None:
        if not self.accelerator.is_main_process:
            return
        if self.checkpoint:
            state = {
                "student": self.student.state_dict(),
                "teacher": self.teacher.state_dict(),
                "optimisers": [optimiser.state_dict() for optimiser in self.optimisers],
                "progress": (self.done, self.dropped, self.history),
            }
            save_checkpoint(state, self.checkpoint)
        if self.metrics:
            write_text(self.metrics, "".join(json.dumps(row) + "\n" for row in self.history))

    def _restore(self, state: dict) -> None:
        self.student.load_state_dict(state["student"])
        self.teacher.load_state_dict(state["teacher"])
        for optimiser, saved in zip(self.optimisers, state["optimisers"], strict=True):
            optimiser.load_state_dict(saved)
        self.done, self.dropped, self.history = state["progress"]

    def _learn(self, statistics: list[Tensor]) -> None:
        schedule(self.optimisers, self.done, self.phase.steps)
        for optimiser in self.optimisers:
            optimiser.step()
        if self.accelerator.num_processes > 1:
            # Each process saw other crops; without this their teachers would drift apart.
            shared = self.accelerator.reduce(torch.cat([s.flatten() for s in statistics]), "mean")
            for buffer, mean in zip(
                statistics, shared.split([s.numel() for s in statistics]), strict=True
            ):
                buffer.copy_(mean.view_as(buffer))
        phase = self.phase
        self.average.update(
            max(0, 1 - 1 / (phase.memory * phase.steps)) if phase.decay is None else phase.decay
        )
        self.dropped = 0

    def _drop(self, buffers: list[Tensor], before: list[Tensor]) -> None:
        for buffer, old in zip(buffers, before, strict=True):
            buffer.copy_(old)
        self.dropped += 1
        if self.dropped >= MOST_DROPPED_IN_A_ROW:
            raise SkyshiftError(
                f"Training diverged: {self.dropped} steps in a row had no finite loss. "
                "Lower `rate` in --config, and start again with --overwrite."
            )
