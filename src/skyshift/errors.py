"""The error for a user's mistake."""

from importlib import import_module
from types import ModuleType


class SkyshiftError(Exception):
    """A mistake that the user can mend. The message names the file, the cause and the mend."""


def require(module: str, extra: str, purpose: str) -> ModuleType:
    """Import an optional library, or say how to install the extra that holds it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise SkyshiftError(
            f"{purpose} needs {module}, which is not installed. "
            f'In the skyshift folder, run: pip install ".[{extra}]"'
        ) from error
