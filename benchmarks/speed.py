"""Speed of training, beside Ultralytics' nano model. Run it on a quiet machine.

--peers is the Python of another environment, which has ultralytics installed.
"""

import json
import os
import subprocess
import time
from collections import Counter
from functools import partial
from pathlib import Path
from unittest.mock import patch

import torch
from harness import chosen, markdown, parser, publish, remembered
from processes import Cost, cost_of_skyshift

import skyshift
from skyshift.models import yolo
from skyshift.training import loop, supervised
from skyshift.training.processes import start_accelerator
from skyshift.workflows.adapt import fitted
from skyshift.workflows.run import Run
from skyshift.workflows.run_inputs import read_inputs
from skyshift.workflows.run_settings import resolve_settings

PEERS = Path(__file__).parent / "peers"
# skyshift tunes glibc's allocator for itself, so the peer gets the same help.
KEEP_MEMORY = {"MALLOC_TRIM_THRESHOLD_": "2000000000", "MALLOC_MMAP_MAX_": "0"}


def step(args) -> None:
    parts = {
        "loading and cropping": [
            (supervised.Supervised, "prepare"),
            (supervised.Supervised, "after_step"),
        ],
        "colour": [(loop, "strong_view")],
        "assignment": [(yolo, "assign"), (yolo, "ignored")],
    }
    spent, rows = Counter(), []

    def clocked(part, function):
        def call(*arguments):
            started = time.perf_counter()
            result = function(*arguments)
            spent[part] += time.perf_counter() - started
            return result

        return call

    for part, places in parts.items():
        for owner, attribute in places:
            patch.object(owner, attribute, clocked(part, getattr(owner, attribute))).start()
    for name in chosen(args):
        inputs = read_inputs(args.data / name / "source")
        run = Run(
            inputs,
            fitted(resolve_settings(None, False), inputs, False),
            start_accelerator(torch.device("cpu")),
        )
        feeds = run.domains.labelled_feeds(run.domains.crops.batch)
        stepping = clocked(
            "step", loop.Loop(run.start, run.phase("profile", 1000, feeds), run.accelerator, 0).step
        )
        spent.clear()
        for _ in range(200):
            stepping()
        shares = [spent[part] / spent["step"] for part in parts]
        rows.append(
            [
                name,
                f"{5 * spent['step']:.0f}",
                *(f"{share:.1%}" for share in (*shares, sum(shares))),
            ]
        )
    patch.stopall()
    publish("step", markdown(["benchmark", "ms a step", *parts, "together"], rows))


def race(args) -> None:
    name = args.only or "region"
    data, peer, work = args.data / name, args.work / "peers" / name, args.work / "race" / name
    if not (peer / "seconds.json").exists():
        subprocess.run(
            [args.peers, PEERS / "train_ultralytics.py", data, peer],
            check=True,
            env=os.environ | KEEP_MEMORY,
        )
    results = {
        "YOLO11n, from scratch": (
            json.loads((peer / "seconds.json").read_text()),
            peer / "found.json",
        )
    }
    work.mkdir(parents=True, exist_ok=True)
    (work / "scratch.toml").write_text("[detector]\npretrained = false\n")
    for label, options in {
        "yolo, pretrained, 500 steps": ["--steps", 500],
        "yolo, from scratch, 1,200 steps": ["--steps", 1200, "--config", work / "scratch.toml"],
        "yolo-fast, pretrained, 500 steps": ["--steps", 500, "--detector", "yolo-fast"],
    }.items():
        run = work / "".join(filter(str.isalnum, label))
        measure = partial(
            cost_of_skyshift, "train", data / "source", "--out", run, "--overwrite", *options
        )
        results[label] = remembered(run.with_suffix(".json"), measure)[0], run
    rows, peer_seconds = [], next(iter(results.values()))[0]
    for label, (seconds, model) in results.items():
        scores = skyshift.evaluate(model, data / "test")
        rows.append(
            [
                label,
                f"{seconds:.0f}",
                f"{seconds / peer_seconds:.0%}",
                f"{100 * scores.ap50:.1f}",
                f"{100 * scores.ap:.1f}",
            ]
        )
    publish(
        f"race {name}", markdown(["model", "seconds", "of the peer's time", "AP50", "AP"], rows)
    )


def defaults(args) -> None:
    rows = []
    for name in chosen(args):
        data, run = args.data / name, args.work / "defaults" / name
        measure = partial(
            cost_of_skyshift, "adapt", data / "source", data / "target", "--out", run, "--overwrite"
        )
        cost = Cost(*remembered(run.with_suffix(".json"), measure))
        rows.append(
            [
                name,
                f"{cost.seconds / 60:.1f}",
                f"{cost.megabytes / 1024:.1f}",
                f"{100 * skyshift.evaluate(run, data / 'test').ap50:.1f}",
            ]
        )
    publish("defaults", markdown(["benchmark", "minutes", "peak GB", "AP50"], rows))


def main() -> None:
    parts = {part.__name__: part for part in (step, race, defaults)}
    arguments = parser(__doc__)
    arguments.add_argument("--peers", type=Path)
    arguments.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    args = arguments.parse_args()
    if not args.peers and "race" in args.parts:
        arguments.error("race needs --peers")
    for name in args.parts:
        parts[name](args)


if __name__ == "__main__":
    main()
