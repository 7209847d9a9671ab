"""For a label file that names many images: which folder those names are relative to."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from skyshift.data.labels.request import Request
from skyshift.data.listing import filename_of, folder_of
from skyshift.data.splits import split_of
from skyshift.errors import SkyshiftError

PROBES = 20
_HOLDS_ONLY_LABELS = re.compile(
    r"^(ann(otation)?s?|labels?|jsons?|coco|gt)([-_].*)?$", re.IGNORECASE
)


def find_image_root(
    request: Request, labels: Path, written: list[str], split: str | None
) -> tuple[Path, list[str]]:
    """A folder, and each of the `written` file names as a name below it.

    Folders near the label file are tried with a few of the names. If none has them, the names'
    own folders are taken to be those of another machine, and the bare file names are tried.
    Images that are nowhere are no error yet, as scoring a results file needs none.
    """
    names = [name.removeprefix("./") for name in written]
    folder = _best_folder(request, labels, names, split)
    if folder is None:
        bare = [filename_of(name) for name in names]
        if bare != names and len(set(bare)) == len(set(names)):
            folder = _best_folder(request, labels, bare, split)
            names = bare if folder else names
    folder = folder or _absolute(request.images or labels.parent)
    root = _absolute(request.image_root)
    if not request.path.is_dir() or not folder.is_relative_to(root):
        return folder, names
    prefix = "".join(f"{part}/" for part in folder.relative_to(root).parts)
    return request.image_root, [name if name[:1] == "/" else prefix + name for name in names]


def _best_folder(
    request: Request, labels: Path, names: list[str], split: str | None
) -> Path | None:
    probes = names[:: max(1, len(names) // PROBES)]
    home = _absolute(request.images or labels.parent)
    words = {labels.stem.lower(), *re.split(r"[-_. ]", labels.stem.lower())}
    for top, folders in _rings(home, outwards=request.images is None):
        hits, named = {}, {}
        for folder in folders:
            own = [part.lower() for part in folder.relative_to(top).parts]
            folder_split = split_of("/".join((*own, folder_of(probes[0]))))
            if own and split and folder_split not in (split, None):
                continue
            if count := sum(os.path.isfile(folder / name) for name in probes):  # noqa: PTH113
                hits[folder] = count
                # Halves of a scene share file names, so `target_labels.json` must pick `target/`.
                if (split and folder_split == split) or words & {*own} - {"images", "annotations"}:
                    named[folder] = count
        if not (likely := named or hits):
            continue
        best = [folder for folder, count in likely.items() if count == max(likely.values())]
        if len({folder.resolve() for folder in best}) > 1:
            raise SkyshiftError(
                f"{labels}: its images could be those in {best[0]} or in {best[1]}. "
                "Choose with --images."
            )
        if not named and best[0] not in (top, top / "images"):
            request.notes.append(f"Taking the images of {labels.name} from {best[0]}.")
        return best[0]
    return None


def _rings(home: Path, outwards: bool) -> Iterator[tuple[Path, list[Path]]]:
    """Ever wider sets of folders, each with the one that they are below."""
    yield home, [home]
    yield home, _below(home)
    # Beside any other folder lie other data sets, which may well use the same file names.
    if outwards and _HOLDS_ONLY_LABELS.search(home.name):
        yield home.parent, [home.parent, *_below(home.parent)]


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
