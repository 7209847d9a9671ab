"""Time every command and its Python function, on a small input and on ten times as much.

    python benchmarks/scaling.py DATA RUN

RUN is a model for `region`. Training and generation use the tests' tiny networks for a fixed few
steps, so that it is the handling of the data that is timed.
"""

import argparse
import os
import sys
from contextlib import chdir
from dataclasses import replace
from fractions import Fraction
from functools import partial
from itertools import cycle, islice
from pathlib import Path

import numpy as np
import tomli_w
from harness import markdown, publish, remembered
from orthomosaic import write_mosaic
from processes import Cost, cost_of_skyshift
from video_count import FPS, flight

import skyshift
from skyshift.data.presence import presence_from_labels, write_presence
from skyshift.data.reading import read_dataset, write_dataset
from skyshift.deployment.timing import seconds_each
from skyshift.files import atomic, remove, weights_of
from skyshift.inference.video_writer import video_writer

sys.path.append(str(Path(__file__).parents[1] / "tests"))
import tiny
from tiny_diffusion import AGENDA, write_stable_diffusion

TIMES = (1, 10)
MANY, FEW, MEGAPIXELS, FRAMES, GENERATED = 100, 3, 4, 15, 2
"""The small input."""


def jobs(run: Path, times: int) -> dict[str, tuple[str, list, dict]]:
    """By title: the small input, and the command's arguments and options."""
    many, few, both = f"{MANY} images", f"{FEW} images", f"{MANY} + {FEW} images"
    area, int8, weights = f"{MEGAPIXELS} megapixels", "../int8.xml", weights_of(run)
    out, count = {"out": "out/new"}, {"count": GENERATED * times}
    training = out | {"config": "../tiny.toml", "steps": 12}
    prompts = out | count | {"model": "../diffusion", "steps": 2}
    agenda = out | count | {"presence": "flags.csv", "base": "compact", "config": "../agenda.toml"}
    return {
        "inspect": (many, ["many"], {}),
        "convert": (many, ["many"], out | {"to": "yolo"}),
        "chip": (area, ["scene"], out),
        "train": (many, ["many"], training),
        "adapt": (both, ["many", "few"], training),
        "compare": (both, ["many", "few", "few"], training | {"methods": ["source"]}),
        "detect, photos": (few, [run, "few"], {"out": "out/new.json"}),
        "detect, raster": (area, [int8, "scene.tif"], {"out": "out/new.gpkg"}),
        "detect, video": (f"{FRAMES} frames", [int8, "clip.mp4"], {"out": "out/new.mp4"}),
        "evaluate": (few, [run, "few"], {}),
        "gap": (both, ["many", "few"], out),
        "gap, with a model": (f"{FEW} + {few}", ["few", "few"], out | {"model": weights}),
        "suggest": (few, [run, "few"], out | {"count": times}),
        "export": (few, [run], {"out": "out/new.xml", "precision": "int8", "data": "few"}),
        "profile": (few, [int8], {"data": "few", "frames": FEW * times}),
        "generate prompts": (f"{GENERATED} images", ["prompts"], prompts),
        "generate agenda": (both, ["agenda", "many", "few"], agenda),
    }


def write_models(run: Path, data: Path) -> None:
    Path("tiny.toml").write_text(tomli_w.dumps(tiny.SETTINGS))
    Path("agenda.toml").write_text(tomli_w.dumps(AGENDA))
    write_stable_diffusion("diffusion")
    skyshift.export(run, out="int8.xml", precision="int8", data=data / "target", overwrite=True)


def write_inputs(folder: Path, data: Path, times: int, seed: int) -> None:
    def drawn(name: str, count: int):
        whole = read_dataset(data / name)
        order = np.random.default_rng(seed).permutation(len(whole))
        return replace(whole, samples=[whole.samples[index] for index in order[:count]])

    few = drawn("test", FEW * times)
    write_dataset(few, "coco", folder / "few")
    write_dataset(drawn("source", MANY * times), "coco", folder / "many")
    write_presence(presence_from_labels(read_dataset(folder / "few")), folder / "flags.csv")
    side = round((1e6 * MEGAPIXELS * times) ** 0.5)
    write_dataset(write_mosaic(folder / "scene.tif", few, side, 0.125), "coco", folder / "scene")
    frames = list(flight(np.tile(few.samples[0].image.read(), (2, 6, 1))[:512, :1280], seed))
    with video_writer(folder / "clip.mp4", (640, 512), Fraction(FPS)) as write:
        for number, pixels in enumerate(islice(cycle(frames), FRAMES * times)):
            write(pixels, number / FPS)


def as_command(name: str, arguments: list, options: dict) -> Cost:
    remove(Path("out"))
    texts = {key: ",".join(it) if isinstance(it, list) else it for key, it in options.items()}
    return cost_of_skyshift(name, *arguments, *(f"--{key}={it}" for key, it in texts.items()))


def as_call(name: str, arguments: list, options: dict) -> float:
    remove(Path("out"))
    return seconds_each([partial(getattr(skyshift, name), *arguments, **options)])[0]


def measure(title: str, run: Path) -> list[str]:
    name, costs, calls = title.split()[0].rstrip(","), [], []
    for times in TIMES:
        small, *job = jobs(run, times)[title]
        with chdir(f"{times}x"):
            costs.append(as_command(name, *job))
            if not calls:
                as_call(name, *job)  # to warm the process
            calls.append(as_call(name, *job))
    seconds = [f"{each:.2f}" for each in (*(cost.seconds for cost in costs), *calls)]
    return [title, small, *seconds, *(f"{cost.megabytes:,.0f}" for cost in costs)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds the benchmarks")
    parser.add_argument("run", type=Path)
    parser.add_argument("--work", type=Path, default=Path("runs/benchmarks"))
    parser.add_argument("--seed", type=int, default=0, help="decides which images are drawn")
    titles = list(jobs(Path(), 1))
    parser.add_argument("--only", nargs="*", choices=titles, help="print only these rows")
    args = parser.parse_args()
    data, run = args.data.resolve() / "region", args.run.resolve()
    (work := args.work / f"scaling-{args.seed}").mkdir(parents=True, exist_ok=True)
    # With no export cached, a run folder is always timed on torch.
    os.environ["XDG_CACHE_HOME"] = str(work.resolve() / "cache")
    with chdir(work):
        remembered(Path("models.json"), partial(write_models, run, data))
        for times in TIMES:
            if not (folder := Path(f"{times}x")).exists():
                with atomic(folder) as unfinished:
                    write_inputs(unfinished, data, times, args.seed)
        rows = [
            remembered(Path(f"{title}.json"), partial(measure, title, run))
            for title in (titles if args.only is None else args.only)
        ]
    header = ["job", "small input", "command, s", "10×", "Python, s", "10×", "peak MB", "10×"]
    (publish if args.only is None else print)("scaling", markdown(header, rows))


if __name__ == "__main__":
    main()
