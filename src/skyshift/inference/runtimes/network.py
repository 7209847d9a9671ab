"""What every runtime has in common: an exported network, and what its file says of it."""

import os
from pathlib import Path
from typing import Literal, Protocol

from numpy.typing import NDArray
from pydantic import PositiveInt, ValidationError

from skyshift.errors import SkyshiftError
from skyshift.inference.predictor import ModelCard

HEADER_KEY = "skyshift_export_1"
IMAGES, ALTITUDE = "images", "altitude"
OUTPUTS = ("boxes", "scores")

Precision = Literal["fp32", "fp16", "int8"]


class UnreadableExport(SkyshiftError):
    """Its runtime cannot open the file."""


class Header(ModelCard, frozen=True):
    precision: Precision = "fp32"
    size_multiple: PositiveInt
    """Images are padded to multiples of this, with black at right and bottom."""


class Network(Protocol):
    header: Header
    on_gpu: bool

    def run(self, inputs: dict[str, NDArray]) -> list[NDArray]:
        """Boxes (B, N, 4) and scores (B, N, C), which the next call may overwrite."""


def parse_header(path: Path, text: str | None) -> Header:
    try:
        return Header.model_validate_json(text or "")
    except ValidationError as error:
        raise unreadable(path, "it has no header of this version") from error


def last_line(cause: object) -> str:
    """Where a runtime's long error says what is wrong."""
    return str(cause).strip().rpartition("\n")[2][-200:]


def unreadable(path: Path, cause: object) -> UnreadableExport:
    return UnreadableExport(
        f"{path}: damaged, or not written by `skyshift export` ({last_line(cause)}). "
        "Copy it again with any file beside it of the same name, or export it again."
    )


def threads() -> int:
    """As torch does, follow OMP_NUM_THREADS. 0 leaves the choice to the runtime."""
    wanted = os.environ.get("OMP_NUM_THREADS", "")
    return int(wanted) if wanted.isdecimal() else 0


def gpu_index(device: str | None) -> int | None:
    """Which CUDA device `--device` allows: the first if it is left out, and None for the CPU."""
    kind, _, index = (device or "cuda").partition(":")
    if device != "cpu" and (kind != "cuda" or not (index or "0").isdecimal()):
        raise SkyshiftError(f"--device {device}: an exported model runs on cpu, cuda or cuda:N.")
    return None if device == "cpu" else int(index or 0)
