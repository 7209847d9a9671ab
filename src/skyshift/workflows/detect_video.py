"""Count the objects in a drone video."""

import math
from collections import Counter
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile

import numpy as np

from skyshift.boxes import Detections
from skyshift.console import note, track
from skyshift.data.dataset import Pixels
from skyshift.data.imagery.video_file import VideoFile
from skyshift.data.telemetry.flight import Flight
from skyshift.data.telemetry.hints import NO_HINTS, Hints
from skyshift.errors import SkyshiftError
from skyshift.files import StrPath, atomic, check_output
from skyshift.inference.drawing import draw
from skyshift.inference.ground import lacking
from skyshift.inference.model import Model
from skyshift.inference.outputs import MAPS, check_result_file, tally
from skyshift.inference.video_frames import TrackedFrame, check_altitudes, tracked_frames
from skyshift.inference.video_log import Counted, VideoLog
from skyshift.inference.video_outputs import (
    is_video_table,
    write_coco_results,
    write_object_layer,
    write_objects,
    write_sightings,
)
from skyshift.inference.video_writer import video_writer


@dataclass(frozen=True)
class VideoCount:
    counts: dict[str, int]
    """Objects of each class, each counted once."""
    objects: list[Counted]
    frames: int
    outputs: tuple[Path, ...]

    def __str__(self) -> str:
        return tally(self.counts, self.outputs)


def detect_video(
    model: Model,
    path: StrPath,
    out: StrPath,
    *,
    threshold: float | None = None,
    gsd_m: float | None = None,
    stride: int = 1,
    hints: Hints = NO_HINTS,
    overwrite: bool = False,
) -> VideoCount:
    """Detect and track in every `stride`-th frame; print the result for the counts.

    `NAME.tracks.csv` always gets one row for each object. By its suffix, `out` gets the annotated
    video (.mp4, and then `NAME.csv` too), every detection (.csv, or COCO results in .json), or
    each object's outline on the ground (.geojson, .gpkg).
    """
    path, out = Path(path), Path(out)
    if stride < 1:
        raise SkyshiftError(f"--stride is {stride}. Give 1 or more; 1 takes every frame.")
    threshold = model.resolve_threshold(threshold)
    outputs, suffix = _outputs(out), out.suffix.lower()
    video = VideoFile(path)
    flight = Flight.of(video, hints)
    for output in outputs:
        check_output(output, overwrite, (path, *flight.sources))
        # --overwrite speaks for the file that was named, not for a stranger that shares its stem.
        if output.is_dir() or (output != out and output.exists() and not is_video_table(output)):
            raise SkyshiftError(f"{output}: is not an earlier result. Choose another --out.")
    _check_telemetry(video, flight, required=suffix in MAPS)
    check_altitudes(model, video, flight)

    frames = tracked_frames(model, video, flight, threshold, gsd_m, stride)
    total = video.frame_count and math.ceil(video.frame_count / stride)
    with ExitStack() as stack:
        # None appears before all are whole.
        drafts = [stack.enter_context(atomic(output)) for output in reversed(outputs)][::-1]
        log = VideoLog(stack.enter_context(TemporaryFile(dir=out.parent)), video.size)
        write_frame, rate = None, video.rate / stride
        if suffix == ".mp4":
            write_frame = stack.enter_context(video_writer(drafts[0], video.size, rate))
        for frame in track(frames, path.name, total):
            log.add(frame)
            if write_frame:
                write_frame(_annotated(frame, model.card.classes), frame.time_s)
        if video.duration_s and frame.time_s + stride / video.rate < video.duration_s - 1:
            note(
                f"{path}: ends at {frame.time_s:.1f} s of {video.duration_s:.1f}, so the count is "
                "partial. Copy the video from the card again."
            )
        objects = log.objects()
        if suffix in (".mp4", ".csv"):
            write_sightings(drafts[-2], log, model.card)
        elif suffix == ".json":
            write_coco_results(drafts[0], log, model.card)
        else:
            write_object_layer(drafts[0], objects, model.card, video.size, flight)
        write_objects(drafts[-1], objects, model.card)
    counts = Counter(item.label for item in objects)
    by_name = {name: counts[index] for index, name in enumerate(model.card.classes)}
    return VideoCount(by_name, objects, log.frames, outputs)


def _outputs(out: Path) -> tuple[Path, ...]:
    suffix = out.suffix.lower()
    if suffix not in (".mp4", ".csv", ".json", *MAPS):
        raise SkyshiftError(
            f"{out}: for a video, --out must end in .mp4, .csv, .json, .geojson or .gpkg."
        )
    check_result_file(out)
    table = [out.with_suffix(".csv")] if suffix == ".mp4" else []
    return (out, *table, out.with_suffix(".tracks.csv"))


def _check_telemetry(video: VideoFile, flight: Flight, required: bool) -> None:
    for remark in flight.notes:
        note(remark)
    if missing := min(map(lacking, flight.poses() or [flight.at(0)]), key=len):
        problem = f"{video.path}: no ground positions without {', '.join(missing)}."
        if required:
            raise SkyshiftError(f"{problem} Give what is missing, or write .mp4 or .csv instead.")
        note(problem)


def _annotated(frame: TrackedFrame, names: tuple[str, ...]) -> Pixels:
    classes = np.array([each.label for each in frame.tracks], int)
    captions = [str(each.id or "") for each in frame.tracks]
    found = Detections(frame.found.boxes, frame.found.scores, classes)
    return draw(frame.pixels, found, names, captions)
