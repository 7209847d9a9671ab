"""Writing a data set, images and all, in a label format."""

import os
import shutil
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path, PurePosixPath

from PIL import Image

from skyshift.console import track
from skyshift.data.dataset import Dataset, Sample
from skyshift.data.imagery.photo import PhotoImage
from skyshift.data.imagery.raster import RasterImage
from skyshift.data.labels import coco, dota, vector, voc, yolo, yolo_layout
from skyshift.data.listing import stem_of
from skyshift.data.tables import write_table
from skyshift.data.telemetry.images import TABLE_NAME
from skyshift.data.text import counted, read_text, some
from skyshift.errors import SkyshiftError
from skyshift.files import StrPath, atomic, check_output

WRITERS = {
    "coco": coco.write,
    "yolo": yolo.write,
    "voc": voc.write,
    "dota": dota.write,
    "geopackage": vector.write,
}
"""Each writes the labels of one split into a folder that already has its `images/`."""

MANIFEST = ".skyshift-files"
"""Lists what was written, so that overwriting deletes nothing else."""


def write_dataset(
    dataset: Dataset, format: str, out: StrPath, *, overwrite: bool = False
) -> list[str]:
    """Write `out/images/` and labels, whole or not at all; several splits get a folder each.

    Image files are copied as they are; pixels with no file of their own are saved as PNG.
    Returns notes on what the format could not hold.
    """
    out = Path(out)
    check_writable(format, out, overwrite, (dataset.path,) if dataset.path else ())
    with whole_folder(out) as folder:
        return fill_folder(dataset, format, folder)


def fill_folder(dataset: Dataset, format: str, root: Path, by_split: bool = False) -> list[str]:
    """As `write_dataset`, into an empty folder. `by_split` gives even a lone split its own."""
    parts: dict[str | None, list[Sample]] = {}
    for sample in dataset.samples:
        parts.setdefault(sample.split, []).append(sample)
    if len(parts) == 1 and not by_split:
        parts = {None: list(dataset.samples)}
    folders = {split: split or ("unsplit" if len(parts) > 1 else "") for split in parts}
    for split, samples in parts.items():
        folder = root / folders[split]
        placed = place_images(samples, folder)
        if labelled := [sample for sample in placed if sample.labelled]:
            WRITERS[format](replace(dataset, samples=labelled), folder)
    if format == "yolo":
        yolo_layout.write_description(root, dataset.classes, folders)
    return _losses(dataset, format)


@contextmanager
def whole_folder(out: Path) -> Iterator[Path]:
    """A folder to fill, which then replaces `out`. Call `check_folder` first."""
    with atomic(out.resolve()) as temporary:
        temporary.mkdir()
        yield temporary
        (temporary / MANIFEST).write_text("\n".join(_contents(temporary)), encoding="utf-8")
        check_folder(out, overwrite=True)  # files may have been put there meanwhile


def check_writable(format: str, out: Path, overwrite: bool, inputs: tuple[Path, ...] = ()) -> None:
    """Refuse a format or an output folder that `write_dataset` would refuse, before any work."""
    if format not in WRITERS:
        raise SkyshiftError(f"Cannot write the format {format}. Use one of {', '.join(WRITERS)}.")
    check_folder(out, overwrite, inputs)


def check_folder(out: Path, overwrite: bool, inputs: tuple[Path, ...] = ()) -> None:
    """Refuse an output folder that `whole_folder` could not replace without loss."""
    check_output(out, overwrite, inputs)
    if out.is_file():
        raise SkyshiftError(f"{out}: is a file, but a folder is needed. Choose another --out.")
    if out.is_dir():
        ours = read_text(out / MANIFEST).split("\n") if (out / MANIFEST).is_file() else []
        if foreign := sorted(set(_contents(out)) - {MANIFEST, *ours}):
            raise SkyshiftError(
                f"{out}: holds files that skyshift did not write ({some(foreign)}), which "
                "--overwrite would delete. Move them away, or choose another --out."
            )


def _contents(folder: Path) -> list[str]:
    start = len(str(folder)) + 1
    return [
        f"{parent}/{name}"[start:].replace("\\", "/")
        for parent, folders, files in os.walk(folder)
        for name in (*folders, *files)
    ]


def place_images(samples: Sequence[Sample], folder: Path) -> list[Sample]:
    """Write `folder/images` and their altitudes; return the samples under their names there."""
    (folder / "images").mkdir(parents=True)
    placed = []
    named = zip(samples, _unique_stems(samples), strict=True)
    for sample, stem in track(named, "Writing images", len(samples)):
        image = sample.image
        if isinstance(image, PhotoImage) or (isinstance(image, RasterImage) and not image.region):
            name = f"images/{stem}{image.path.suffix}"
            shutil.copyfile(image.path, folder / name)
        else:
            name = f"images/{stem}.png"
            Image.fromarray(image.read()).save(folder / name, compress_level=1)
        placed.append(replace(sample, name=name))
    if heights := [(s.name, s.altitude_m) for s in placed if s.altitude_m is not None]:
        write_table(folder / TABLE_NAME, ("image", "altitude_m"), heights)
    return placed


def _unique_stems(samples: Sequence[Sample]) -> list[str]:
    """Label files are named by stem, so where stems repeat, the folders are joined into them."""
    stems = [stem_of(sample.name) for sample in samples]
    if len({stem.casefold() for stem in stems}) < len(stems):
        stems = [
            "_".join((*(p for p in PurePosixPath(s.name).parts[:-1] if p.strip("./")), stem))
            for s, stem in zip(samples, stems, strict=True)
        ]
    taken: Counter[str] = Counter()
    for index, stem in enumerate(stems):
        while taken[stems[index].casefold()]:
            taken[stem.casefold()] += 1
            stems[index] = f"{stem}_{taken[stem.casefold()]}"
        taken[stems[index].casefold()] += 1
    return stems


def _losses(dataset: Dataset, format: str) -> list[str]:
    notes = []
    regions = sum(len(sample.ignore) for sample in dataset.samples)
    if regions and format == "yolo":
        notes.append(f"YOLO cannot hold ignore regions: left out {counted(regions, 'region')}.")
    if unlabelled := sum(not sample.labelled for sample in dataset.samples):
        notes.append(
            f"Wrote no labels for {counted(unlabelled, 'unlabelled image')}. "
            "Take care that they are not trained on as background."
        )
    return notes
