"""Writing outputs so that nothing is lost or half written."""

import errno
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from skyshift.errors import SkyshiftError

StrPath = str | os.PathLike[str]
MODEL_FILE = "model.safetensors"
PARTIAL = ".partial"
"""In the hidden name of whatever is being written or deleted."""
_BLOCK = 1024**2
_NO_ROOM: dict[int | None, str] = {
    errno.ENOSPC: "the disk is full",
    errno.EDQUOT: "your quota of the disk is full",
    errno.EFBIG: "the disk allows no file so large",
}


class DiskFull(OSError):
    """Unlike a bad input, it ends a job of many files."""

    def __str__(self) -> str:
        return f"{self.filename}: {self.strerror}. Make room and run again, or use another disk."


def weights_of(model: Path) -> Path:
    """The weights file of a run folder, or the file itself."""
    return model / MODEL_FILE if model.is_dir() else model


def stamp(path: Path) -> list[int] | None:
    """Changes whenever the file does."""
    return [path.stat().st_size, path.stat().st_mtime_ns] if path.is_file() else None


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Name `path` if the disk fills in the block: a failed write does not know its file."""
    try:
        yield
    except OSError as error:
        named = isinstance(error, DiskFull) and not _is_partial(Path(error.filename))
        if named or error.errno not in _NO_ROOM:
            raise
        raise DiskFull(error.errno, _NO_ROOM[error.errno], str(path)) from error


def check_room(folder: Path, size: int) -> None:
    """Try writing `size` bytes, for a library that does not say when or why its writing fails."""
    from tempfile import TemporaryFile  # too slow for `skyshift --help`

    block = os.urandom(_BLOCK)  # zeros would take no room on a compressed disk
    with TemporaryFile(dir=folder) as probe:
        probe.writelines(block[: size - start] for start in range(0, size, _BLOCK))


def draft_of(path: Path, tag: str = "") -> Path:
    """The temporary name of `path`."""
    return path.with_name(f".{path.stem}{PARTIAL}{tag}{path.suffix}")


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a temporary name with the suffix of `path`; it becomes `path` if the block succeeds.

    The block may make a file or a folder there.
    """
    temporary = draft_of(path)
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        _delete(temporary)
        try:
            yield temporary
            move(temporary, path)
        finally:
            _delete(temporary)


def move(source: Path, path: Path) -> None:
    """Rename. A folder takes the place of any folder there, which is deleted only afterwards."""
    if not source.is_dir():
        source.replace(path)
        return
    earlier = draft_of(path, "-old")
    if path.is_dir():
        _delete(earlier)
        path.rename(earlier)
    source.rename(path)
    _delete(earlier)


def write_text(path: Path, text: str) -> None:
    with atomic(path) as temporary:
        temporary.write_text(text, encoding="utf-8", newline="")


def remove(path: Path) -> None:
    """A folder goes out of sight first, so that a kill cannot leave a part of it."""
    _delete(earlier := draft_of(path, "-old"))
    if path.is_dir():
        with suppress(OSError):  # a full disk may lack the room for a longer name
            path = path.rename(earlier)
    _delete(path)


def is_occupied(path: Path) -> bool:
    """Whether it is or holds a file, other than what a kill left half written."""
    if not path.is_dir():
        return path.exists()
    inside = (each for each in path.iterdir() if not _is_partial(Path(each.name)))
    return any(each.is_symlink() or is_occupied(each) for each in inside)


def check_output(out: Path, overwrite: bool, inputs: tuple[Path, ...] = ()) -> None:
    """Refuse an output that would replace an input, or anything else without `overwrite`."""
    for given in inputs:
        if given.resolve().is_relative_to(out.resolve()):
            raise SkyshiftError(
                f"{out}: this would replace the input {given}. Choose another --out."
            )
    if is_occupied(out) and not overwrite:
        raise SkyshiftError(f"{out}: already exists. Choose another --out, or pass --overwrite.")


def _is_partial(path: Path) -> bool:
    return any(part.startswith(".") and PARTIAL in part for part in path.parts)


def _delete(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
