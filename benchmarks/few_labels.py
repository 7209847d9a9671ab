"""`auto` with a few target labels on altitude, and with presence flags on region.

Run accuracy.py's headline and oracle stages first: their runs are the ends of the gap.
"""

from dataclasses import replace
from pathlib import Path

from harness import chosen, comparison_of, markdown, parser, publish, remembered, short_run

import skyshift
from skyshift.adaptation.budgets import label_budget
from skyshift.adaptation.selection import worth_labelling
from skyshift.data.presence import presence_from_labels, write_presence
from skyshift.data.reading import read_dataset
from skyshift.workflows.run_inputs import Inputs, read_inputs

PERCENTAGES, SUGGESTED = (1, 5, 10, 100), (9,)


def scored(inputs: Inputs, data: Path, work: Path, name: str) -> float:
    run = short_run(inputs, "auto", None, work / data.name, work / f"few-labels/{name}")
    return remembered(
        run.path / "test.json", lambda: skyshift.evaluate(run.path, data / "test").ap50
    )


def first_seed(data: Path, work: Path, methods: list[str]) -> dict[str, float]:
    results = comparison_of(data, work, methods, labelled=True).results
    return {result.method: result.ap50 for result in results if result.seed == 0}


def cells(ap50: float, known: dict[str, float], start: str) -> list[str]:
    closed = (ap50 - known[start]) / (known["oracle"] - known[start])
    return [f"{100 * ap50:.1f}", f"{closed:.0%}"]


def budgets(data: Path, work: Path) -> str:
    known = first_seed(data, work, [f"auto@{percent}%" for percent in PERCENTAGES])
    truth = read_dataset(data / "target_labels.json")
    rows = [["none", 0, *cells(known["auto"], known, "source")]]
    for percent in PERCENTAGES:
        count, ap50 = len(label_budget(truth, percent / 100)), known[f"auto@{percent}%"]
        rows.append([f"random {percent}%", count, *cells(ap50, known, "source")])
    predictor = skyshift.load(work / data.name / "yolo/seed-0/auto").predictor
    best = worth_labelling(predictor, truth.samples, max(SUGGESTED))
    for count in SUGGESTED:
        inputs = read_inputs(data / "source", data / "target", replace(truth, samples=best[:count]))
        ap50 = scored(inputs, data, work, f"suggested-{count}")
        rows.append(["`suggest`", count, *cells(ap50, known, "source")])
    return markdown(["labels", "images", "AP50", "gap closed"], rows)


def flags(data: Path, work: Path) -> str:
    known, csv = first_seed(data, work, []), work / "few-labels/presence.csv"
    write_presence(presence_from_labels(read_dataset(data / "target_labels.json"), 112), csv)
    inputs = read_inputs(data / "source", data / "target", presence=csv)
    results = {"none": known["auto"], "112 px chips": scored(inputs, data, work, "presence")}
    rows = [[name, *cells(ap50, known, "auto")] for name, ap50 in results.items()]
    return markdown(["flags", "AP50", "of the gap that `auto` leaves"], rows)


def main() -> None:
    args = parser(__doc__).parse_args()
    for name, table in {"altitude": budgets, "region": flags}.items():
        if name in chosen(args):
            publish(table.__name__, table(args.data / name, args.work))


if __name__ == "__main__":
    main()
