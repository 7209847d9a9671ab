"""Short runs of the published teachers at several settings, scored on the target's true labels.

Run accuracy.py's headline stage first: its burn-in is reused.
"""

from dataclasses import replace
from functools import partial

from harness import chosen, markdown, parser, publish, remembered

from skyshift.adaptation.methods import Method
from skyshift.data.dataset import Dataset
from skyshift.data.reading import read_dataset
from skyshift.evaluation.coco import score
from skyshift.inference.model import Model
from skyshift.models.devices import pick_device
from skyshift.models.predictor import TorchPredictor
from skyshift.models.storage import load_model
from skyshift.training.loop import Loop
from skyshift.training.processes import start_accelerator
from skyshift.training.run_folder import RunFolder
from skyshift.workflows.evaluate import detect_for_scoring
from skyshift.workflows.run import Run
from skyshift.workflows.run_inputs import Inputs, read_inputs
from skyshift.workflows.run_settings import resolve_settings

STEPS = 300
TRIED = [
    *(f"adaptive-teacher:strictness={strictness}" for strictness in (0.0, 0.2, 0.4)),
    *(f"aldi:target_weight={weight}" for weight in (0.3, 1.0)),
]


def trial(inputs: Inputs, baseline: RunFolder, method: str, truth: Dataset) -> float:
    settings, cpu = resolve_settings(baseline.config, False, method=method), pick_device("cpu")
    run, start = Run(inputs, settings, start_accelerator(cpu)), load_model(baseline.unadapted)
    teacher = Model(TorchPredictor(start.detector, start.card, "cpu", rough=True))
    parts, _ = Method(settings.recipe, run.domains, teacher).components(
        0, teacher, start.detector.channels
    )
    phase = run.adapting(run.phase(method, STEPS, parts), settings.burn_in_steps)
    trained = Loop(start.detector, phase, run.accelerator, 0).run()
    model = Model(TorchPredictor(trained, start.card, "cpu", rough=True))
    return score(truth, detect_for_scoring(model, truth)).ap50


def main() -> None:
    args, columns = parser(__doc__).parse_args(), []
    for name in chosen(args):
        data, baseline = args.data / name, RunFolder(args.work / name / "yolo/seed-0/source")
        inputs = read_inputs(data / "source", data / "target")
        truth = read_dataset(data / "target_labels.json")
        truth = replace(truth, samples=truth.samples[::2])
        paths = [args.work / f"tuning-{name}" / f"{index}.json" for index in range(len(TRIED))]
        scores = [
            remembered(path, partial(trial, inputs, baseline, method, truth))
            for path, method in zip(paths, TRIED, strict=True)
        ]
        columns.append([f"{100 * ap50:.1f}" for ap50 in scores])
    rows = [list(row) for row in zip(TRIED, *columns, strict=True)]
    publish("tuning", markdown(["method", *chosen(args)], rows))


if __name__ == "__main__":
    main()
