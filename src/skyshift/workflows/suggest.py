"""Pick the target images most worth labelling, and prepare them for a person."""

from dataclasses import replace
from pathlib import Path

from skyshift.adaptation.selection import pool_of, worth_labelling
from skyshift.console import note, track
from skyshift.data.dataset import Dataset, Sample
from skyshift.data.imagery.resampling import size_at
from skyshift.data.presence import CHIP_SIDE
from skyshift.data.review import write_for_review
from skyshift.data.text import counted
from skyshift.data.unlabelled import existing
from skyshift.data.windows import grid_of
from skyshift.data.writing import check_folder, whole_folder
from skyshift.errors import SkyshiftError
from skyshift.files import StrPath
from skyshift.inference.model import Model
from skyshift.reports.presence_page import write_presence_page
from skyshift.workflows.outputs import check_outside
from skyshift.workflows.run_inputs import Data, paths_of, read_inputs
from skyshift.workflows.watching import Watcher

MOST_IMAGES = 1000
MOST_CHIPS = 30_000
PAGE = "presence.html"


def suggest(
    model: StrPath,
    target: Data,
    *,
    count: int,
    out: StrPath,
    presence: bool = False,
    chip_size: int = CHIP_SIDE,
    threshold: float | None = None,
    altitude_m: float | None = None,
    gsd_m: float | None = None,
    split: str | None = None,
    device: str | None = None,
    overwrite: bool = False,
) -> list[str]:
    """Write the `count` best images, or windows of a raster, to `out`; return their names.

    They are model-labelled at `threshold`, for correction in CVAT or QGIS. With `presence`, `out`
    gets a page on which to flag their chips of `chip_size` pixels instead.
    """
    if not 1 <= count <= MOST_IMAGES:
        raise SkyshiftError(f"--count is {count}. Give from 1 to {MOST_IMAGES:,} images.")
    if not 32 <= chip_size <= 1024:
        raise SkyshiftError(f"--chip-size is {chip_size}. Give from 32 to 1024 pixels.")
    out = Path(out)
    check_folder(out, overwrite, tuple(map(existing, paths_of(model, target))))
    check_outside(out, paths_of(target))
    watcher = Watcher(Path(model), device, altitude_m)
    card, threshold = watcher.model.card, watcher.model.resolve_threshold(threshold)
    # As `adapt` reads it, so that names and pixels agree when the answers come back.
    imagery = read_inputs(model, target, target_gsd_m=gsd_m, target_split=split).target
    assert imagery is not None
    pool = pool_of(imagery.samples, card.gsd_m, count)
    if not pool:
        raise SkyshiftError(f"{imagery.path}: holds no pixels with data. Give other imagery.")
    if len(pool) < count:
        note(f"The target gives only {counted(len(pool), 'image')}, so all are taken.")
    if presence:
        _check_chips(pool[:count], chip_size, card.gsd_m)
    own = {sample.name: sample for sample in pool}
    chosen = [own[s.name] for s in worth_labelling(watcher.predictor, watcher.told(pool), count)]
    if presence:
        with whole_folder(out) as folder:
            write_presence_page(folder / PAGE, chosen, card.classes, chip_size, card.gsd_m)
        note(f"Open {out / PAGE} in a browser. Give the file that it saves to `adapt --presence`.")
    else:
        labelled = [_prelabelled(s, watcher.model, threshold) for s in track(chosen, "Labelling")]
        for sentence in write_for_review(Dataset(labelled, card.classes), out, overwrite=overwrite):
            note(f"{sentence} Then give the file to `adapt --target-labels`.")
    return [sample.name for sample in chosen]


def _check_chips(samples: list[Sample], side: int, gsd_m: float | None) -> None:
    chips = sum(len(grid_of(size_at(s.image, s.gsd_m, gsd_m), side)) for s in samples)
    if chips * max(1, side / CHIP_SIDE) ** 2 > MOST_CHIPS:
        raise SkyshiftError(
            f"About {chips:,} chips of {side} px are too many for one page. Lower --count."
        )


def _prelabelled(sample: Sample, model: Model, threshold: float) -> Sample:
    [found] = model.detect_samples([sample], threshold=threshold)
    return replace(sample, labelled=True, boxes=found.boxes, classes=found.classes)
