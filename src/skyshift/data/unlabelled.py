"""Imagery without labels. No label file is ever opened here, so none can leak into a run."""

from dataclasses import replace
from pathlib import Path

from skyshift.data.dataset import Dataset, Sample
from skyshift.data.imagery.opening import IMAGE_SUFFIXES, open_image
from skyshift.data.imagery.resampling import check_gsd
from skyshift.data.imagery.video import VIDEO_SUFFIXES, sample_frames
from skyshift.data.labels.request import Request
from skyshift.data.labels.uavdt import described_frames
from skyshift.data.listing import folder_of
from skyshift.data.splits import Use, choose_splits, split_of
from skyshift.data.telemetry.images import attach_telemetry
from skyshift.errors import SkyshiftError
from skyshift.files import StrPath


def read_unlabelled(
    path: StrPath, *, gsd_m: float | None = None, split: str | None = None, use: Use | None = None
) -> Dataset:
    """Read an image, a raster, a video, or every one of these below a folder.

    With `use="train"`, folders named as val and test splits are left out.
    """
    path = existing(path)
    check_gsd(gsd_m)
    if path.is_dir():
        root, request = path, Request(path, split=split, use=use)
        if described := described_frames(request):
            samples = [
                Sample(name, open_image(root / name), gsd_m=gsd_m, **facts)
                for name, facts in described.items()
            ]
            return Dataset(
                attach_telemetry(samples), format="images", path=path, notes=tuple(request.notes)
            )
        images, videos = request.image_names, request.files(*VIDEO_SUFFIXES)
    else:
        root, suffix = path.parent, path.suffix.lower()
        images = [path.name] if suffix in IMAGE_SUFFIXES else []
        videos = [path.name] if suffix in VIDEO_SUFFIXES else []
    if not images and not videos:
        kinds = " ".join(sorted({*IMAGE_SUFFIXES, *VIDEO_SUFFIXES}))
        problem = "holds no images or videos" if path.is_dir() else "is not an image or a video"
        raise SkyshiftError(f"{path}: {problem}. Give a folder of files that end in {kinds}.")
    splits = {name: split_of(folder_of(name)) for name in (*images, *videos)}
    chosen, notes = choose_splits(path, set(splits.values()), (), split, use)
    stills = [
        Sample(name, open_image(root / name), gsd_m=gsd_m, split=splits[name])
        for name in images
        if splits[name] in chosen
    ]
    frames = [
        replace(frame, split=splits[name])
        for name in videos
        if splits[name] in chosen
        for frame in sample_frames(root / name, name=name, gsd_m=gsd_m)
    ]
    samples = attach_telemetry(stills) + frames
    return Dataset(samples, format="images" if stills else "video", path=path, notes=tuple(notes))


def existing(path: StrPath) -> Path:
    if not Path(path).exists():
        raise SkyshiftError(f"{path}: no such file or folder. Check the path.")
    return Path(path)
