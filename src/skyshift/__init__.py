"""Make an aerial object detector work where it was not trained."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from skyshift.errors import SkyshiftError

if TYPE_CHECKING:
    from skyshift.workflows.adapt import adapt
    from skyshift.workflows.chip import chip
    from skyshift.workflows.compare import compare
    from skyshift.workflows.convert import convert
    from skyshift.workflows.demo import demo
    from skyshift.workflows.detect import detect
    from skyshift.workflows.evaluate import evaluate
    from skyshift.workflows.export import export
    from skyshift.workflows.gap import gap
    from skyshift.workflows.generate import generate
    from skyshift.workflows.inspect import inspect
    from skyshift.workflows.load import load
    from skyshift.workflows.profile import profile
    from skyshift.workflows.render import render
    from skyshift.workflows.suggest import suggest
    from skyshift.workflows.train import train

__all__ = [
    "SkyshiftError",
    "adapt",
    "chip",
    "compare",
    "convert",
    "demo",
    "detect",
    "evaluate",
    "export",
    "gap",
    "generate",
    "inspect",
    "load",
    "profile",
    "render",
    "suggest",
    "train",
]


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `skyshift --help` does not wait for torch.
    if name in __all__:
        return getattr(import_module(f"skyshift.workflows.{name}"), name)
    raise AttributeError(f"module 'skyshift' has no attribute {name!r}")
