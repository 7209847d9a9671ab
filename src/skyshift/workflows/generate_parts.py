"""What both ways of generating share: detectors trained as stages, and the published data set."""

from itertools import count
from pathlib import Path
from typing import Any

from skyshift.console import note
from skyshift.data.dataset import Dataset
from skyshift.data.writing import check_folder, write_dataset
from skyshift.errors import SkyshiftError
from skyshift.files import StrPath, atomic, is_occupied, remove, stamp, weights_of, write_text
from skyshift.synthesis.diffusion.stages import Stage
from skyshift.training.run_folder import RunFolder
from skyshift.workflows.adapt import adapt
from skyshift.workflows.detect_progress import digest

MARK = "stages/published"
"""Names the stage that `dataset/` came from, and its labels as they were written."""


def is_ours(out: Path, record: str, *keys: str) -> bool:
    """Whether `out` holds earlier work: the file `record`, with `keys`. All else is refused."""
    if (file := out / record).is_file() and all(k.encode() in file.read_bytes() for k in keys):
        check_folder(out / "dataset", overwrite=True)
        return True
    if out.is_file() or any(map(is_occupied, out.glob("[!.]*"))):
        raise SkyshiftError(f"{out}: holds what this command did not make. Choose another --out.")
    return False


def run_of(stage: Stage) -> Path:
    return stage.folder / "run"


def train_in(stage: Stage, source: Dataset, target: Dataset | None = None, **options: Any) -> None:
    """Start, resume or skip the stage's detector: `auto` with a target, else plain training."""
    folder = RunFolder(run_of(stage))
    if folder.model.exists():
        return
    method, fresh = "auto" if target else "source", not folder.recorded()
    try:
        adapt(source, target, out=folder.path, method=method, overwrite=fresh, **options)
    except SkyshiftError as error:
        # Here that option would discard every stage, and not only this one.
        mended = str(error).replace("pass --overwrite", "delete that folder")
        raise SkyshiftError(mended) from error


def model_identity(model: StrPath) -> list[int] | None:
    path = Path(model)
    return stamp(weights_of(path))


def publish(dataset: Dataset, stage: Stage, out: Path) -> None:
    """Write the stage's data set to `out/dataset`, unless it is there, perhaps corrected."""
    if not (out / "dataset").is_dir() or stage.folder.name not in _published(out):
        _spare_edits(out)
        with atomic(out / "dataset") as draft:
            write_dataset(dataset, "coco", draft)
            # Whichever of the two a kill leaves must not pass for the user's edit.
            outdate(out, labels := _labels_digest(draft))
        write_text(out / MARK, f"{stage.folder.name} {labels}")


def outdate(out: Path, *more_labels: str) -> None:
    """Have the next `publish` replace `out/dataset`, whatever stage it came from."""
    labels = [word for word in _published(out) if "-" not in word]
    write_text(out / MARK, " ".join([*labels, *more_labels]))


def withdraw(out: Path) -> None:
    """Delete `out/dataset`, or move it aside if its labels were edited."""
    _spare_edits(out)
    remove(out / "dataset")
    remove(out / MARK)


def _spare_edits(out: Path) -> None:
    if (dataset := out / "dataset").is_dir() and _labels_digest(dataset) not in _published(out):
        aside = next(p for n in count(1) if not (p := out / f"dataset-edited-{n}").exists())
        dataset.rename(aside)
        note(f"{dataset} was edited and is out of date, so it is kept as {aside}.")
    check_folder(dataset, overwrite=True)


def _published(out: Path) -> list[str]:
    return (out / MARK).read_text("utf-8").split() if (out / MARK).is_file() else []


def _labels_digest(dataset: Path) -> str:
    return digest([file.read_bytes() for file in dataset.glob("annotations.json")])
