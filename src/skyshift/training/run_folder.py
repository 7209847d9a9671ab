"""A run's folder: its files, and whether a command starts it, resumes it or is refused."""

import hashlib
import tomllib
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import tomli_w
from pydantic import BaseModel, ValidationError

from skyshift.data.dataset import Dataset
from skyshift.errors import SkyshiftError
from skyshift.files import check_output, remove, stamp, write_text
from skyshift.models.storage import MODEL_FILE

MOST_HASHED_BYTES = 2e9
"""Of one input: a few seconds' reading. Larger ones are known only by sizes and times."""


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @property
    def config(self) -> Path:
        return self.path / "config.toml"

    @property
    def model(self) -> Path:
        """Written last: a run that has it is finished."""
        return self.path / MODEL_FILE

    @property
    def unadapted(self) -> Path:
        return self.path / "unadapted.safetensors"

    @property
    def metrics(self) -> Path:
        return self.path / "metrics.jsonl"

    @property
    def summary(self) -> Path:
        return self.path / "summary.json"

    @property
    def report(self) -> Path:
        return self.path / "report.html"

    @property
    def checkpoints(self) -> Path:
        return self.path / "checkpoints"

    def recorded(self) -> dict[str, Any]:
        """The configuration of the run that is already here, if there is one."""
        config = read_toml(self.config) if self.config.is_file() else {}
        data = config.get("data")
        return config if isinstance(data, dict) and "fingerprint" in str(data) else {}

    def check(self, overwrite: bool, inputs: tuple[Path, ...]) -> None:
        """Refuse, before any slow work, a folder that holds anything but an unfinished run."""
        if self.path.is_file():
            raise SkyshiftError(
                f"{self.path}: is a file, and a run is a folder. Choose another --out."
            )
        unfinished = not overwrite and bool(self.recorded()) and not self.model.exists()
        check_output(self.path, overwrite or unfinished, inputs)

    def check_same(self, config: dict[str, Any], settings: type[BaseModel]) -> None:
        """`settings` gives their defaults to settings that are newer than the run."""
        if not (recorded := self.recorded()):
            return
        data = recorded.pop("data")
        with suppress(ValidationError):
            recorded = settings.model_validate(recorded).model_dump(exclude_none=True)
        old, new = (tomllib.loads(tomli_w.dumps(c)) for c in (recorded | {"data": data}, config))
        for name in old["data"].keys() & new["data"].keys():
            _excuse_copying(old["data"][name], new["data"][name])
        if changes := list(_changes(old, new)):
            raise SkyshiftError(
                f"{self.path}: holds a run with other settings or data ({'; '.join(changes)}). "
                "Restore these to resume it, or pass --overwrite to start again."
            )

    def clear(self) -> None:
        """Delete what a run wrote, and nothing else."""
        results = (self.model, self.unadapted, self.metrics, self.summary, self.report)
        for path in (*self.checkpoints.glob("*.skyshift.pt"), *results, self.config):
            remove(path)

    def start(self, config: dict[str, Any], overwrite: bool) -> None:
        if overwrite:
            self.clear()
        write_text(self.config, tomli_w.dumps(config))

    def checkpoint(self, phase: str) -> Path:
        return self.checkpoints / f"{phase}.skyshift.pt"


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise SkyshiftError(
            f"{path}: not valid TOML in UTF-8: {error}. Mend it and run again."
        ) from error


def identity(data: Dataset) -> dict[str, str]:
    """What `config.toml` records of an input. `contents` is the same for a copy of its files."""
    known = {
        "path": str(data.path.resolve()) if data.path else "",
        "fingerprint": fingerprint(data),
    }
    files = {sample.image.path for sample in data.samples}
    if sum(file.stat().st_size for file in files if file) <= MOST_HASHED_BYTES:
        known["contents"] = fingerprint(data, contents)
    return known


def contents(file: Path) -> str:
    status = file.stat()
    return _hashed(file.absolute(), status.st_size, status.st_mtime_ns, status.st_ctime_ns)


@cache  # a comparison asks again for each of its runs
def _hashed(file: Path, *_version: int) -> str:
    with file.open("rb") as opened:
        return hashlib.file_digest(opened, "sha256").hexdigest()[:16]


def fingerprint(data: Dataset, mark: Callable[[Path], Iterable | None] = stamp) -> str:
    """Changes when a label, an image file or what is known of an image changes."""
    digest = hashlib.sha256(repr(data.classes).encode())
    for sample in data.samples:
        file = sample.image.path and tuple(mark(sample.image.path) or ())
        digest.update(repr((sample.name, file, sample.altitude_m, sample.gsd_m)).encode())
        for labels in (
            sample.boxes,
            sample.classes,
            sample.ignore,
            sample.occupied,
            -sample.vacant,
        ):
            digest.update(labels.tobytes())
    return digest.hexdigest()[:16]


def _excuse_copying(old: Any, new: Any) -> None:
    """Of two records of an input, leave only the parts that show whether it has changed."""
    if not isinstance(old, dict) or not isinstance(new, dict):
        return
    if "contents" not in old or "contents" not in new:
        old.pop("contents", None)
        new.pop("contents", None)
    elif old["contents"] == new["contents"]:
        old["fingerprint"] = new["fingerprint"]


def _changes(old: dict[str, Any], new: dict[str, Any], *, prefix: str = "") -> Iterator[str]:
    for key in sorted(old.keys() | new.keys()):
        before, after = old.get(key), new.get(key)
        if isinstance(before, dict) and isinstance(after, dict):
            yield from _changes(before, after, prefix=f"{prefix}{key}.")
        elif before != after:
            yield f"{prefix}{key} was {before}, is now {after}"
