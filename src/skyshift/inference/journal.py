"""Detections that survive an interruption."""

import json
from contextlib import suppress
from pathlib import Path

import numpy as np

from skyshift.boxes import Detections
from skyshift.files import writing


class Journal:
    """Finished pieces of work by key, one line of a file each. A torn line counts as not done."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.done: dict[str, Detections] = {}
        if path.exists():
            with path.open("rb") as file:
                for line in file:
                    with suppress(ValueError):
                        key, rows = json.loads(line)
                        table = np.array(rows, float).reshape(-1, 6)
                        self.done[key] = Detections(
                            table[:, :4], table[:, 4], table[:, 5].astype(int)
                        )

    def add(self, key: str, found: Detections) -> None:
        self.done[key] = found
        rows = np.column_stack([found.boxes, found.scores, found.classes]).tolist()
        with writing(self.path):
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with self.path.open("a", encoding="utf-8") as file:
                # The line break comes first, to close a line that a kill left open.
                file.write("\n" + json.dumps([key, rows]))
