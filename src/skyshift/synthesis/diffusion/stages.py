"""Work cached in folders that are named after all that the work depends on."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python

from skyshift.files import PARTIAL, remove, write_text

RECORD = "stage.json"


@dataclass(frozen=True)
class Stage:
    folder: Path
    record: dict[str, Any]

    @staticmethod
    def plan(root: Path, name: str, *after: "Stage", **settings: Any) -> "Stage":
        """Other settings, or other stages before it, give another folder."""
        record = {"after": [stage.folder.name for stage in after], **to_jsonable_python(settings)}
        key = hashlib.sha256(json.dumps(record, sort_keys=True).encode()).hexdigest()[:10]
        return Stage(root / f"{name}-{key}", record)

    @property
    def checkpoint(self) -> Path:
        return self.folder / "checkpoint.pt"

    @property
    def done(self) -> bool:
        return (self.folder / "done.json").is_file()

    @property
    def facts(self) -> dict[str, Any]:
        """What the stage found; nothing until it is done."""
        return json.loads((self.folder / "done.json").read_bytes()) if self.done else {}

    def start(self) -> None:
        write_text(self.folder / RECORD, json.dumps(self.record, indent=2))

    def finish(self, facts: dict[str, Any] | None = None) -> None:
        write_text(self.folder / "done.json", json.dumps(facts or {}))
        remove(self.checkpoint)


def stages_in(root: Path) -> list[Path]:
    """With what a kill left of any that was being deleted."""
    return [*(file.parent for file in root.glob(f"[!.]*/{RECORD}")), *root.glob(f".*{PARTIAL}*")]
