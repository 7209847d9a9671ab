"""What an unfinished `detect` leaves beside its output, so that a rerun does only the rest."""

import hashlib
import json
from pathlib import Path

from skyshift.errors import SkyshiftError
from skyshift.files import check_output, is_occupied, remove, stamp, write_text
from skyshift.inference.journal import Journal


def digest(value: object) -> str:
    return hashlib.sha256(value if isinstance(value, bytes) else ascii(value).encode()).hexdigest()[
        :32
    ]


class Progress:
    def __init__(self, out: Path) -> None:
        self.out = out
        self.folder = out.resolve().with_name(f".{out.resolve().name}.progress")
        self._record = self.folder / "run.json"
        self._earlier = json.loads(self._record.read_bytes()) if self._record.exists() else None

    def check_output(self, path: Path, overwrite: bool, inputs: tuple[Path, ...]) -> None:
        """Refuse an existing output, unless it is what the unfinished run wrote."""
        ours = self._earlier is not None and stamp(path) in (None, self._earlier["output"])
        check_output(path, overwrite or ours, inputs)

    def start(self, settings: str, overwrite: bool) -> Journal:
        """The journal of finished files: the earlier run's, if it had these `settings`."""
        if self._earlier is None or self._earlier["settings"] != settings:
            if self._earlier is not None and not overwrite:
                raise SkyshiftError(
                    f"{self.out}: an unfinished run used another model, input or settings. Repeat "
                    "that command to finish it, or pass --overwrite to start again."
                )
            remove(self.folder)
        self._settings = settings
        self.record_output()
        return Journal(self.folder / "files.jsonl")

    def record_output(self) -> None:
        write_text(
            self._record, json.dumps({"settings": self._settings, "output": stamp(self.out)})
        )

    def close(self, finished: bool) -> None:
        # A worker may have written a picture that the journal has not yet heard of.
        begun = any(self.folder.glob("*.jsonl")) or (self.out.is_dir() and is_occupied(self.out))
        if finished or not begun:
            remove(self.folder)
