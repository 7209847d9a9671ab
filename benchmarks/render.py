"""Time and peak memory of `skyshift render`, for a count and for a tenth of it.

    python benchmarks/render.py [--count 2000] [--workers 2] [--no-publish]

Each row is the command in a new process, start-up included. The images stay under --work.
"""

import argparse
from functools import partial
from pathlib import Path

from harness import RENDERED, RENDERED_IMAGES, markdown, publish, remembered
from processes import cost_of_skyshift

from skyshift.files import remove
from skyshift.workflows.detect_progress import Progress


def time_render(subject: str, count: int, workers: int, out: Path) -> tuple[float, ...]:
    options = ["--count", count, "--workers", workers, "--out", out, "--overwrite"]
    # An interrupted render would resume, and be timed too short.
    remove(Progress(out).folder)
    return cost_of_skyshift("render", subject, *options)[:3]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=RENDERED_IMAGES)
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--work", type=Path, default=Path("runs/benchmarks/render"))
    parser.add_argument("--no-publish", action="store_true", help="only print the table")
    args = parser.parse_args()
    rows = []
    for subject in RENDERED:
        for count in (args.count // 10, args.count):
            out = args.work / f"{subject}-{count}"
            run = partial(time_render, subject, count, args.workers, out)
            seconds, cpu, peak = remembered(args.work / f"{out.name}-{args.workers}.json", run)
            rows.append([subject, f"{count:,}", round(seconds), f"{cpu / count:.3f}", round(peak)])
    header = ["subject", "images", "seconds", "CPU seconds an image", "largest process, MB"]
    (print if args.no_publish else publish)("render", markdown(header, rows))


if __name__ == "__main__":
    main()
