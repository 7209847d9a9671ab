"""Detect in an image, a raster, a video, a data set or a whole archive."""

from contextlib import closing
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

import numpy as np

from skyshift.boxes import Detections
from skyshift.console import note, track
from skyshift.data.altitude_bands import check_altitude
from skyshift.data.dataset import Dataset, Sample
from skyshift.data.imagery.resampling import check_gsd
from skyshift.data.labels.vector_area import parse_area
from skyshift.data.telemetry.hints import Hints
from skyshift.data.telemetry.images import PhotoPoses
from skyshift.data.telemetry.pose import Pose
from skyshift.data.text import counted
from skyshift.data.unlabelled import existing
from skyshift.errors import SkyshiftError
from skyshift.files import StrPath
from skyshift.inference import outputs
from skyshift.inference.exported import check_runtime
from skyshift.inference.journal import Journal
from skyshift.inference.model import Model, check_threshold
from skyshift.inference.outputs import MAPS
from skyshift.inference.predictor import ModelCard
from skyshift.inference.searching import OutsideArea
from skyshift.workflows.detect_inputs import category_ids, read_inputs
from skyshift.workflows.detect_jobs import ImageJob, ModelRecipe, Settings, VideoJob, run_job
from skyshift.workflows.detect_progress import Progress, digest
from skyshift.workflows.detect_runtime import accelerated, image_shares, video_shares
from skyshift.workflows.detect_video import VideoCount, detect_video
from skyshift.workflows.executors import check_workers, run_each
from skyshift.workflows.outputs import check_outside

PICTURES = (".jpg", ".jpeg", ".png")
TABLES = (".json", ".csv", *MAPS)


@dataclass(frozen=True)
class DetectionRun:
    detections: dict[str, Detections]
    """By image name."""
    counts: dict[str, int]
    """Detections of each class, with a video's objects counted once each."""
    failures: tuple[str, ...]
    """What was wrong with each file that could not be searched."""
    outputs: tuple[Path, ...]

    def __str__(self) -> str:
        return outputs.tally(self.counts, self.outputs)


def detect(
    model: StrPath | Model,
    input: StrPath,
    *,
    out: StrPath,
    threshold: float | None = None,
    gsd_m: float | None = None,
    altitude_m: float | None = None,
    aoi: StrPath | None = None,
    format: str | None = None,
    split: str | None = None,
    tile: int | None = None,
    overlap: int | None = None,
    stride: int = 1,
    telemetry: StrPath | None = None,
    pitch: float | None = None,
    yaw: float | None = None,
    focal_length: float | None = None,
    takeoff_altitude: float | None = None,
    workers: int = 1,
    scheduler: str | None = None,
    device: str | None = None,
    runtime: str | None = None,
    overwrite: bool = False,
) -> DetectionRun | VideoCount:
    """Write what `model` finds in `input` to `out`, whose suffix chooses the form.

    That is .json (COCO results), .csv, .gpkg, .geojson, .jpg or .png for one image, .mp4 for one
    video, or none for a folder of pictures. Each option is the command's of the same name.

    Of many files, a bad one is listed in the result's `failures` and the rest are written.
    Calling again after that, or after an interruption, does only what is missing.
    """
    path, out = existing(input), Path(out)
    check_threshold(threshold)
    check_gsd(gsd_m)
    check_altitude(altitude_m)
    check_runtime(runtime)
    check_workers(workers, scheduler)
    table = None if telemetry is None else existing(telemetry).absolute()
    hints = Hints(table, pitch, yaw, focal_length, takeoff_altitude)
    area = None if aoi is None else parse_area(str(aoi))
    source = model if isinstance(model, Model) else existing(model).absolute()
    recipe = ModelRecipe(source, device, tile, overlap, altitude_m, runtime)
    # Workers elsewhere have another working folder.
    dataset, videos = read_inputs(path.absolute() if scheduler else path, format, split, gsd_m)
    if videos and area:
        raise SkyshiftError(f"{path}: --aoi is for rasters and photos, not video. Leave it out.")
    shares = chain(
        image_shares(dataset, hints, area), video_shares(videos.values(), hints, gsd_m, stride)
    )
    if len(videos) == 1 and not dataset.samples and out.suffix:
        return detect_video(
            accelerated(recipe, shares).open(),
            next(iter(videos.values())),
            out,
            threshold=threshold,
            gsd_m=gsd_m,
            stride=stride,
            hints=hints,
            overwrite=overwrite,
        )

    suffix = _form(out, path, len(dataset) + len(videos))
    video_folder = out.with_name(f"{out.stem}_videos") if suffix else out
    written = (*([out] if dataset.samples else []), *([video_folder] if videos else []))
    given = [
        path,
        table,
        area.path if area else None,
        None if isinstance(source, Model) else source,
    ]
    images = [sample.image.path for sample in dataset.samples if suffix not in TABLES]
    progress = Progress(out)
    for output in written:
        progress.check_output(output, overwrite, tuple(filter(None, given + images)))
    if not scheduler:  # a cluster's workers do not see this machine's cache
        recipe = accelerated(recipe, shares)
    opened = recipe.open()
    settings = Settings(
        recipe,
        opened.resolve_threshold(threshold),
        area,
        needs_map=suffix in MAPS or area is not None,
        needs_earth=suffix == ".geojson" or len(dataset) > 1,
        progress_folder=progress.folder,
    )
    poses = PhotoPoses(hints)
    stills = [
        ImageJob(settings, _flown(sample, pose, table), pose, _picture(out, suffix, sample.name))
        for sample in dataset.samples
        if (file := sample.image.path) and (pose := poses.of(file))
    ]
    clips = [
        VideoJob(settings, file, _below(video_folder, name, suffix or ".mp4"), gsd_m, stride, hints)
        for name, file in videos.items()
    ]
    if opened.card.needs_altitude:
        opened.check_altitudes(job for job in stills if job.sample.altitude_m is None)
        for clip in clips:
            clip.check_altitudes(opened)
    jobs: list[ImageJob | VideoJob] = [*stills, *clips]
    outline = area and ([shape.wkb for shape in area.shapes], area.crs)
    asked = settings.threshold, opened.tiling, outline
    # A runtime that was named counts, since one that was chosen may have worked in 16 bits.
    named = filter(None, (opened.altitude_m, runtime != "auto" and runtime))
    unchanged = digest((recipe.identity, path.resolve(), *asked, *named))
    journal, finished = progress.start(unchanged, overwrite), False
    try:
        failures = _run(jobs, journal, workers, scheduler)
        run = _write(out, suffix, jobs, journal, opened.card, dataset)
        if failures:
            progress.record_output()
        finished = not failures
    finally:
        progress.close(finished)
    return replace(run, failures=failures, outputs=tuple(dict.fromkeys(written)))


def _flown(sample: Sample, pose: Pose, table: Path | None) -> Sample:
    """The labels' altitude counts for more than the photo's, unless --telemetry was given."""
    if pose.altitude_m is None or (sample.altitude_m is not None and not table):
        return sample
    return replace(sample, altitude_m=pose.altitude_m)


def _form(out: Path, input: Path, files: int) -> str:
    """The output's suffix; empty for a folder of pictures."""
    suffix = out.suffix.lower()
    if suffix in (*TABLES, *PICTURES) and out.is_dir():
        raise SkyshiftError(f"{out}: is a folder. Choose another --out.")
    outputs.check_result_file(out)
    if suffix in TABLES or (suffix in PICTURES and files == 1):
        return suffix
    if (suffix and not out.is_dir()) or out.is_file():
        raise SkyshiftError(
            f"{out}: for {counted(files, 'file')}, --out must end in {', '.join(TABLES)}"
            f"{', .jpg or .png' if files == 1 else ''}, or name a folder for pictures."
        )
    check_outside(out, [input])
    return ""


def _picture(out: Path, suffix: str, name: str) -> Path | None:
    if suffix in TABLES:
        return None
    return out.absolute() if suffix else _below(out, name, ".jpg")


def _below(folder: Path, name: str, suffix: str) -> Path:
    """A place in `folder` for the input `name`. Its own suffix stays, so that no two collide."""
    file = name if name.lower().endswith(suffix) else name + suffix
    # Label files may name images by absolute paths, or through `..`.
    parts = Path(file).relative_to(Path(file).anchor).parts
    return folder.absolute().joinpath(*("__" if part == ".." else part for part in parts))


def _run(
    jobs: list[ImageJob | VideoJob], journal: Journal, workers: int, scheduler: str | None
) -> tuple[str, ...]:
    """Add the jobs that it lacks to the journal, and return the failures."""
    missing = [job for job in jobs if job.key not in journal.done]
    if done := len(jobs) - len(missing):
        note(f"Resuming: {done:,} of {counted(len(jobs), 'file')} are done.")
    failures: list[SkyshiftError] = []
    outside: list[SkyshiftError] = []
    with closing(run_each(run_job, missing, min(workers, len(missing) or 1), scheduler)) as results:
        for job, result in track(results, "Files", len(jobs), done) if len(jobs) > 1 else results:
            if isinstance(result, Detections):
                journal.add(job.key, result)
            elif isinstance(result, OutsideArea):
                outside.append(result)
            else:
                failures.append(result)
                if len(jobs) > 1:
                    note(f"failed: {result}")
    if len(failures) + len(outside) == len(jobs):
        first = (failures or outside)[0]
        raise first if len(jobs) == 1 else SkyshiftError(f"No file could be searched. {first}")
    if outside:
        note(f"Skipped {counted(len(outside), 'raster')} outside the --aoi.")
    return tuple(map(str, failures))


def _write(
    out: Path,
    suffix: str,
    jobs: list[ImageJob | VideoJob],
    journal: Journal,
    card: ModelCard,
    dataset: Dataset,
) -> DetectionRun:
    done = [(job, journal.done[job.key]) for job in jobs if job.key in journal.done]
    findings = [
        outputs.Finding(job.sample, job.pose, found)
        for job, found in done
        if isinstance(job, ImageJob)
    ]
    if findings and suffix == ".json":
        outputs.write_coco_results(out, findings, card.classes, category_ids(card, dataset))
    elif findings and suffix == ".csv":
        outputs.write_detection_table(out, findings, card.classes)
    elif findings and suffix in MAPS:
        for sentence in outputs.write_detection_layer(out, findings, card.classes):
            note(sentence)
    classes = np.concatenate([found.classes for _, found in done])
    counts = np.bincount(classes, minlength=len(card.classes)).tolist()
    by_name = {finding.sample.name: finding.detections for finding in findings}
    return DetectionRun(by_name, dict(zip(card.classes, counts, strict=True)), (), (out,))
