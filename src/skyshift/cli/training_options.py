"""The options and the closing lines that the training commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

if TYPE_CHECKING:
    from skyshift.reports.summary import RunSummary

Out = Annotated[Path, Option("--out", help="The run's folder.")]
Detector = Annotated[
    str | None,
    Option(metavar="NAME", help="yolo (the default), yolo-fast, fcos, faster-rcnn or vitdet."),
]
Backbone = Annotated[str | None, Option(metavar="NAME", help="Any timm model name.")]
Steps = Annotated[int | None, Option(help="Training steps in all.")]
Minutes = Annotated[float | None, Option(help="About how long to train, in the place of --steps.")]
Seed = Annotated[int | None, Option(help="The same seed gives the same model on a CPU.")]
Device = Annotated[str | None, Option(help="cpu, cuda or mps. Default: the fastest.")]
Config = Annotated[
    Path | None, Option(help="Settings in TOML: a file, or a paper's, such as cada-uavdt.")
]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace the run that is there.")]
Method = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help="auto (the default), source, multi-scale, fda, hm, pda, fda+hm+pda, mean-teacher, "
        "adversarial, adaptive-teacher, aldi or cada.",
    ),
]
Test = Annotated[Path | None, Option(help="Labelled data to score on, once, at the end.")]
TargetLabels = Annotated[Path | None, Option(help="Labelled images of the target.")]
TargetGsd = Annotated[
    float | None,
    Option("--target-gsd", help="Ground metres a pixel of the target and test images."),
]
Altitude = Annotated[
    float | None, Option("--altitude", help="Metres, for source images that record none.")
]
TargetAltitude = Annotated[
    float | None,
    Option("--target-altitude", help="Metres, for target and test images that record none."),
]
TargetSplit = Annotated[
    str | None, Option(metavar="NAME", help="Of a target with splits: train, val, test or all.")
]
TestSplit = Annotated[
    str | None, Option(metavar="NAME", help="Of test data with splits, as --split is.")
]
NamedFormat = Annotated[
    str | None, Option(metavar="NAME", help="Its format, if it is not recognised.")
]


def print_summary(summary: "RunSummary", out: Path) -> None:
    from accelerate import PartialState

    if not PartialState().is_main_process:
        return
    print(summary.verdict)
    for name, scores in (("unadapted", summary.unadapted_test), ("kept", summary.test)):
        if scores:
            print(
                f"Test, {name} model: AP50 {100 * scores['ap50']:.1f}, AP {100 * scores['ap']:.1f}"
            )
    print(f"Report: {out / 'report.html'}")
