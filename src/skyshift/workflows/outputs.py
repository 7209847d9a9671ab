"""Keeping an output out of the folders that a command reads."""

from collections.abc import Iterable
from pathlib import Path

from skyshift.errors import SkyshiftError


def check_outside(out: Path, inputs: Iterable[Path], option: str = "--out") -> None:
    for path in inputs:
        if path.is_dir() and out.resolve().is_relative_to(path.resolve()):
            raise SkyshiftError(
                f"{out}: lies in the input {path}, and would be read as part of it next time. "
                f"Choose another {option}."
            )
