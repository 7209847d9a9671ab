"""Each detector's speed, and its source-only accuracy after the same training time.

Run it on a quiet machine: every figure depends on the clock.
"""

import timeit
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np
import torch
from harness import markdown, parser, publish, remembered

import skyshift
from skyshift.models.spec import DETECTORS
from skyshift.models.storage import load_model
from skyshift.training.loop import Loop
from skyshift.training.processes import start_accelerator
from skyshift.training.run_folder import RunFolder
from skyshift.workflows.run import Run
from skyshift.workflows.run_inputs import read_inputs
from skyshift.workflows.run_settings import resolve_settings

FRAME = np.random.default_rng(0).integers(0, 256, (1, 540, 1024, 3), np.uint8)
COLUMNS = ["detector", "million weights", "ms a step", "ms a frame", "steps", "AP50", "AP"]


def milliseconds(work, repeats: int) -> str:
    return f"{1000 * median(timeit.repeat(work, number=1, repeat=repeats)):.0f}"


def measure(name: str, data: Path, out: Path, minutes: float) -> list:
    skyshift.train(
        data / "source", out=out, detector=name, minutes=minutes, device="cpu", overwrite=True
    )
    settings, detector = resolve_settings(RunFolder(out).config, False), load_model(out).detector
    run = Run(read_inputs(data / "source"), settings, start_accelerator(torch.device("cpu")))
    phase = run.phase("timing", settings.steps, run.domains.labelled_feeds(settings.crops.batch))
    model = skyshift.load(out, device="cpu")
    scores = skyshift.evaluate(model, data / "test")
    return [
        name,
        f"{sum(weight.numel() for weight in detector.parameters()) / 1e6:.1f}",
        milliseconds(Loop(detector, phase, run.accelerator, 0).step, 21),
        milliseconds(partial(model.predictor.predict, FRAME, model.card.threshold), 7),
        settings.steps,
        f"{100 * scores.ap50:.1f}",
        f"{100 * scores.ap:.1f}",
    ]


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--minutes", type=float, default=1.0, help="of training, a detector")
    arguments.add_argument("--detectors", nargs="+", choices=DETECTORS, default=list(DETECTORS))
    args = arguments.parse_args()
    benchmark, rows = args.only or "region", []
    work = args.work / "detectors" / f"{benchmark}-{args.minutes:g}"
    for name in args.detectors:
        trial = partial(measure, name, args.data / benchmark, work / name, args.minutes)
        rows.append(remembered(work / f"{name}.json", trial))
    publish(f"detectors {benchmark}", markdown(COLUMNS, rows))


if __name__ == "__main__":
    main()
