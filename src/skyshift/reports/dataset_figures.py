"""One picture of a data set's objects: how many of each class, where they lie and how large."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from skyshift.data.classes import class_counts
from skyshift.data.dataset import Dataset
from skyshift.data.summary import relative_boxes
from skyshift.files import atomic

MOST_CLASSES = 30
CELLS = 40


def write_figures(dataset: Dataset, path: Path) -> None:
    figure = Figure(figsize=(14, 4.2), dpi=110, layout="constrained")
    classes, places, sizes = figure.subplots(1, 3, gridspec_kw={"wspace": 0.08})
    counts = class_counts(dataset)
    shown = np.argsort(-counts, kind="stable")[:MOST_CLASSES]
    bars = classes.barh(range(len(shown)), counts[shown])
    classes.bar_label(bars, fmt="{:,.0f}", padding=2, fontsize=8)
    names = [dataset.classes[index][:30] for index in shown]
    classes.set_yticks(range(len(shown)), names, parse_math=False, fontsize=8)
    part = f" ({len(shown)} of {len(counts)} classes)" if len(shown) < len(counts) else ""
    classes.set(title=f"Instances per class{part}", xlim=(0, 1.15 * counts.max()))
    classes.invert_yaxis()

    x, y, width, height = relative_boxes(dataset.samples).T
    largest = max(width.max(), height.max())
    for axes, title, points, labels, limit in (
        (places, "Locations of centres", (x, y), ("x", "y"), 1),
        (sizes, "Relative sizes", (width, height), ("width", "height"), largest),
    ):
        cells = axes.hist2d(*points, bins=CELLS, range=[(0, limit)] * 2, cmin=1, norm="log")[-1]
        figure.colorbar(cells, label="objects", format="%g").minorticks_off()
        axes.set(title=title, aspect="equal")
        axes.set(xlabel=f"{labels[0]} / image width", ylabel=f"{labels[1]} / image height")
    places.invert_yaxis()
    with atomic(path) as temporary:
        figure.savefig(temporary)
