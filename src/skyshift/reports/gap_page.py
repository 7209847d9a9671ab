"""The page that shows how two domains differ, and the same figures as JSON."""

import io
import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from skyshift.adaptation.divergence import MEASURES, Difference
from skyshift.data.dataset import Pixels
from skyshift.files import write_text
from skyshift.reports.pages import data_uri, picture, write_page
from skyshift.reports.plots import line_plot

SIDES = ("source", "target")
ALIKE_UNDER = 0.05
UNRANKED = ("image_size", "area")
"""A detector sees pixels, not the frame, so these alone are no gap."""


@dataclass(frozen=True)
class Embedding:
    separation: float
    points: tuple[list[list[float]], list[list[float]]]
    """The t-SNE of each source image and each target image."""


@dataclass(frozen=True)
class Gap:
    """Every list of two is of source and target."""

    images: list[int]
    boxes: Sequence[str | None]
    """Where each side's boxes are from: `labels`, `predictions` or nowhere."""
    differences: dict[str, Difference]
    classes: dict[str, list[dict[str, float | None]]]
    features: dict[str, Embedding]
    notes: list[str]

    def title(self, key: str) -> str:
        predicted = MEASURES[key].of_boxes and "predictions" in self.boxes
        return MEASURES[key].title + " (predicted)" * predicted

    def unit(self, key: str) -> str:
        return MEASURES[key].unit

    def medians(self, key: str) -> list[str]:
        medians = self.differences[key].medians
        return [f"{m:.3g}" if MEASURES[key].log and m < 100 else str(round(m)) for m in medians]

    def ranked(self) -> list[str]:
        return sorted(self.differences, key=lambda key: -self.differences[key].divergence)

    @property
    def verdict(self) -> str:
        keys = [
            key
            for key in self.ranked()
            if key not in UNRANKED and self.differences[key].divergence >= ALIKE_UNDER
        ]
        if not keys:
            return "The two domains are much alike in all that was measured."
        source, target = self.medians(keys[0])
        others = " and ".join(map(self.title, keys[1:3]))
        return (
            f"What differs most is {self.title(keys[0])}: the median is {source} "
            f"{self.unit(keys[0])} in the source and {target} in the target."
        ) + (f" After it: {others}." if others else "")

    def as_dict(self) -> dict[str, Any]:
        return {"verdict": self.verdict, **asdict(self)}

    def write(self, folder: Path, examples: list[list[Pixels]]) -> None:
        write_text(folder / "gap.json", json.dumps(self.as_dict()))
        write_page(
            folder / "gap.html",
            "gap.html",
            gap=self,
            measures=MEASURES,
            plots={
                key: self._plot(key) for key, d in self.differences.items() if d.divergence > 1e-6
            },
            maps={name: _scatter(embedding) for name, embedding in self.features.items()},
            examples={s: list(map(picture, e)) for s, e in zip(SIDES, examples, strict=True)},
        )

    def _plot(self, key: str) -> str:
        measure, difference, cumulative = MEASURES[key], self.differences[key], key == "area"
        bins, ticks = np.array(difference.bins), {}
        if measure.log:
            # A log axis's own labels collide where it spans about one decade.
            marks = np.outer(10.0 ** np.arange(-9, 9), (1, 2, 5)).ravel()
            marks = marks[(bins[0] <= marks) & (marks <= bins[-1])]
            marks = marks[:: 3 if len(marks) > 9 else 1]
            bins, ticks = (
                np.log(bins),
                {"xticks": np.log(marks), "xticklabels": [f"{m:g}" for m in marks]},
            )
        lines = {
            side + " (predicted)" * (measure.of_boxes and origin == "predictions"): (
                bins,
                100 * (np.cumsum(shares) if cumulative else np.array(shares)),
            )
            for side, origin, shares in zip(SIDES, self.boxes, difference.shares, strict=True)
        }
        return line_plot(
            lines,
            f"{measure.title}, {measure.unit}",
            "% up to this" if cumulative else "%",
            "",
            **ticks,
        )


def _scatter(embedding: Embedding) -> str:
    figure = Figure(figsize=(5.4, 4.4), dpi=110, layout="constrained")
    axes = figure.subplots(subplot_kw={"xticks": [], "yticks": []})
    for side, marker, points in zip(SIDES, "o^", embedding.points, strict=True):
        x, y = np.transpose(points)
        axes.scatter(x, y, s=16, alpha=0.7, marker=marker, label=side)
    axes.legend()
    figure.savefig(buffer := io.BytesIO(), format="png")
    return data_uri(buffer.getvalue(), "png")
