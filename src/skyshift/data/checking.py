"""Finding missing and damaged images before a long job starts."""

import os
import warnings
from concurrent.futures import ThreadPoolExecutor

from skyshift.data.dataset import Dataset, Sample
from skyshift.data.text import counted, some
from skyshift.errors import SkyshiftError

DECODED_BYTES = 200 * 1024**2
DECODED_IMAGES = 4000
"""Up to these, every image is decoded: a few seconds' work."""

# How a file starts, and what one that was not cut short has near its end.
_SIGNATURES = {b"\xff\xd8\xff": b"\xff\xd9", b"\x89PN": b"IEND"}


def check_images(dataset: Dataset) -> None:
    """Refuse a data set with a missing or damaged image, naming it."""
    missing, damaged = image_problems(dataset)
    if missing:
        raise SkyshiftError(
            f"{dataset.path}: cannot find {counted(len(missing), 'image')}: {some(missing)}. "
            "Restore each, remove it from the labels, or give the right folder with --images."
        )
    if damaged:
        rest = f" ({len(damaged) - 1:,} more: see `skyshift inspect`.)" if damaged[1:] else ""
        raise SkyshiftError(damaged[0] + rest)


def image_problems(dataset: Dataset) -> tuple[list[str], list[str]]:
    """The paths of missing images, and a message for each damaged one.

    Every file's first and last bytes are checked. Those that look wrong are decoded, and so is an
    even spread of the rest, which in a data set of ordinary size is all of them.
    """
    missing: list[str] = []
    doubtful: list[Sample] = []
    sound: list[Sample] = []
    seen, total = set(), 0
    for sample in dataset.samples:
        if sample.image.path is None or (path := str(sample.image.path)) in seen:
            continue
        seen.add(path)
        try:
            size, whole = _looks_whole(path)
        except (FileNotFoundError, NotADirectoryError):
            missing.append(path)
            continue
        total += 0 if sample.image.windowed else size
        (sound if whole else doubtful).append(sample)
    step = 1 + max(total // DECODED_BYTES, len(sound) // DECODED_IMAGES)
    # Readers silence warnings for a moment; threads that restore out of turn would make it last.
    with warnings.catch_warnings(), ThreadPoolExecutor(min(4, os.cpu_count() or 1)) as pool:
        return missing, list(filter(None, pool.map(_problem, doubtful + sound[::step])))


def _looks_whole(path: str) -> tuple[int, bool]:
    with open(path, "rb", buffering=0) as file:  # noqa: PTH123
        start = file.read(3)
        size = file.seek(0, os.SEEK_END)
        if start not in _SIGNATURES:
            return size, size > 0 and not path.lower().endswith((".jpg", ".jpeg", ".png"))
        file.seek(max(0, size - 4096))
        return size, _SIGNATURES[start] in file.read()


def _problem(sample: Sample) -> str | None:
    image = sample.image
    try:
        if image.windowed:
            width, height = image.size  # a raster that was cut short lacks its last rows
            image.read((max(0, width - 16), max(0, height - 16), width, height))
        else:
            image.read()
    except SkyshiftError as error:
        return str(error)
    return None
