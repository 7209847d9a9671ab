"""The exports that `detect` makes for itself, in the user's cache folder."""

import hashlib
import json
import os
import platform
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

from skyshift.deployment.exporting import SUFFIXES
from skyshift.files import PARTIAL, remove, writing
from skyshift.inference.exported import installed
from skyshift.inference.runtimes.network import HEADER_KEY

MOST_MODELS = 8
IN_USE_S = 600
"""Exports used this lately may be about to be opened by another process."""
ABANDONED_S = 3600
"""No export takes so long: its process was killed."""
TIMINGS = "seconds.json"


def cache_folder() -> Path:
    usual = "~/Library/Caches" if platform.system() == "Darwin" else "~/.cache"
    base = os.environ.get("XDG_CACHE_HOME") or os.environ.get("LOCALAPPDATA") or usual
    return Path(os.path.expanduser(base), "skyshift", "exports")  # noqa: PTH111 (a home may be unknown)


class CachedExports:
    """Those of one model on this machine. An export that is there has passed its check."""

    def __init__(self, weights: Path, device: str | None) -> None:
        with weights.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256")
        # Another build of torch may bring a GPU into reach.
        libraries = [(name, _version(name)) for name in installed("skyshift", "torch", *SUFFIXES)]
        # A cluster's machines may share a home folder.
        machine = platform.node(), os.environ.get("CUDA_VISIBLE_DEVICES"), device
        digest.update(ascii((HEADER_KEY, libraries, machine)).encode())
        self.folder = cache_folder() / digest.hexdigest()[:32]
        with suppress(OSError):
            os.utime(self.folder)

    def path(self, runtime: str, precision: str) -> Path:
        return self.folder / f"{runtime}-{precision}{SUFFIXES[runtime]}"

    def holds(self, path: Path) -> bool:
        """Unlike `exists`, this does not raise in a folder that the user may not enter."""
        return os.access(path, os.R_OK)

    def timings(self) -> dict[str, float]:
        """Seconds a tile, of torch and of each export by its file's name.

        Empty until they are measured, and again if one of those exports has gone.
        """
        with suppress(OSError, ValueError, TypeError, AttributeError):
            seconds = json.loads((self.folder / TIMINGS).read_bytes())
            if all(self.holds(self.folder / name) for name in seconds.keys() - {"torch"}):
                return {name: float(value) for name, value in seconds.items()}
        return {}

    def record(self, timings: dict[str, float]) -> None:
        with self.adding() as own:
            (own / TIMINGS).write_text(json.dumps(timings), encoding="utf-8")

    @contextmanager
    def adding(self) -> Iterator[Path]:
        """A folder whose files then join the cache. Other processes may be making the same ones."""
        if self.folder.parts[0] == "~":
            raise FileNotFoundError("This user has no home folder.")
        self.folder.mkdir(parents=True, exist_ok=True)
        self._make_room()
        with writing(self.folder), TemporaryDirectory(PARTIAL, ".", self.folder) as own:
            yield Path(own)
            # An export appears after the file that belongs beside it.
            for file in sorted(Path(own).iterdir(), key=lambda f: f.suffix in SUFFIXES.values()):
                file.replace(self.folder / file.name)

    def _make_room(self) -> None:
        """Delete what kills left, and the exports of the models that were used longest ago."""
        with suppress(OSError):
            for unfinished in list(self.folder.parent.rglob(f".*{PARTIAL}*/")):
                if unfinished.stat().st_mtime < time.time() - ABANDONED_S:
                    remove(unfinished)
        with suppress(OSError):
            used = {f: f.stat().st_mtime for f in self.folder.parent.glob("[0-9a-f]" * 32)}
            for folder in sorted(used, key=used.__getitem__)[:-MOST_MODELS]:
                if used[folder] < time.time() - IN_USE_S:
                    remove(folder)

    def discard(self) -> None:
        with suppress(OSError):
            remove(self.folder)


def _version(name: str) -> str | None:
    # A build such as onnxruntime-gpu goes by another name.
    with suppress(ImportError):
        return version(name)
    return None
