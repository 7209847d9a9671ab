"""Source-only, every method and the oracle on each benchmark, as calls of `skyshift.compare`."""

from functools import partial
from pathlib import Path

from harness import (
    BENCHMARKS,
    RENDERED,
    chosen,
    comparison_of,
    markdown,
    parser,
    publish,
    remembered,
)

import skyshift
from skyshift.reports.comparison import HEADER, Comparison
from skyshift.workflows.compare import folder_of_run

SYN2REAL = ["fda", "hm", "pda", "fda+hm+pda", "mean-teacher"]
CADA = ["multi-scale", "cada", "cada:conditioning=none", "cada:adversarial=0", "cada:teacher=none"]
STAGES = {
    "headline": ["auto"],
    "oracle": ["oracle"],
    "syn2real": SYN2REAL,
    "thresholds": ["mean-teacher:strictness=-0.4", "mean-teacher:strictness=0.4"],
    "outside": ["adversarial", "adaptive-teacher", "aldi"],
    "ablation": ["auto:paste=false", "auto:match_scale=false"],
    "cada": [*CADA, "auto:conditioning=film"],
}
SHARED_STAGES = ["headline", "oracle", "syn2real"]
OWN_STAGES = {
    "region": ["outside", "ablation"],
    "altitude": ["outside", "ablation", "cada"],
    "ships": ["thresholds"],
    "vehicles": [],
}
AT_MEDIUM_HEIGHT = {"source", "adversarial", "adaptive-teacher", *CADA, "auto", "oracle"}


def at_medium_height(data: Path, work: Path, method: str) -> str:
    if method not in AT_MEDIUM_HEIGHT:
        return ""
    run = folder_of_run(work / data.name, ("yolo", 0, method)).path
    score = partial(skyshift.evaluate, run, data / "test_medium")
    return f"{100 * remembered(run / 'medium.json', lambda: score().ap50):.1f}"


def main() -> None:
    arguments = parser(__doc__, (*BENCHMARKS, *RENDERED))
    arguments.add_argument("--stages", nargs="+", choices=STAGES, default=list(STAGES))
    args = arguments.parse_args()
    for name in chosen(args):
        data = args.data / name
        has_heights = (data / "test_medium").exists()
        for stage in args.stages:
            methods = STAGES[stage] if stage in SHARED_STAGES + OWN_STAGES[name] else []
            seeds = [0, 1, 2] if stage == "headline" and name != "vehicles" else [0]
            results = comparison_of(data, args.work, methods, seeds, stage == "oracle").results
        order = ["source", *(method for stage in STAGES.values() for method in stage)]
        shown = sorted(
            (r for r in results if r.method in order), key=lambda r: order.index(r.method)
        )
        header, rows = list(HEADER), [list(row) for row in Comparison(shown).rows()]
        if has_heights:
            header.append("AP50 at 90 m")
            rows = [[*row, at_medium_height(data, args.work, row[0])] for row in rows]
        publish(name, markdown(header, rows))


if __name__ == "__main__":
    main()
