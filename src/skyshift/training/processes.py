"""Joining the processes that train together, and leaving them."""

import atexit
import gc
import os

import torch
from accelerate import Accelerator, PartialState

from skyshift.errors import SkyshiftError


def start_accelerator(device: torch.device) -> Accelerator:
    if device.index is not None:
        os.environ["ACCELERATE_TORCH_DEVICE"] = str(device)
    if (started := PartialState(cpu=device.type == "cpu").device).type != device.type:
        raise SkyshiftError(
            f"--device {device}: this Python process already trains on {started}, and cannot "
            "change. Start another."
        )
    # The loop chooses its own precision.
    return Accelerator(cpu=device.type == "cpu", mixed_precision="no")


def leave_at_exit(accelerator: Accelerator) -> None:
    """Gloo's threads abort the process if they outlive the interpreter.

    Only for a run that went well: leaving waits for the others, who may be stuck in a failed one.
    """

    def leave() -> None:
        gc.collect()  # a model in a reference cycle would keep the threads alive
        accelerator.state.destroy_process_group()

    if accelerator.num_processes > 1:
        atexit.register(leave)
