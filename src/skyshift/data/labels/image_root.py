"""For formats with one file for many images: where the images that it names are."""

import os
from pathlib import Path

from skyshift.data.labels.request import Request
from skyshift.data.listing import filename_of, folder_of
from skyshift.data.splits import split_of
from skyshift.errors import SkyshiftError

PROBES = 20


def find_image_root(
    request: Request, labels: Path, written: list[str], split: str | None
) -> tuple[Path, list[str]]:
    """A folder, and each of the `written` file names as a name below it.

    Folders near the label file are tried with a few of the names. If none has them, the names'
    own folders are taken to be those of another machine, and the bare file names are tried.
    """
    for names in (written, [filename_of(name) for name in written]):
        probes = names[:: max(1, len(names) // PROBES)]
        if (folder := _best_folder(request, labels, probes, split)) is not None:
            break
        if len(set(map(filename_of, written))) < len(set(written)):
            break
    if folder is None:
        raise SkyshiftError(
            f"{labels}: cannot find its images, such as {written[0]}, in or near "
            f"{request.images or labels.parent}. Give their folder with --images."
        )
    root = _absolute(request.image_root)
    if not request.path.is_dir() or not folder.is_relative_to(root):
        return folder, [name.removeprefix("./") for name in names]
    prefix = "".join(f"{part}/" for part in folder.relative_to(root).parts)
    return request.image_root, [
        name if name.startswith("/") else prefix + name.removeprefix("./") for name in names
    ]


def _best_folder(
    request: Request, labels: Path, probes: list[str], split: str | None
) -> Path | None:
    home = _absolute(request.images or labels.parent)
    rings = [lambda: [home], lambda: _below(home)]
    if request.images is None:
        rings.append(lambda: [home.parent, *_below(home.parent)])
    for ring in rings:
        hits = {
            folder: sum(os.path.isfile(folder / name) for name in probes)  # noqa: PTH113
            for folder in ring()
        }
        if not (most := max(hits.values(), default=0)):
            continue
        best = [folder for folder, count in hits.items() if count == most]
        # Halves of one scene share file names, so `target_labels.json` must pick `target/`.
        words = {labels.stem.lower(), *labels.stem.lower().replace("-", "_").split("_")}
        named = [f for f in hits if hits[f] and _named(f, home.parent, probes[0], words, split)]
        best = [
            folder for folder in named if hits[folder] == max(map(hits.__getitem__, named))
        ] or best
        if len({folder.resolve() for folder in best}) > 1:
            raise SkyshiftError(
                f"{labels}: its images could be those in {best[0]} or in {best[1]}. "
                "Choose with --images."
            )
        return best[0]
    return None


def _named(folder: Path, top: Path, probe: str, words: set[str], split: str | None) -> bool:
    """Whether the label file's name or split points to this folder."""
    below = folder.relative_to(top).parts[-2:]
    own = [part for part in below if part.lower() not in ("images", "annotations")][-1:]
    in_split = split is not None and split_of("/".join((*own, folder_of(probe)))) == split
    return in_split or any(part.lower() in words for part in own)


def _below(folder: Path, depth: int = 2) -> list[Path]:
    try:
        with os.scandir(folder) as entries:
            children = sorted(Path(e.path) for e in entries if e.is_dir() and e.name[0] != ".")
    except PermissionError:
        return []
    deeper = [path for child in children for path in _below(child, depth - 1)] if depth > 1 else []
    return children + deeper


def _absolute(path: Path) -> Path:
    return Path(os.path.abspath(path))  # noqa: PTH100 (resolve would follow links)
