"""What both ways of generating share: checked settings, and detectors trained as stages."""

from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from skyshift.data.dataset import Dataset
from skyshift.data.writing import check_folder, write_dataset
from skyshift.errors import SkyshiftError
from skyshift.files import StrPath, write_text
from skyshift.models.storage import MODEL_FILE
from skyshift.synthesis.diffusion.stages import Stage
from skyshift.training.run_folder import RunFolder
from skyshift.workflows.adapt import adapt

Settings = TypeVar("Settings", bound=BaseModel)


def validated(kind: type[Settings], values: dict, file: StrPath | None, page: str) -> Settings:
    try:
        return kind(**values)
    except ValidationError as error:
        problem = error.errors()[0]
        causes = {"extra_forbidden": "no such setting", "missing": "is missing"}
        cause = causes.get(problem["type"], f"{problem['input']!r}: {problem['msg']}")
        where = (f"{file}: " if file else "") + ".".join(map(str, problem["loc"]))
        raise SkyshiftError(f"{where}: {cause}. See docs/{page}.md.") from error


def is_ours(out: Path, record: str) -> bool:
    """Whether `out` holds earlier work, which `record` marks. Any other content is refused."""
    if (out / record).is_file():
        check_folder(out / "dataset", overwrite=True)
        return True
    if out.is_file() or any(out.glob("[!.]*")):
        raise SkyshiftError(f"{out}: holds what this command did not make. Choose another --out.")
    return False


def run_of(stage: Stage) -> Path:
    return stage.folder / "run"


def train_in(stage: Stage, source: Dataset, target: Dataset | None = None, **options: Any) -> None:
    """Start, resume or skip the stage's detector: `auto` with a target, else plain training."""
    folder = RunFolder(run_of(stage))
    if not folder.model.exists():
        method = "auto" if target else "source"
        fresh = not folder.recorded()
        adapt(source, target, out=folder.path, method=method, overwrite=fresh, **options)


def model_identity(model: StrPath) -> tuple[int, int]:
    path = Path(model)
    stat = (path / MODEL_FILE if path.is_dir() else path).stat()
    return stat.st_size, stat.st_mtime_ns


def publish(dataset: Dataset, stage: Stage, out: Path) -> None:
    """Write the stage's data set to `out`, unless it is there: the user may have corrected it."""
    mark = stage.folder.with_name("published")
    if not (out.is_dir() and mark.is_file() and mark.read_text("utf-8") == stage.folder.name):
        write_text(mark, "")
        write_dataset(dataset, "coco", out, overwrite=True)
        write_text(mark, stage.folder.name)
