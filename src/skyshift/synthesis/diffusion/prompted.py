"""An image for each prompt, from any diffusers text-to-image model."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch

from skyshift.console import track
from skyshift.errors import SkyshiftError
from skyshift.synthesis.diffusion.pipelines import fast_dtype, load_pipeline, save_png
from skyshift.synthesis.diffusion.vocabulary import Prompt


def open_model(name: str, device: torch.device) -> Any:
    # Half precision on a CPU would make the images depend on the CPU.
    dtype = torch.float32 if device.type == "cpu" else fast_dtype(device)
    return load_pipeline(name, "--model", dtype=dtype).to(device)


def write_prompted(
    pipeline: Any, prompts: Sequence[Prompt], folder: Path, batch: int, **options: Any
) -> None:
    """`options` go to the pipeline; None leaves one to the model. Existing images stay."""
    given = {name: value for name, value in options.items() if value is not None}
    for start in track(range(0, len(prompts), batch), "generating batches"):
        part = prompts[start : start + batch]
        randoms = [torch.Generator().manual_seed(prompt.seed) for prompt in part]
        try:
            images = pipeline(prompt=[p.text for p in part], generator=randoms, **given).images
        except torch.OutOfMemoryError as error:
            raise SkyshiftError(f"--batch {batch} does not fit in memory. Lower it.") from error
        except ValueError as error:
            raise SkyshiftError(f"The model refuses --size or --steps: {error}") from error
        for prompt, image in zip(part, images, strict=True):
            if not (folder / prompt.name).exists():
                save_png(np.asarray(image), folder / prompt.name)
