"""`auto` on targets that could lead it astray. Run accuracy.py first: its burn-in is reused."""

import json
from dataclasses import replace

import numpy as np
from harness import BENCHMARKS, folders_of, markdown, parser, publish, short_run

from skyshift.adaptation.scale import zoomed
from skyshift.boxes import intersection
from skyshift.data.dataset import Dataset, Sample
from skyshift.data.imagery.memory import ArrayImage
from skyshift.data.reading import read_dataset, read_unlabelled
from skyshift.training.holdout import hold_out
from skyshift.workflows.run_inputs import read_inputs

STEPS, SIDE = 300, 160


def empty_ground(labelled: Dataset) -> Dataset:
    chips = []
    for sample in labelled.samples:
        taken, pixels = np.concatenate([sample.boxes, sample.ignore]), sample.image.read()
        for y in range(0, len(pixels) - SIDE + 1, SIDE):
            for x in range(0, pixels.shape[1] - SIDE + 1, SIDE):
                if not intersection(np.array([[x, y, x + SIDE, y + SIDE]]), taken).any():
                    chips.append(
                        Sample(
                            f"{sample.name}@{x},{y}", ArrayImage(pixels[y : y + SIDE, x : x + SIDE])
                        )
                    )
    return Dataset(chips)


def main() -> None:
    args = parser(__doc__, (*BENCHMARKS, "ships")).parse_args()
    name = args.only or "region"
    (labelled, data), comparison = folders_of(args.data / name, args.work), args.work / name
    other = "region" if name == "ships" else "ships"
    source, target, test = (
        read_dataset(labelled),
        read_unlabelled(data / "target"),
        read_dataset(data / "test"),
    )
    trained_on, held_out = hold_out(source)

    def shrunk(dataset: Dataset) -> Dataset:
        return replace(dataset, samples=[zoomed(sample, 1 / 3) for sample in dataset.samples])

    cases = {
        "only empty background": (
            source,
            empty_ground(read_dataset(data / "target_labels.json")),
            test,
        ),
        "the source itself": (source, trained_on, held_out),
        "five images": (
            source,
            replace(target, samples=target.samples[:: len(target) // 5][:5]),
            test,
        ),
        f"unrelated imagery ({other})": (
            source,
            read_unlabelled(args.data / other / "target"),
            test,
        ),
        "objects three times smaller": (source, shrunk(target), shrunk(test)),
        "the usual target, no source data": (comparison / "yolo/seed-0/source", target, test),
    }
    if name == "ships":  # where its lower threshold is a risk: the targets that hold no ship
        cases = {case: cases[case] for case in cases if case.startswith(("only", "unrelated"))}
    rows = []
    for index, (case, (start, imagery, scored_on)) in enumerate(cases.items()):
        inputs = read_inputs(start, imagery, test=scored_on)
        run = short_run(
            inputs, "auto", STEPS, comparison, args.work / f"hostile-{name}" / str(index)
        )
        summary = json.loads(run.summary.read_text())
        before, after = (100 * summary[key]["ap50"] for key in ("unadapted_test", "test"))
        rows.append(
            [case, summary["kept"], f"{before:.1f}", f"{after:.1f}", f"{after - before:+.1f}"]
        )
    publish(
        f"hostile {name}", markdown(["target", "kept", "unadapted", "returned", "change"], rows)
    )


if __name__ == "__main__":
    main()
