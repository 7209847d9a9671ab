"""The error for a user's mistake."""

from importlib import import_module
from importlib.util import find_spec
from types import ModuleType

GEO_PACKAGES = "pyogrio pyproj rasterio shapely"


class SkyshiftError(Exception):
    """A mistake that the user can mend. The message names the file, the cause and the mend."""


def require(module: str, extra: str, purpose: str) -> ModuleType:
    """Import an optional library, or say how to install the extra that holds it."""
    try:
        return import_module(module)
    except ImportError as error:
        mend = f'In the skyshift folder, run: pip install ".[{extra}]"'
        if not find_spec("torch"):  # the light install, into which an extra would pull torch
            mend = f"Run: pip install {GEO_PACKAGES if extra == 'geo' else module}"
        raise SkyshiftError(f"{purpose} needs {module}, which is not installed. {mend}") from error
