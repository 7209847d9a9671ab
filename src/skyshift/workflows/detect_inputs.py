"""What `detect` is to search: images under the user's own ids where there are any, and videos."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from skyshift.console import note
from skyshift.data.classes import positions
from skyshift.data.dataset import Dataset, Sample
from skyshift.data.imagery.opening import IMAGE_SUFFIXES, open_image
from skyshift.data.imagery.video import VIDEO_SUFFIXES
from skyshift.data.labels.coco import image_ids
from skyshift.data.labels.request import Request
from skyshift.data.listing import folder_of
from skyshift.data.reading import READERS, read_dataset
from skyshift.data.splits import split_of
from skyshift.data.text import counted
from skyshift.data.unlabelled import read_unlabelled
from skyshift.errors import SkyshiftError
from skyshift.inference.predictor import ModelCard


def read_inputs(
    path: Path, format: str | None, split: str | None, gsd_m: float | None
) -> tuple[Dataset, dict[str, Path]]:
    """The images, each with an id, and the videos by name. No image has to be sound."""
    labelled = _labelled(path, format, split, gsd_m)
    dataset, videos = _imagery(path, split, gsd_m) if labelled is None else (labelled, {})
    numbered = zip(dataset.samples, image_ids(dataset.samples), strict=True)
    return replace(dataset, samples=[replace(sample, id=id) for sample, id in numbered]), videos


def _imagery(path: Path, split: str | None, gsd_m: float | None) -> tuple[Dataset, dict[str, Path]]:
    request = Request(path, split=split)
    images = request.listing.images() if path.is_dir() else request.files(*IMAGE_SUFFIXES)
    videos = request.files(*VIDEO_SUFFIXES)
    if not images and not videos:
        read_unlabelled(path)  # raises the error that says what is accepted
    chosen = request.choose({split_of(folder_of(name)) for name in images + videos})
    images, videos = (
        [n for n in ns if split_of(folder_of(n)) in chosen] for ns in (images, videos)
    )
    samples = [Sample(name, open_image(request.root / name), gsd_m=gsd_m) for name in images]
    return Dataset(samples), {name: request.root / name for name in videos}


def _labelled(
    path: Path, format: str | None, split: str | None, gsd_m: float | None
) -> Dataset | None:
    if format is not None:
        return (
            None
            if format == "images"
            else read_dataset(path, format, split=split, use=None, gsd_m=gsd_m)
        )
    request = Request(path)
    # A layer beside rasters has no ids to give, and may well be an earlier result.
    readers = {name: r for name, r in READERS.items() if name != "vector" or path.is_file()}
    format = next((name for name, reader in readers.items() if reader.recognise(request)), None)
    if format is None:
        return None
    try:
        dataset = read_dataset(path, format, split=split, use=None, gsd_m=gsd_m)
    except SkyshiftError as error:
        if path.is_file():
            raise
        note(f"Taking every image and no ids, as the labels cannot be read. {error}")
        return None
    if path.is_dir() and (others := len(request.image_names) - len(dataset)) > 0 and not split:
        note(
            f"Leaving out {counted(others, 'image')} that the labels do not list. "
            "--format images takes all."
        )
    return dataset


def category_ids(card: ModelCard, dataset: Dataset) -> Sequence[int]:
    """For each of the model's classes: the input's id for that name, or else the model's own."""
    if not dataset.category_ids:
        return card.ids
    unused = max(dataset.category_ids) + 1
    places = enumerate(positions(card.classes, dataset.classes))
    return [
        dataset.category_ids[place] if place >= 0 else unused + index for index, place in places
    ]
