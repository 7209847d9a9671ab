"""Making a folder's results anew, while the earlier ones stay in their place."""

from collections.abc import Callable
from pathlib import Path

from skyshift.console import note
from skyshift.files import remove

FOLDER = ".replacement"


class Replacement:
    """`folder` is where to work: `out` itself, or a folder in it if a replacement is under way.

    One is if it is to `begin`, or if an interrupted one left `record`, the file of its settings.
    """

    def __init__(self, out: Path, record: str, begin: bool = False) -> None:
        self.out, self._record = out, out / FOLDER / record
        self.under_way = begin or self._record.is_file()
        self.folder = out / FOLDER if self.under_way else out

    def announce(self) -> None:
        if self.under_way:
            note(
                f"The results in {self.out} stay until the new ones are complete. After an "
                "interruption, leave out --overwrite to resume."
            )

    def finish(self, clear: Callable[[], None]) -> None:
        """Move the new results to `out`, once `clear` has deleted the earlier ones there."""
        if not self.under_way:
            return
        # In the order of writing, but the record last: until it goes, a repeat mends a kill.
        files = [file for file in self.folder.rglob("*") if file.is_file()]
        files.sort(key=lambda file: (file == self._record, file.stat().st_mtime_ns))
        clear()
        for file in files:
            place = self.out / file.relative_to(self.folder)
            place.parent.mkdir(parents=True, exist_ok=True)
            file.replace(place)
        remove(self.folder)
