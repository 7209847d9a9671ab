"""What every reader is given: the user's path and options."""

from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from skyshift.data.listing import Listing
from skyshift.data.splits import Use, choose_splits


@dataclass
class Request:
    """See `skyshift.data.reading.read_dataset` for the options."""

    path: Path
    images: Path | None = None
    split: str | None = None
    use: Use | None = None
    partly_labelled: bool = False
    gsd_m: float | None = None
    area: Path | None = None
    point_size: float | None = None
    voc_origin: int | None = None
    notes: list[str] = field(default_factory=list)
    """What to tell the user; readers add to it."""
    starts: dict[str, list[str]] = field(default_factory=dict)
    """By suffix, the beginnings of label files that were read to recognise the format."""

    @cached_property
    def root(self) -> Path:
        return self.path if self.path.is_dir() else self.path.parent

    @cached_property
    def listing(self) -> Listing:
        return Listing(self.root)

    @cached_property
    def image_root(self) -> Path:
        return self.images or self.root

    @cached_property
    def image_names(self) -> list[str]:
        """Every image below `image_root`."""
        return (Listing(self.images) if self.images else self.listing).images()

    def files(self, *suffixes: str) -> list[str]:
        """Names below `root`: the file that the user gave, or the folder's, with these suffixes."""
        if self.path.is_dir():
            return self.listing.ending(suffixes)
        return [self.path.name] if self.path.suffix.lower() in suffixes else []

    def choose(
        self, present: Collection[str | None], labelled: Collection[str | None] = ()
    ) -> set[str | None]:
        """The splits to read, of those `present`."""
        chosen, notes = choose_splits(self.path, present, labelled, self.split, self.use)
        self.notes += notes
        return chosen
