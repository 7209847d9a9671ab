"""Render a labelled data set of ships or vehicles."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from skyshift.boxes import Floats
from skyshift.console import note, track
from skyshift.data.dataset import Pixels, Sample
from skyshift.data.reading import check_images, read_unlabelled
from skyshift.data.text import counted
from skyshift.data.writing import check_folder
from skyshift.errors import SkyshiftError
from skyshift.files import StrPath, stamp, writing
from skyshift.synthesis.rendering.dice import Dice
from skyshift.synthesis.rendering.engine import engine
from skyshift.synthesis.rendering.light import TIMES, WEATHERS
from skyshift.synthesis.rendering.settings import (
    SCAN_FRAMES,
    SUBJECTS,
    Names,
    Settings,
    Span,
    chosen,
    image_size,
    span,
)
from skyshift.synthesis.rendering.shots import GSD_LIMITS, check_resolution, kinds_of, shoot
from skyshift.synthesis.rendering.user_models import model_files
from skyshift.workflows.detect_jobs import ModelRecipe
from skyshift.workflows.detect_progress import Progress, digest
from skyshift.workflows.executors import check_workers, run_each
from skyshift.workflows.outputs import check_outside
from skyshift.workflows.render_output import Draft

MOST_IMAGES = 1_000_000
USUAL_PITCH = -90, -70
WEAK_SCORE = 0.05


@dataclass(frozen=True)
class Rendered:
    """By split."""

    images: dict[str, int]
    objects: dict[str, int]

    def __str__(self) -> str:
        return "\n".join(
            f"{split}: {counted(count, 'image')}, {counted(self.objects.get(split, 0), 'object')}"
            for split, count in self.images.items()
        )


def render(
    subject: str,
    *,
    count: int,
    out: StrPath,
    size: str | int | Sequence[int] = 512,
    gsd_m: Span | None = None,
    altitude_m: Span | None = None,
    pitch: Span | None = None,
    fov: Span | None = None,
    camera: str = "fixed",
    scenes: Names | None = None,
    weather: Names | None = None,
    times: Names | None = None,
    kinds: Names | None = None,
    by_kind: bool = False,
    models: StrPath | Sequence[StrPath] = (),
    up: str = "y",
    backgrounds: StrPath | None = None,
    model: StrPath | None = None,
    masks: bool = False,
    seed: int = 0,
    workers: int = 1,
    scheduler: str | None = None,
    overwrite: bool = False,
) -> Rendered:
    """Write `count` images of `ships` or `vehicles` to `out/train`, `out/val` and `out/test`.

    Camera values are one number or a range to draw from. `models` are glTF or OBJ files, or folders
    of them. With `backgrounds`, objects are rendered into that imagery, and the detector `model`
    marks where it may hold real ones. Repeating an interrupted call resumes it.
    """
    for option, value, known in (
        ("The subject", subject, SUBJECTS),
        ("--camera", camera, ("fixed", "scanning")),
        ("--up", up, ("y", "z")),
    ):
        chosen(option, [value], known)
    if not 1 <= count <= MOST_IMAGES:
        raise SkyshiftError(f"--count is {count}. Give a number from 1 to {MOST_IMAGES:,}.")
    if gsd_m is not None and altitude_m is not None:
        raise SkyshiftError("--gsd and --altitude decide each other. Give one of them.")
    if model and not backgrounds:
        raise SkyshiftError(
            "--model looks for real objects in --backgrounds. For 3D, use --models."
        )
    if backgrounds and (scenes or altitude_m or pitch is not None or camera != "fixed"):
        raise SkyshiftError(
            "--backgrounds are the scenes, and are taken as seen from straight above. "
            "Leave out --scenes, --altitude, --pitch and --camera."
        )
    check_workers(workers, scheduler)
    about, out = SUBJECTS[subject], Path(out)
    files = model_files(models if isinstance(models, list | tuple) else [models])  # type: ignore[list-item]
    names = [kind.name for kind in about.kinds] + [file.stem for file in files]
    usual_pitch = -90 if backgrounds else USUAL_PITCH
    settings = Settings(
        subject,
        seed,
        image_size(size),
        span("--gsd", about.gsd_m if gsd_m is None else gsd_m, *GSD_LIMITS),
        None if altitude_m is None else span("--altitude", altitude_m, 5, 100_000),
        span("--pitch", usual_pitch if pitch is None else pitch, -90, -20),
        span("--fov", about.fov if fov is None else fov, 1, 120),
        SCAN_FRAMES if camera == "scanning" else 1,
        chosen("--scenes", scenes, about.scenes),
        chosen("--weather", weather, WEATHERS),
        chosen("--times", times, TIMES),
        chosen("--kinds", kinds, dict.fromkeys(names)),
        files,
        up,
        masks,
    )
    check_resolution(settings)
    inputs = (*files, *(Path(path) for path in (backgrounds, model) if path))
    check_folder(out, overwrite, inputs)
    classes = {kind.name: kind.name if by_kind else about.noun for kind in kinds_of(settings)}
    imagery = _read_backgrounds(Path(backgrounds), out) if backgrounds else []
    recipe = ModelRecipe(Path(model), None, None, None) if model else None
    if recipe:
        recipe.open()
    if not scheduler:
        note(f"Rendering with {engine().name}.")

    sources = [*files, *(sample.image.path for sample in imagery)]
    stamps = [(path.name, stamp(path)) for path in sources if path]
    progress = Progress(out)
    progress.start(
        digest((settings, count, classes, stamps, recipe and recipe.identity)), overwrite
    )
    draft = Draft(progress.folder, count, settings.frames, classes)
    left = [scene for scene in draft.scenes if not draft.has(scene)]
    jobs = ((scene, Dice(f"{seed}:{scene}").choice(imagery) if imagery else None) for scene in left)
    work = partial(shoot, settings, partial(_find, recipe) if recipe else None)
    total, finished = len(draft.scenes), False
    try:
        with closing(run_each(work, jobs, workers, scheduler)) as results:
            for (scene, _), shots in track(results, "Rendering", total, total - len(left)):
                if isinstance(shots, SkyshiftError):
                    raise shots
                with writing(out):
                    draft.add(scene, shots)
        check_folder(out, overwrite, inputs)  # files may have been put there meanwhile
        with writing(out):
            images, objects = draft.finish(out.resolve())
        finished = True
    finally:
        progress.close(finished)
    if not objects.total():
        note("No object found room, or was large enough to see. Check --gsd and any --backgrounds.")
    return Rendered(dict(images), dict(objects))


def _read_backgrounds(path: Path, out: Path) -> Sequence[Sample]:
    check_outside(out, [path])
    data = read_unlabelled(path, use="train")
    for sentence in data.notes:
        note(sentence)
    check_images(data)
    return data.samples


def _find(
    recipe: ModelRecipe, pixels: Pixels, gsd_m: float | None, altitude: float | None
) -> Floats:
    return (
        recipe.open().detect(pixels, threshold=WEAK_SCORE, gsd_m=gsd_m, altitude_m=altitude).boxes
    )
