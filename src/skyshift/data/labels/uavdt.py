"""UAVDT: video frames in a folder a sequence, with box, ignore and attribute files for each."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from skyshift.data.dataset import ANY_CLASS, Dataset
from skyshift.data.labels.collector import Collector
from skyshift.data.labels.pairing import bad_row
from skyshift.data.labels.request import Request
from skyshift.data.listing import filename_of, folder_of, stem_of
from skyshift.data.splits import split_of
from skyshift.data.text import counted, read_lines, read_text, some
from skyshift.errors import SkyshiftError

CLASSES = ("car", "truck", "bus")
BANDS = {"low": 20.0, "medium": 50.0, "high": 90.0}
"""The height that stands for each band: 10 to 30 m, 30 to 70 m, and above 70 m."""

_FRAME = re.compile(r"img(\d+)")
_EXPECTED = "`frame,id,left,top,width,height,out_of_view,occlusion,category`"


def recognise(request: Request) -> bool:
    return bool(_by_sequence(request, "_gt_whole.txt"))


def read(request: Request) -> Dataset:
    """`request.split` may also name altitude bands, as in `train,low`."""
    truths, regions = (_by_sequence(request, f"_gt_{kind}.txt") for kind in ("whole", "ignore"))
    frames = _frames(request)
    if not (sequences := sorted(truths.keys() & frames.keys())):
        raise SkyshiftError(
            f"{request.path}: UAVDT needs GT/<sequence>_gt_whole.txt and "
            "<sequence>/img000001.jpg. Give a folder that holds both, or the frames with --images."
        )
    if absent := sorted(truths.keys() - frames.keys()):
        request.notes.append(
            f"Skipped {counted(len(absent), 'sequence')} with no frames: {some(absent)}."
        )
    found = Collector(request, CLASSES)
    unlabelled = 0
    for sequence, facts in _chosen(request, sequences).items():
        rows = list(_rows(request.root / truths[sequence], classed=True))
        last = max((frame for frame, _, _ in rows), default=0)
        if sequence in regions:
            rows += _rows(request.root / regions[sequence], classed=False)
        images, size = {}, None
        for number, name in sorted(frames[sequence].items()):
            images[number] = found.add_image(
                name, request.image_root / name, size, labelled=number <= last, **facts
            )
            size = found.sources[-1].size
            unlabelled += number > last
        for number, category, box in rows:
            if number in images and number <= last:
                found.add_box(images[number], category, box, ignore=category == ANY_CLASS)
        if lost := {number for number, _, _ in rows} - images.keys():
            request.notes.append(f"{sequence} has labels for {counted(len(lost), 'absent frame')}.")
    if unlabelled:
        request.notes.append(
            f"Took {counted(unlabelled, 'frame')} after a sequence's last label as unlabelled."
        )
    return found.dataset("uavdt", (1, 2, 3))


def described_frames(request: Request) -> dict[str, dict[str, Any]]:
    """By image name, what M_attr says of the chosen frames; nothing for any other folder.

    No box is read, so this serves an unlabelled target.
    """
    attributes = _by_sequence(request, "_attr.txt")
    if not attributes or not attributes.keys() & (frames := _frames(request)).keys():
        return {}
    # A band alone means its training sequences, as it does for labelled data.
    use = request.use or ("train" if request.split else None)
    chosen = _chosen(replace(request, use=use), frames)
    return {name: facts for key, facts in chosen.items() for name in frames[key].values()}


def _frames(request: Request) -> dict[str, dict[int, str]]:
    frames: dict[str, dict[int, str]] = defaultdict(dict)
    for name in request.image_names:
        if frame := _FRAME.fullmatch(stem_of(name)):
            sequence = filename_of(folder_of(name)) or request.image_root.name
            frames[sequence][int(frame[1])] = name
    return frames


def _chosen(request: Request, sequences: Iterable[str]) -> dict[str, dict[str, Any]]:
    """The sequences that the request's split and bands ask for, each with its samples' fields."""
    attributes = _by_sequence(request, "_attr.txt")
    bands = {name: _band(request.root / file) for name, file in attributes.items()}
    splits = {name: split_of(folder_of(attributes.get(name, ""))) for name in sequences}
    words = [word.strip().lower() for word in (request.split or "").split(",")]
    wanted = BANDS.keys() & words
    asked = ",".join(word for word in words if word not in BANDS) or None
    chosen = replace(request, split=asked).choose(set(splits.values()))
    kept = [s for s in splits if splits[s] in chosen and (not wanted or bands.get(s) in wanted)]
    if not kept:
        raise SkyshiftError(f"{request.path}: no sequence in M_attr fits --split {request.split}.")
    if any(map(bands.get, kept)):
        request.notes.append("UAVDT states altitude bands: using 20, 50 and 90 m for the three.")
    return {
        s: {"altitude_m": BANDS.get(bands.get(s) or ""), "sequence": s, "split": splits[s]}
        for s in kept
    }


def _by_sequence(request: Request, ending: str) -> dict[str, str]:
    names = (name for name in request.files(".txt") if name.endswith(ending))
    return {filename_of(name).removesuffix(ending).strip(): name for name in names}


def _rows(path: Path, classed: bool) -> Iterator[tuple[int, int, tuple[float, ...]]]:
    for line, text in read_lines(path):
        try:
            frame, _, x, y, width, height, _, _, category = map(float, text.rstrip(",").split(","))
        except ValueError:
            raise bad_row(path, line, text, _EXPECTED) from None
        if not frame.is_integer() or (classed and category not in (1, 2, 3)):
            raise bad_row(path, line, text, f"{_EXPECTED}, with a category from 1 to 3")
        yield int(frame), int(category) - 1 if classed else ANY_CLASS, (x, y, x + width, y + height)


def _band(path: Path) -> str | None:
    flags = re.findall(r"[^\s,]+", text := read_text(path))
    if len(flags) != 10 or not set(flags) <= {"0", "1"}:
        raise bad_row(path, 1, text.strip(), "ten flags of 0 or 1")
    marked = [band for band, flag in zip(BANDS, flags[3:6], strict=True) if flag == "1"]
    return marked[0] if len(marked) == 1 else None
