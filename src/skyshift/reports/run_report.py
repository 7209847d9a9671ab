"""A run's `report.html`."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import tomli_w

from skyshift.boxes import Detections, Floats, iou
from skyshift.data.dataset import Dataset, Sample
from skyshift.evaluation.matching import FALSE_ALARM, match
from skyshift.evaluation.scores import RECALLS, Scores
from skyshift.inference.drawing import class_colour, draw
from skyshift.inference.model import Model
from skyshift.reports.pages import picture, write_page
from skyshift.reports.plots import line_plot
from skyshift.reports.summary import RunSummary

EXAMPLES, MISTAKES, CLOSE_UP = 4, 8, 160
MOST_CURVES = 10


@dataclass(frozen=True)
class Tested:
    data: Dataset
    found: list[Detections]
    scores: Scores


def write_run_report(
    path: Path,
    summary: RunSummary,
    settings: dict,
    history: list[dict],
    models: dict[str, Model],
    shown: Sequence[Sample],
    tested: dict[str, Tested],
) -> None:
    """`models` and `tested` hold "kept" and, in a run with a target, "unadapted" before it."""
    examples = [
        (sample.name, {name: _detected(model, sample) for name, model in models.items()})
        for sample in shown[:EXAMPLES]
    ]
    missed, false_alarms = _mistakes(tested["kept"]) if tested else ([], [])
    write_page(
        path,
        "run.html",
        summary=summary,
        settings=tomli_w.dumps(settings),
        card=models["kept"].card,
        curves=_training_curves(summary, history),
        examples=examples,
        legend=[(name, class_colour(i)) for i, name in enumerate(models["kept"].card.classes)],
        scores={name: result.scores for name, result in tested.items()},
        precision_recall={
            name: line_plot(
                {
                    k: (RECALLS, curve)
                    for k, curve in list(result.scores.curves.items())[:MOST_CURVES]
                },
                "recall",
                "precision at IoU 0.5",
                xlim=(0, 1),
                ylim=(0, 1.02),
                title=name,
            )
            for name, result in tested.items()
        },
        missed=missed,
        false_alarms=false_alarms,
    )


def _detected(model: Model, sample: Sample) -> tuple[str, int]:
    pixels = sample.image.read()
    found = model.detect(pixels, altitude_m=sample.altitude_m)
    # Captions would hide objects this small; the page has a legend.
    return picture(draw(pixels, found, (), [""] * len(found))), len(found)


def _training_curves(summary: RunSummary, history: list[dict]) -> list[str]:
    series: dict[str, tuple[list, list]] = defaultdict(lambda: ([], []))
    for row in history:
        for name in row.keys() - {"phase", "step", "loss"}:
            series[name][0].append(row["step"])
            series[name][1].append(row[name])
    smooth = {
        name.replace("_", " "): (steps, _smoothed(values))
        for name, (steps, values) in sorted(series.items())
    }
    per_crop = smooth.pop("pseudo labels per crop", None)
    curves = [line_plot(smooth, "step", "loss")] if smooth else []
    if per_crop:
        curves.append(line_plot({"pseudo-labels": per_crop}, "step", "boxes a target crop"))
    if rounds := [c for c in summary.candidates if c.pseudo_labels is not None]:
        steps = [c.step for c in rounds]
        lines = {
            "pseudo-labels": (steps, [c.pseudo_labels for c in rounds]),
            "doubtful, so ignored": (steps, [c.ignored for c in rounds]),
        }
        curves.append(line_plot(lines, "last step of the round", "boxes in the target", marker="o"))
    return curves


def _smoothed(values: list[float]) -> list[float]:
    return [float(np.mean(values[max(0, i - 2) : i + 3])) for i in range(len(values))]


def _mistakes(tested: Tested) -> tuple[list[tuple[str, str]], list[tuple[str, str]]]:
    """The objects seen least and the surest false alarms, at most one of each an image."""
    missed, alarms, names = [], [], tested.data.classes
    for sample, found in zip(tested.data.samples, tested.found, strict=True):
        reported = found[found.scores >= tested.scores.threshold]
        result = match(sample, reported)
        if len(lost := np.flatnonzero(~result.found)[:100]):
            near = (iou(sample.boxes[lost], found.boxes) >= 0.5) & (
                sample.classes[lost, None] == found.classes
            )
            best = (near * found.scores).max(1, initial=0)
            worst = lost[best.argmin()]
            missed.append((best.min(), sample, sample.boxes[worst], sample.classes[worst]))
        if len(wrong := reported[result.outcomes == FALSE_ALARM]):
            alarms.append((wrong.scores[0], sample, wrong.boxes[0], wrong.classes[0]))
    missed.sort(key=lambda row: row[0])
    alarms.sort(key=lambda row: -row[0])

    def tiles(rows: list) -> list[tuple[str, str]]:
        return [
            (_close_up(sample, box, index), f"{names[index]}, score {score:.2f}, {sample.name}")
            for score, sample, box, index in rows[:MISTAKES]
        ]

    return tiles(missed), tiles(alarms)


def _close_up(sample: Sample, box: Floats, class_index: int) -> str:
    size = np.array(sample.image.size)
    side = np.minimum(max(64, int(2.5 * (box[2:] - box[:2]).max())), size.min())
    corner = np.clip((box[:2] + box[2:] - side) / 2, 0, size - side).astype(int)
    x, y = corner.tolist()
    pixels = cv2.resize(
        sample.image.read((x, y, x + int(side), y + int(side))), (CLOSE_UP, CLOSE_UP)
    )
    marked = Detections(
        (box[None] - np.tile(corner, 2)) * CLOSE_UP / side, np.ones(1), np.array([class_index])
    )
    return picture(draw(pixels.astype(np.uint8), marked, (), [""]))
