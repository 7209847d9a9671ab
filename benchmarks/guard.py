"""The guard's agreement against true AP50, over accuracy.py's checkpoints and two collapsed runs.

Also what each seed of `auto` gained on its own unadapted model, and how good the pseudo-labels of
its rounds would be, by the target's true labels.
"""

import json
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from harness import chosen, markdown, parser, publish, remembered, short_run
from scipy.stats import spearmanr

from skyshift.adaptation.recipes import METHODS
from skyshift.boxes import area, iou
from skyshift.data.dataset import Dataset
from skyshift.data.reading import read_dataset
from skyshift.evaluation.coco import score
from skyshift.inference.model import Model
from skyshift.models.predictor import TorchPredictor
from skyshift.models.storage import load_model
from skyshift.reports.summary import Candidate, RunSummary
from skyshift.training.checkpoint import load_checkpoint
from skyshift.training.run_folder import RunFolder
from skyshift.workflows.compare import folder_of_run
from skyshift.workflows.evaluate import detect_for_scoring
from skyshift.workflows.run_inputs import read_inputs

COLLAPSING = {
    "runaway": "mean-teacher:threshold=0.03:memory=0.01",
    "silenced": "mean-teacher:threshold=0.99:target_weight=30",
}


def summary_of(run: RunFolder) -> RunSummary:
    return RunSummary.model_validate_json(run.summary.read_text())


def model_of(run: RunFolder, candidate: Candidate) -> Model:
    unadapted = candidate.name == "unadapted"
    stored = load_model(run.unadapted if unadapted else run.model)
    if not unadapted and candidate.name != summary_of(run).kept:
        stored.detector.load_state_dict(load_checkpoint(run.checkpoint(candidate.name))["teacher"])
    return Model(TorchPredictor(stored.detector, stored.card, "cpu", rough=True))


def true_ap50(run: RunFolder, candidate: Candidate, test: Dataset) -> float:
    return remembered(
        run.path / f"test-{candidate.name}.json",
        lambda: 100 * score(test, detect_for_scoring(model_of(run, candidate), test)).ap50,
    )


def label_quality(run: RunFolder, candidate: Candidate, truth: Dataset) -> list[str]:
    sure = METHODS["auto"].pseudo_label_threshold(candidate.threshold)
    found = list(model_of(run, candidate).detect_samples(truth.samples, threshold=sure))
    scores, ratios = score(truth, found), []
    for sample, detections in zip(truth.samples, found, strict=True):
        rows, columns = np.nonzero(iou(detections.boxes, sample.boxes) >= 0.5)
        ratios += np.sqrt(area(detections.boxes[rows]) / area(sample.boxes[columns])).tolist()
    return [f"{scores.precision:.2f}", f"{scores.recall:.2f}", f"{np.median(ratios) - 1:+.0%}"]


def ranking(work: Path, autos: list[RunFolder], others: list[RunFolder], test: Dataset) -> str:
    """Every candidate of `auto`, the last of `others`, and the kept models of the rest."""
    judged = [
        (candidate, true_ap50(run, candidate, test))
        for run in (*autos, *others)
        for candidate in summary_of(run).candidates[run in others :]
    ]
    for key, known in json.loads((work / "comparison.json").read_text())["scores"].items():
        run = folder_of_run(work, json.loads(key))
        if known and run not in autos and "target_labels" not in run.recorded()["data"]:
            summary = summary_of(run)
            judged += [
                (c, 100 * known["ap50"]) for c in summary.candidates if c.name == summary.kept
            ]
    agreements, true, sound = np.array([(c.agreement, ap50, not c.fault) for c, ap50 in judged]).T
    row = [
        len(true),
        f"{true.min():.1f}–{true.max():.1f}",
        f"{spearmanr(agreements, true).statistic:.2f}",
        f"{true.max() - true[(agreements * sound).argmax()]:.1f}",
    ]
    return markdown(["checkpoints", "true AP50", "rank correlation", "AP50 lost"], [row])


def choices(runs: list[RunFolder], test: Dataset) -> str:
    rows = []
    for run in runs:
        summary = summary_of(run)
        true = {c.name: true_ap50(run, c, test) for c in summary.candidates}
        gain, lost = true[summary.kept] - true["unadapted"], max(true.values()) - true[summary.kept]
        steps = ", ".join(f"{ap50:.1f}" for ap50 in true.values())
        rows.append([run.path.parent.name[-1], steps, summary.kept, f"{gain:+.1f}", f"{lost:.1f}"])
    return markdown(["seed", "AP50, unadapted first", "kept", "gain", "AP50 lost"], rows)


def main() -> None:
    args = parser(__doc__).parse_args()
    for name in chosen(args):
        data, comparison, work = args.data / name, args.work / name, args.work / f"guard-{name}"
        inputs, test = read_inputs(data / "source", data / "target"), read_dataset(data / "test")
        runs = [short_run(inputs, how, 150, comparison, work / k) for k, how in COLLAPSING.items()]
        autos = [RunFolder(path) for path in sorted(comparison.glob("yolo/*/auto"))]
        publish(
            f"guard {name}", f"{choices(autos, test)}\n{ranking(comparison, autos, runs, test)}"
        )

        truth, rows = read_dataset(data / "target_labels.json"), []
        truth = replace(truth, samples=truth.samples[::2])
        for candidate in summary_of(autos[0]).candidates:
            measure = partial(label_quality, autos[0], candidate, truth)
            rows.append([candidate.name, *remembered(work / f"{candidate.name}.json", measure)])
        header = ["teacher", "precision", "recall", "box side"]
        publish(f"pseudo-labels {name}", markdown(header, rows))


if __name__ == "__main__":
    main()
