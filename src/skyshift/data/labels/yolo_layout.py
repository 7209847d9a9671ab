"""Where a YOLO data set's images and class names are: `data.yaml`, Darknet's files, or neither."""

import os
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import yaml

from skyshift.data.imagery.opening import IMAGE_SUFFIXES
from skyshift.data.labels.pairing import Pair, note_orphans, pair_files
from skyshift.data.labels.request import Request
from skyshift.data.listing import Listing, folder_of
from skyshift.data.splits import split_of
from skyshift.data.text import MAX_SMALL_BYTES, read_lines, read_start, read_text, some
from skyshift.errors import SkyshiftError

SPLIT_KEYS = {"train": "train", "val": "val", "valid": "val", "validation": "val", "test": "test"}
_NOTHING: tuple[object, ...] = ("", "null", "None", "~", [])
MAX_CLASSES = 100_000
_DESCRIBES = re.compile(r"""(^|[{,])\s*["']?(names|nc)["']?\s*[:=]""", re.MULTILINE | re.IGNORECASE)


class _TextLoader(yaml.BaseLoader):
    """Builds no objects, and keeps class names such as `no` and `007` as text."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        keys = Counter(key.value for key, _ in node.value if isinstance(key, yaml.ScalarNode))
        if repeated := [key for key, count in keys.items() if count > 1]:
            raise yaml.YAMLError(f"it has `{repeated[0]}` twice")
        return super().construct_mapping(node, deep)


def find_description(request: Request) -> Path | None:
    """The `data.yaml` or `obj.data` that the user gave, or that is at the top of their folder."""
    paths = [request.root / n for n in request.files(".yaml", ".yml", ".data") if "/" not in n]
    if request.path.is_dir():
        paths = [path for path in paths if path.stem == "data"] or [
            path for path in paths if _DESCRIBES.search(read_start(path, 65536))
        ]
    if len(paths) > 1:
        raise SkyshiftError(
            f"{request.path}: holds {some([path.name for path in paths])}. "
            "Give the one to use, in place of the folder."
        )
    return paths[0] if paths else None


def read_layout(request: Request) -> tuple[list[Pair], list[str] | None]:
    """The images with their label files, and the class names if any file gives them."""
    path = find_description(request)
    if path is None:
        return pair_files(request, ".txt", "labels"), _nearby_names(request)
    settings = _read_settings(path)
    names = _class_names(path, settings)
    entries = {key: settings[key] for key in SPLIT_KEYS if settings.get(key, "") not in _NOTHING}
    if not entries:
        return pair_files(replace(request, path=request.root), ".txt", "labels"), names
    home = path.parent
    bases = [home]
    if isinstance(stated := settings.get("path"), str) and stated:
        # A relative `path` is often relative to a data sets folder that is not known here.
        stated = stated.replace("\\", "/")
        bases = [home / stated, home, home.parent / stated, home / Path(stated).name]
    bases = [request.images, *bases] if request.images else bases
    top = f"{os.path.abspath(home)}/"  # noqa: PTH100
    pairs: dict[tuple[str, str], Pair] = {}
    absent = {}
    for key, value in entries.items():
        for entry in value if isinstance(value, list) else [value]:
            if not isinstance(entry, str):
                raise SkyshiftError(
                    f"{path}: `{key}` must be a folder, a .txt list or a list of those."
                )
            if (place := _locate(entry, bases)) is None:
                absent[SPLIT_KEYS[key]] = f"`{key}: {entry}`"
                continue
            for image in _images_in(place, bases):
                name, split = image.removeprefix(top), SPLIT_KEYS[key]
                pairs[split, name] = Pair(name, Path(image), _label_of(image), split)
    needed = request.split or ("train" if request.use == "train" else "")
    if not pairs or any(split in needed for split in absent):
        raise SkyshiftError(
            f"{path}: found no images for {some(list(absent.values()) or list(entries))}. "
            "Write each path relative to this file."
        )
    if absent:
        request.notes.append(f"{path.name} names {some(list(absent.values()))}: not found.")
    _note_unused_labels(request, list(pairs.values()))
    return list(pairs.values()), names


def write_description(
    folder: Path, classes: Sequence[str], parts: Mapping[str | None, str]
) -> None:
    """Write `data.yaml`. `parts` has each split's folder; images in no split are to train on."""
    entries: dict[str, list[str]] = {}
    for split, name in parts.items():
        entries.setdefault(split or "train", []).append(f"{name}/images".lstrip("/"))
    settings = {key: paths if paths[1:] else paths[0] for key, paths in entries.items()}
    names = dict(enumerate(classes))
    text = yaml.safe_dump({**settings, "names": names}, allow_unicode=True, sort_keys=False)
    hint = "" if "val" in entries else "# Some trainers also need `val:`, with other images.\n"
    (folder / "data.yaml").write_text(hint + text, encoding="utf-8")


def _read_settings(path: Path) -> dict[str, Any]:
    if path.suffix == ".data":
        items = (text.partition("=") for _, text in read_lines(path))
        settings: Any = {key.strip(): value.strip() for key, _, value in items}
        settings["nc"] = settings.get("classes")
    else:
        try:
            settings = yaml.load(read_text(path, MAX_SMALL_BYTES), _TextLoader)
        except (yaml.YAMLError, RecursionError) as error:
            problem = " ".join(str(error).replace('in "<unicode string>",', "at").split())
            raise SkyshiftError(f"{path}: malformed YAML ({problem[:200]}). Mend it.") from None
    if not isinstance(settings, dict):
        raise SkyshiftError(f"{path}: not a YOLO description, which has `train:` and `names:`.")
    return {key.strip().lower(): value for key, value in settings.items()}


def _class_names(path: Path, settings: dict[str, Any]) -> list[str] | None:
    names, count = settings.get("names") or None, settings.get("nc") or None
    if count is not None and not (
        isinstance(count, str) and count.isdecimal() and int(count) <= MAX_CLASSES
    ):
        raise SkyshiftError(f"{path}: `nc` must be the number of classes. Mend or delete it.")
    if isinstance(names, str):
        if (listed := _locate(names, [path.parent])) is None or listed.is_dir():
            raise SkyshiftError(f"{path}: `names` must be a list, or a file that exists: {names}")
        names = [text for _, text in read_lines(listed)]
    elif isinstance(names, dict):
        if set(names) != set(map(str, range(len(names)))):
            raise SkyshiftError(f"{path}: number the `names` from 0 to {len(names) - 1}.")
        names = [names[str(index)] for index in range(len(names))]
    if names is None:
        return None if count is None else [f"class_{index}" for index in range(int(count))]
    if not all(isinstance(name, str) and name.strip() for name in names):
        raise SkyshiftError(f"{path}: each entry of `names` must be one name. Mend it.")
    if count is not None and int(count) != len(names):
        raise SkyshiftError(f"{path}: `nc` is {count} but `names` has {len(names)}. Mend one.")
    return [name.strip() for name in names]


def _nearby_names(request: Request) -> list[str] | None:
    """Names from a list in the folder, or from the `data.yaml` of which this is one split."""
    if lists := request.listing.called("classes.txt") or request.files(".names"):
        versions = {tuple(text for _, text in read_lines(request.root / name)) for name in lists}
        if len(versions) > 1:
            raise SkyshiftError(f"{request.path}: {some(lists)} list different classes. Keep one.")
        return list(versions.pop())
    above = request.root.resolve().parent / "data.yaml"
    return _class_names(above, _read_settings(above)) if above.is_file() else None


def _locate(entry: str, bases: list[Path]) -> Path | None:
    """Find a path, dropping leading folders (`../`, `data/`, another machine's) if need be."""
    parts = entry.strip().replace("\\", "/").split("/")
    split = split_of("/".join(parts[-3:]))
    tails = ("/".join(parts[start:]) for start in range(max(1, len(parts) - 12), len(parts)))
    # A missing `valid/images` is not `images`.
    for tail in ("/".join(parts), *(t for t in tails if t and split in (None, split_of(t)))):
        for base in bases:
            if os.path.exists(base / tail):  # noqa: PTH110 (false for a name too long)
                return Path(os.path.abspath(base / tail))  # noqa: PTH100
    return None


def _images_in(place: Path, bases: list[Path]) -> list[str]:
    if place.is_dir():
        return [f"{place}/{name}" for name in Listing(place).images()]
    if place.suffix.lower() in IMAGE_SUFFIXES:
        return [str(place)]
    images = []
    folders: dict[str, str] = {}
    for line, text in read_lines(place, 16 * MAX_SMALL_BYTES):
        folder, _, filename = text.replace("\\", "/").rpartition("/")
        if folder not in folders:
            if (image := _locate(text, [place.parent, *bases])) is None:
                raise SkyshiftError(f"{place}, line {line}: no image {text[:200]}. Mend the path.")
            folders[folder] = str(image.parent)
        images.append(f"{folders[folder]}/{filename}")
    return images


def _label_of(image: str) -> str | None:
    beside = f"{image.rpartition('.')[0]}.txt"
    apart = "/labels/".join(beside.rsplit("/images/", 1))
    return next((path for path in (apart, beside) if os.path.isfile(path)), None)  # noqa: PTH113


def _note_unused_labels(request: Request, pairs: list[Pair]) -> None:
    used = {pair.label for pair in pairs if pair.label}
    unused = [
        name
        for folder in sorted(set(map(folder_of, used)))
        for name in sorted(os.listdir(folder))  # noqa: PTH208
        if name.endswith(".txt") and name[0] != "." and f"{folder}/{name}" not in used
    ]
    note_orphans(request, unused)
