"""The exports that `detect` makes for itself, in the user's cache folder."""

import hashlib
import json
import os
import platform
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

from skyshift.deployment.exporting import SUFFIXES
from skyshift.files import remove, write_text
from skyshift.inference.exported import installed
from skyshift.inference.runtimes.network import HEADER_KEY

MOST_MODELS = 8


def cache_folder() -> Path:
    usual = "~/Library/Caches" if platform.system() == "Darwin" else "~/.cache"
    base = os.environ.get("XDG_CACHE_HOME") or os.environ.get("LOCALAPPDATA") or usual
    return Path(os.path.expanduser(base), "skyshift", "exports")  # noqa: PTH111 (a home may be unknown)


class CachedExports:
    """Those of one model on this machine. An export that is there has passed its check."""

    def __init__(self, weights: Path, device: str | None) -> None:
        with weights.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256")
        libraries = [(name, _version(name)) for name in installed("skyshift", *SUFFIXES)]
        # A cluster's machines may share a home folder.
        machine = platform.node(), os.environ.get("CUDA_VISIBLE_DEVICES"), device
        digest.update(ascii((HEADER_KEY, libraries, machine)).encode())
        self.folder = cache_folder() / digest.hexdigest()[:32]
        self._timings = self.folder / "seconds.json"

    def path(self, runtime: str, precision: str) -> Path:
        return self.folder / f"{runtime}-{precision}{SUFFIXES[runtime]}"

    def timings(self) -> dict[str, float]:
        """Seconds a tile, of torch and of each export by its file's name; empty until measured."""
        with suppress(OSError, ValueError, TypeError, AttributeError):
            return {name: float(s) for name, s in json.loads(self._timings.read_bytes()).items()}
        return {}

    def record(self, timings: dict[str, float]) -> None:
        write_text(self._timings, json.dumps(timings))

    def make_room(self) -> None:
        """Delete the oldest other models' exports."""
        self.folder.mkdir(parents=True, exist_ok=True)
        others = set(self.folder.parent.glob("[0-9a-f]" * 32)) - {self.folder}
        with suppress(OSError):
            for folder in sorted(others, key=lambda f: -f.stat().st_mtime)[MOST_MODELS - 1 :]:
                remove(folder)

    def discard(self) -> None:
        with suppress(OSError):
            remove(self.folder)


def _version(name: str) -> str | None:
    # A build such as onnxruntime-gpu goes by another name.
    with suppress(ImportError):
        return version(name)
    return None
