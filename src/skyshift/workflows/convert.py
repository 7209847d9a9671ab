"""Write labelled data in another format."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from skyshift.console import note
from skyshift.data.dataset import Dataset
from skyshift.data.reading import check_images, read_dataset, write_dataset
from skyshift.data.writing import check_writable
from skyshift.errors import SkyshiftError
from skyshift.files import StrPath
from skyshift.workflows.outputs import check_outside


def convert(
    data: StrPath,
    *,
    to: str,
    out: StrPath,
    format: str | None = None,
    upright: bool = False,
    overwrite: bool = False,
    **reading: Any,
) -> Dataset:
    """Write `data`, images and all splits, to the folder `out`; return what was written.

    `to` is coco, yolo, voc, dota or geopackage. `upright` drops oriented corners. Further options
    are those of `skyshift.data.reading.read_dataset`.
    """
    to = {"gpkg": "geopackage"}.get(to.lower(), to.lower())
    inputs = [data, reading.get("images"), reading.get("area")]
    check_writable(to, Path(out), overwrite, tuple(Path(path) for path in inputs if path))
    check_outside(Path(out), [Path(data)])
    dataset = read_dataset(data, format, use=None, **reading)
    if not any(sample.labelled for sample in dataset.samples):
        raise SkyshiftError(f"{data}: found no labels to convert. Check the path and --format.")
    if upright:
        dataset = replace(dataset, samples=[replace(s, corners=None) for s in dataset.samples])
    check_images(dataset)
    for sentence in (*dataset.notes, *write_dataset(dataset, to, out, overwrite=overwrite)):
        note(sentence)
    return dataset
