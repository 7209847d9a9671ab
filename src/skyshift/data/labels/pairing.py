"""For formats with a label file an image: which file belongs to which image."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from skyshift.data.labels.collector import Collector
from skyshift.data.labels.request import Request
from skyshift.data.listing import folder_of, stem_of
from skyshift.data.splits import split_of
from skyshift.data.text import counted, read_start, some
from skyshift.errors import SkyshiftError

_KIND_OF_FILE = re.compile(r"(jpeg)?images?|imgs?|labels?|labeltxt.*|annotations?|ground.truth")
_NOT_LABELS = re.compile(
    r"classes|labels|readme.*|licen[sc]e.*|(train|val|valid|test|trainval)|.*\.aux"
)
SNIFFED_FILES = 40
NUMBER = r"[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?"


class Pair(NamedTuple):
    name: str
    image: Path
    label: str | None
    """The label file's path, if there is one."""
    split: str | None


def label_starts(request: Request, suffix: str) -> list[str]:
    """How a few of the files that are named after an image begin, leaving out empty ones."""
    if not request.path.is_dir() or not (names := request.files(suffix)):
        return []
    if suffix not in request.starts:
        stems = set(map(stem_of, request.image_names))
        # With no images at all, the format's own reader has the more useful message.
        named = (name for name in names if not stems or stem_of(name) in stems)
        starts = (read_start(f"{request.root}/{name}").strip() for name in named)
        request.starts[suffix] = list(islice(filter(None, starts), SNIFFED_FILES))
    return request.starts[suffix]


def first_rows(request: Request) -> list[str]:
    starts = label_starts(request, ".txt")
    return [line.strip() for start in starts for line in start.splitlines()[:3]]


def pair_files(request: Request, suffix: str, usual_folder: str) -> list[Pair]:
    """Pair each image with the label file of its stem.

    Where a stem repeats, the folders must agree too, apart from those that only say what kind of
    file they hold; and a file in the format's `usual_folder` beats any other.
    """
    if not request.path.is_dir():
        raise SkyshiftError(f"{request.path}: give the folder that holds the images and labels.")
    by_stem = defaultdict(list)
    for name in request.files(suffix):
        by_stem[stem_of(name)].append(name)
    repeats = Counter(map(stem_of, request.image_names))
    pairs, used = [], set()
    for name in request.image_names:
        stem, split = stem_of(name), split_of(folder_of(name))
        labels = by_stem.get(stem, [])
        if len(labels) > 1 or repeats[stem] > 1:
            place = _place(folder_of(name))
            labels = [label for label in labels if _place(folder_of(label)) == place]
            used.update(labels)
            labels = [label for label in labels if usual_folder in label.split("/")] or labels
        if len(labels) > 1:
            raise SkyshiftError(
                f"{request.path}: {some(labels)} could each label {name}. Move all but one away, "
                "or give one labels folder as the data and the images with --images."
            )
        used.update(labels)
        label = f"{request.root}/{labels[0]}" if labels else None
        split = split or (split_of(folder_of(labels[0])) if labels else None)
        pairs.append(Pair(name, request.image_root / name, label, split))
    if not pairs:
        raise SkyshiftError(
            f"{request.image_root}: holds no images. Give their folder as --images."
        )
    note_orphans(
        request, [name for names in by_stem.values() for name in names if name not in used]
    )
    return pairs


def note_orphans(request: Request, unused: list[str]) -> None:
    if orphans := [name for name in unused if not _NOT_LABELS.fullmatch(stem_of(name).lower())]:
        request.notes.append(
            f"Skipped {counted(len(orphans), 'label file')} with no image: {some(orphans)}."
        )


def label_files(pairs: list[Pair], found: Collector) -> Iterator[tuple[int, str]]:
    """Add the images of the chosen splits to `found`, and yield each one that has a label file.

    An image without a file is background, unless the request is for partly labelled data or its
    whole split has no labels: then it is unlabelled.
    """
    request = found.request
    with_labels = {pair.split for pair in pairs if pair.label}
    chosen = request.choose({pair.split for pair in pairs}, with_labels)
    repeats = Counter(pair.name for pair in pairs)
    if shared := [name for name, count in repeats.items() if count > 1]:
        request.notes.append(
            f"The same image is in two splits, which flatters any score "
            f"({counted(len(shared), 'case')}): {some(shared)}."
        )
    once: dict[str, Pair] = {}
    for pair in pairs:
        if pair.split in chosen:
            once.setdefault(pair.name, pair)
    pairs = list(once.values())
    if not chosen & with_labels:
        raise SkyshiftError(
            f"{request.path}: none of its {counted(len(pairs), 'image')} has a label file. Each "
            "needs one with its own stem, beside it or in a labels folder beside the images folder."
        )
    missing: dict[bool, list[str]] = {True: [], False: []}
    for name, path, label, split in pairs:
        labelled = bool(label) or (split in with_labels and not request.partly_labelled)
        image = found.add_image(name, path, labelled=labelled, split=split)
        if label:
            yield image, label
        else:
            missing[labelled].append(name)
    for labelled, names in missing.items():
        if names:
            request.notes.append(
                f"No labels for {counted(len(names), 'image')}, taken as "
                f"{'background' if labelled else 'unlabelled'}: {some(names)}."
            )


def bad_row(path: str | Path, line: int, text: str, expected: str) -> SkyshiftError:
    return SkyshiftError(
        f"{path}, line {line}: cannot read {text[:80]!r}. Expected {expected}. "
        "Mend the row, or name the right format with --format."
    )


@lru_cache(maxsize=4096)
def _place(folder: str) -> tuple[str, ...]:
    parts = folder.lower().split("/")
    return tuple(part for part in parts if part and not _KIND_OF_FILE.fullmatch(part))
