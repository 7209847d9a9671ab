"""Make labelled imagery with a diffusion model."""

from typing import Any

from skyshift.errors import SkyshiftError
from skyshift.workflows.agenda import generate_agenda
from skyshift.workflows.generate_prompts import generate_prompts


def generate(method: str, *data: Any, **options: Any) -> Any:
    """`generate("prompts", ...)` is `generate_prompts`, and `"agenda"` is `generate_agenda`."""
    if method not in ("prompts", "agenda"):
        raise SkyshiftError(f"Cannot generate by {method!r}. Use prompts or agenda.")
    return (generate_prompts if method == "prompts" else generate_agenda)(*data, **options)
