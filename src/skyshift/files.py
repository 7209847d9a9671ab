"""Writing outputs so that nothing is lost or half written."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from skyshift.errors import SkyshiftError

StrPath = str | os.PathLike[str]
MODEL_FILE = "model.safetensors"


def weights_of(model: Path) -> Path:
    """The weights file of a run folder, or the file itself."""
    return model / MODEL_FILE if model.is_dir() else model


def stamp(path: Path) -> list[int] | None:
    """Changes whenever the file does."""
    return [path.stat().st_size, path.stat().st_mtime_ns] if path.is_file() else None


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a temporary name with the suffix of `path`; it becomes `path` if the block succeeds.

    The block may make a file or a folder there. A folder replaces only an empty or missing one.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{path.stem}.partial{path.suffix}")
    remove(temporary)
    try:
        yield temporary
        temporary.replace(path)
    finally:
        remove(temporary)


def write_text(path: Path, text: str) -> None:
    with atomic(path) as temporary:
        temporary.write_text(text, encoding="utf-8", newline="")


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def check_output(out: Path, overwrite: bool, inputs: tuple[Path, ...] = ()) -> None:
    """Refuse an output that would replace an input, or anything else without `overwrite`."""
    for given in inputs:
        if given.resolve().is_relative_to(out.resolve()):
            raise SkyshiftError(
                f"{out}: this would replace the input {given}. Choose another --out."
            )
    occupied = any(out.iterdir()) if out.is_dir() else out.exists()
    if occupied and not overwrite:
        raise SkyshiftError(f"{out}: already exists. Choose another --out, or pass --overwrite.")
