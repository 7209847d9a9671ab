"""The guard's agreement against true AP50, over accuracy.py's checkpoints and two collapsed runs.

Also how good the pseudo-labels of each round of `auto` would be, by the target's true labels.
"""

import json
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from harness import chosen, markdown, parser, publish, remembered, short_run
from scipy.stats import spearmanr

from skyshift.adaptation.guard import gather
from skyshift.adaptation.methods import Method
from skyshift.adaptation.recipes import METHODS
from skyshift.adaptation.survey import survey
from skyshift.boxes import area, iou
from skyshift.data.dataset import Dataset
from skyshift.data.reading import read_dataset
from skyshift.evaluation.coco import LOWEST_SCORE, score
from skyshift.inference.model import Model
from skyshift.models.devices import pick_device
from skyshift.models.predictor import TorchPredictor
from skyshift.models.storage import load_model
from skyshift.training.checkpoint import load_checkpoint
from skyshift.training.run_folder import RunFolder
from skyshift.workflows.run import WATCHED_MEGAPIXELS, domains_of
from skyshift.workflows.run_inputs import read_inputs
from skyshift.workflows.run_settings import resolve_settings

COLLAPSING = {
    "runaway": "mean-teacher:threshold=0.03:memory=0.01",
    "silenced": "mean-teacher:threshold=0.99:target_weight=30",
}


def model_at(checkpoint: Path, threshold: float = 0.5) -> Model:
    stored = load_model(checkpoint.parents[1])
    stored.detector.load_state_dict(load_checkpoint(checkpoint)["teacher"])
    card = stored.card.model_copy(update={"threshold": threshold})
    return Model(TorchPredictor(stored.detector, card, "cpu", rough=True))


def judge(checkpoint: Path, method: Method, test: Dataset) -> list[float]:
    model = model_at(checkpoint)
    agreement = gather(
        model, method.held_out, survey(method.domains.target, WATCHED_MEGAPIXELS)
    ).agreement
    return [
        agreement,
        score(test, list(model.detect_samples(test.samples, threshold=LOWEST_SCORE))).ap50,
    ]


def label_quality(checkpoint: Path, threshold: float, truth: Dataset) -> list[str]:
    sure = METHODS["auto"].pseudo_label_threshold(threshold)
    found = list(model_at(checkpoint).detect_samples(truth.samples, threshold=sure))
    scores, ratios = score(truth, found), []
    for sample, detections in zip(truth.samples, found, strict=True):
        rows, columns = np.nonzero(iou(detections.boxes, sample.boxes) >= 0.5)
        ratios += np.sqrt(area(detections.boxes[rows]) / area(sample.boxes[columns])).tolist()
    return [f"{scores.precision:.2f}", f"{scores.recall:.2f}", f"{np.median(ratios) - 1:+.0%}"]


def main() -> None:
    args = parser(__doc__).parse_args()
    for name in chosen(args):
        data, comparison, work = args.data / name, args.work / name, args.work / f"guard-{name}"
        inputs, test = read_inputs(data / "source", data / "target"), read_dataset(data / "test")
        for label, recipe in COLLAPSING.items():
            short_run(inputs, recipe, 150, comparison, work / label)
        auto, baseline = (RunFolder(comparison / "yolo/seed-0" / run) for run in ("auto", "source"))
        settings = resolve_settings(auto.config, False)
        candidates = json.loads(auto.summary.read_text())["candidates"]
        unadapted = model_at(baseline.checkpoint("burn-in"), candidates[0]["threshold"])
        method = Method(
            settings.recipe, domains_of(inputs, settings), unadapted, pick_device("cpu")
        )

        judged = {}
        for checkpoint in sorted(
            [*comparison.glob("*/*/*/checkpoints/*.pt"), *work.glob("*/checkpoints/*.pt")]
        ):
            if "oracle" not in checkpoint.parts and RunFolder(checkpoint.parents[1]).model.exists():
                key = "_".join(checkpoint.parts[-4:])
                judged[key] = remembered(
                    work / f"{key}.json", partial(judge, checkpoint, method, test)
                )
        agreements, true = np.array(list(judged.values())).T
        row = [
            len(true),
            f"{100 * true.min():.1f}–{100 * true.max():.1f}",
            f"{spearmanr(agreements, true).statistic:.2f}",
            f"{100 * (true.max() - true[agreements.argmax()]):.1f}",
        ]
        publish(
            f"guard {name}",
            markdown(["checkpoints", "true AP50", "rank correlation", "AP50 lost"], [row]),
        )

        truth, rows = read_dataset(data / "target_labels.json"), []
        truth = replace(truth, samples=truth.samples[::2])
        for candidate in candidates:
            step = candidate["name"]
            checkpoint = (
                baseline.checkpoint("burn-in") if step == "unadapted" else auto.checkpoint(step)
            )
            measure = partial(label_quality, checkpoint, candidate["threshold"], truth)
            rows.append([step, *remembered(work / f"labels-{step}.json", measure)])
        publish(
            f"pseudo-labels {name}", markdown(["teacher", "precision", "recall", "box side"], rows)
        )


if __name__ == "__main__":
    main()
