"""One walk through a folder, shared by everything that looks for files in it."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from skyshift.data.imagery.opening import IMAGE_SUFFIXES

# Labels that are stored as pictures, in Pascal VOC.
_MASKS = re.compile(r"Segmentation(Class|Object)/")


class Listing:
    """The files below `root`, as relative names with forward slashes.

    Names are plain strings because making a `Path` for each of a million files takes seconds.
    Hidden files and what archivers leave behind are skipped; links to folders are followed.
    """

    def __init__(self, root: Path) -> None:
        self.root = root
        self._by_suffix: dict[str, list[str]] = defaultdict(list)
        self._walk(str(root), "", (root.resolve(),))

    def ending(self, suffixes: Iterable[str]) -> list[str]:
        """The sorted names with one of these lower-case suffixes, in any letter case."""
        return sorted(name for suffix in suffixes for name in self._by_suffix.get(suffix, ()))

    def images(self) -> list[str]:
        return [name for name in self.ending(IMAGE_SUFFIXES) if not _MASKS.search(name)]

    def called(self, *filenames: str) -> list[str]:
        """The files with one of these lower-case names, the least deep first."""
        names = self.ending({f".{filename.rpartition('.')[2]}" for filename in filenames})
        found = [name for name in names if name.rpartition("/")[2].lower() in filenames]
        return sorted(found, key=lambda name: name.count("/"))

    def _walk(self, folder: str, prefix: str, ancestors: tuple[Path, ...]) -> None:
        with os.scandir(folder) as entries:
            for entry in entries:
                if entry.name.startswith((".", "__MACOSX")):
                    continue
                if not entry.is_dir():
                    suffix = "." + entry.name.rpartition(".")[2].lower()
                    self._by_suffix[suffix].append(prefix + entry.name)
                elif (real := Path(entry.path).resolve()) not in ancestors:
                    self._walk(entry.path, f"{prefix}{entry.name}/", (*ancestors, real))


def folder_of(name: str) -> str:
    return name.rpartition("/")[0]


def filename_of(name: str) -> str:
    return name.rpartition("/")[2]


def stem_of(name: str) -> str:
    filename = filename_of(name)
    return filename.rpartition(".")[0] or filename
