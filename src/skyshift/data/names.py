"""Finding which image a name in a table or a results file means."""

from collections import defaultdict
from collections.abc import Iterable
from unicodedata import normalize

from skyshift.data.listing import stem_of

IMAGE_COLUMN = ("image", "file_name", "image_name", "image_path", "image_id", "file", "name")
"""What the column that names an image may be called."""


class NameIndex:
    """Looks up images by a name that may be relative to another folder, or lack its suffix."""

    def __init__(self, names: Iterable[str]) -> None:
        self._names = [normalize("NFC", name) for name in names]
        self._by_stem: dict[str, list[int]] = defaultdict(list)
        self._by_name: dict[str, list[int]] = defaultdict(list)
        for index, name in enumerate(self._names):
            self._by_name[name].append(index)
            self._by_stem[stem_of(name)].append(index)

    def find(self, name: str) -> list[int]:
        """The images that `name` can mean: one if all is well, several if it is ambiguous."""
        # macOS and other systems spell an accented letter with different characters.
        name = normalize("NFC", name).replace("\\", "/").removeprefix("./")
        if name in self._by_name:
            return self._by_name[name]
        near = self._by_stem.get(stem_of(name), [])
        found = [index for index in near if _same_end(self._names[index], name)]
        return found or [
            index
            for index in self._by_stem.get(name.rpartition("/")[2], ())
            if _same_end(self._names[index].rpartition(".")[0], name)
        ]


def _same_end(a: str, b: str) -> bool:
    return f"/{a}".endswith(f"/{b}") or b.endswith(f"/{a}")
