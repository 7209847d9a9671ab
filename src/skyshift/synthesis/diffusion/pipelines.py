"""Opening a diffusers text-to-image model, running it in mixed precision, and saving images."""

from pathlib import Path
from typing import Any

import torch
from PIL import Image

from skyshift.data.dataset import Pixels
from skyshift.errors import SkyshiftError, require
from skyshift.files import atomic
from skyshift.models.devices import has_fast_bf16


def load_pipeline(name: str, option: str, **components: Any) -> Any:
    """By hub name or folder. Only safetensors are read, since a pickle could run code."""
    for library in ("diffusers", "transformers"):
        require(library, "diffusion", "Generating images").utils.logging.set_verbosity_error()
    from diffusers import AutoPipelineForText2Image

    if Path(name).exists() and not (Path(name) / "model_index.json").is_file():
        raise SkyshiftError(
            f"{name}: has no model_index.json. Give {option} a folder in diffusers' layout."
        )
    try:
        pipeline = AutoPipelineForText2Image.from_pretrained(
            name, use_safetensors=True, **components
        )
    except (OSError, ValueError) as error:
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        raise SkyshiftError(
            f"{option} {name} could not be loaded: {cause}. Check the name and the connection to "
            "huggingface.co, or give a folder in diffusers' layout with safetensors weights."
        ) from error
    pipeline.set_progress_bar_config(disable=True)
    return pipeline


def identity_of(name: str) -> str:
    """A model's hub name, or its folder with the time of its last change."""
    if not Path(name).is_dir():
        return name
    # Only its parts count: a touched README or .git must not undo days of tuning.
    parts = Path(name).glob("[!.]*/[!.]*")
    changed = max((file.stat().st_mtime_ns for file in parts), default=0)
    return f"{Path(name).resolve()}@{changed}"


def fast_dtype(device: torch.device) -> torch.dtype:
    if has_fast_bf16(device):
        return torch.bfloat16
    return torch.float16 if device.type == "cuda" else torch.float32


def mixed_precision(device: torch.device) -> torch.autocast:
    mixed = (dtype := fast_dtype(device)) != torch.float32
    return torch.autocast(device.type, dtype if mixed else None, enabled=mixed)


def save_png(pixels: Pixels, path: Path) -> None:
    with atomic(path) as temporary:
        Image.fromarray(pixels).save(temporary, compress_level=3)
