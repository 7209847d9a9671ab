"""A phase's state on disk, written whole or not at all."""

import io
import pickle
from pathlib import Path
from typing import Any

import torch

from skyshift.errors import SkyshiftError
from skyshift.files import atomic


def save_checkpoint(state: dict[str, Any], path: Path) -> None:
    # Through memory, so that a full disk is an ordinary OSError.
    buffer = io.BytesIO()
    torch.save(state, buffer)
    with atomic(path) as temporary:
        temporary.write_bytes(buffer.getbuffer())


def load_checkpoint(path: Path) -> dict[str, Any]:
    try:
        return torch.load(path, map_location="cpu", weights_only=True)
    except (RuntimeError, EOFError, pickle.UnpicklingError) as error:
        raise SkyshiftError(
            f"{path}: the checkpoint is damaged. Delete it, and run again."
        ) from error
