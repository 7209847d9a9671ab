"""Speed beside Ultralytics, SAHI and pycocotools. Run it on a quiet machine.

--runs are models for `region`. --peers is the Python of another environment, which has
ultralytics, sahi, openvino, nncf, onnxruntime and onnxslim.
"""

import json
import os
import tomllib
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import large_labels
import numpy as np
from harness import markdown, parser, publish, remembered
from orthomosaic import run_command, write_mosaic
from processes import Cost, cost_of, cost_of_skyshift
from speed import KEEP_MEMORY, PEERS

import skyshift
from skyshift.data.reading import read_dataset
from skyshift.deployment.timing import seconds_each
from skyshift.files import remove

WIDTH, HEIGHT, WARM_UP = 1024, 540, 10


def run_peer(args, *arguments) -> Cost:
    # Keeping freed memory makes it faster, and would be held against it where memory is measured.
    env = os.environ | ({} if arguments[0] == "sahi" else KEEP_MEMORY)
    env["YOLO_CONFIG_DIR"] = str(args.work)
    return cost_of(args.peers, PEERS / "run_ultralytics.py", *arguments, env=env)


def peer(args, *arguments):
    return json.loads(run_peer(args, *arguments).last_line)


def peer_export(args, form: str, height: int) -> str:
    folder = args.work / f"peer-{''.join(filter(str.isalnum, form))}-{height}"
    export = partial(peer, args, "export", frames_file(args), form, height, folder)
    return remembered(folder / "path.json", export)


def our_export(args, run: Path, precision: str) -> Path:
    out = args.work / f"{args.runs.index(run)}-{name_of(run)}-{precision}.xml"
    if not out.exists():
        skyshift.export(run, out=out, precision=precision, data=args.data / "region/target")
    return out


def name_of(run: Path) -> str:
    backbone = tomllib.loads((run / "config.toml").read_text())["detector"]["backbone"]
    return "yolo-fast" if "mobilenet" in backbone else "yolo"


def mosaic(args, side: int) -> Path:
    if not (path := args.work / f"{side}.tif").exists():
        unfinished = path.with_suffix(".partial.tif")
        write_mosaic(unfinished, read_dataset(args.data / "region/test"), side, 0.125)
        unfinished.replace(path)
    return path


def frames_file(args) -> Path:
    if not (path := args.work / "frames.npy").exists():
        images = [sample.image.read() for sample in read_dataset(args.data / "region/test").samples]
        np.save(path, [np.tile(image, (2, 3, 1))[:HEIGHT, :WIDTH] for image in images[::14]])
    return path


def peer_milliseconds(args) -> dict[str, float]:
    def measure(form):
        model = peer_export(args, form, 544)
        seconds = peer(args, "frames", frames_file(args), model, WARM_UP + args.count)
        return 1000 * np.median(seconds[WARM_UP:])

    return {form: measure(form) for form in peer(args, "forms")}


def frames(args) -> None:
    pixels, ours = np.load(frames_file(args)), []
    models = {
        f"{name_of(run)} | OpenVINO, {precision.upper()}": our_export(args, run, precision)
        for run in args.runs
        for precision in ("fp32", "fp16", "int8")
    }
    theirs = peer_milliseconds(args)
    (args.work / "peer.json").write_text(json.dumps(theirs))
    for label, path in models.items():
        model = skyshift.load(path)
        calls = [
            partial(model.detect, pixels[i % len(pixels)]) for i in range(WARM_UP + args.count)
        ]
        milliseconds = 1000 * np.median(seconds_each(calls)[WARM_UP:])
        scored = partial(skyshift.evaluate, model, args.data / "region/test")
        ap50 = remembered(path.with_suffix(".json"), lambda scored=scored: scored().ap50)
        ours.append((label, milliseconds, f"{100 * ap50:.1f}"))
    rows = [*((f"YOLO26n | {form}", ms, "") for form, ms in theirs.items()), *ours]
    best = min(theirs.values())
    publish(
        "frames",
        markdown(
            ["model", "runtime", "ms a frame", "frames a second, against the peer's best", "AP50"],
            [[label, f"{ms:.1f}", f"{best / ms:.2f}×", ap50] for label, ms, ap50 in rows],
        ),
    )


def raster(args) -> None:
    path, cache = mosaic(args, args.side), args.work / "cache"
    theirs = remembered(args.work / "peer.json", partial(peer_milliseconds, args))
    form = min(theirs, key=theirs.get)
    sahi = run_peer(args, "sahi", peer_export(args, form, WIDTH), path, args.work / "sahi.json")
    results = {f"SAHI, YOLO26n on {form}": sahi}
    remove(cache)
    os.environ["XDG_CACHE_HOME"] = str(cache)
    for run in args.runs:
        for label, model in (
            ("run folder, the first time", run),
            ("run folder, again", run),
            ("INT8 export", our_export(args, run, "int8")),
        ):
            results[f"{name_of(run)}, {label}"] = run_command(model, path, "--overwrite")
    rows = [
        [label, f"{s:.1f}", f"{sahi.seconds / s:.2f}×", f"{mb:,.0f}", f"{mb / sahi.megabytes:.0%}"]
        for label, (s, _, mb, _) in results.items()
    ]
    publish("raster", markdown(["", "seconds", "speed", "peak MB", "of SAHI's"], rows))


def commands(args) -> None:
    with TemporaryDirectory() as folder:
        labels, found = Path(folder, "labels.json"), Path(folder, "found.json")
        large_labels.write_results(found, large_labels.write_coco(labels, args.images, 20), 5)
        ours, theirs = (
            large_labels.measure(title, code.format(found, labels))
            for title, code in (("ours", large_labels.SCORE), ("peer", large_labels.PEER_SCORE))
        )
    asking = [cost_of_skyshift("--help").seconds for _ in range(9)]
    title = f"scoring {100 * args.images:,} detections"
    rows = [
        [title, f"{ours:.1f}", f"pycocotools, {theirs:.1f}", f"{theirs / ours:.1f}×"],
        ["`skyshift --help`", f"{np.median(asking):.2f}", "", ""],
    ]
    publish("commands", markdown(["work", "seconds", "peer", "speed"], rows))


def main() -> None:
    parts = {part.__name__: part for part in (frames, raster, commands)}
    arguments = parser(__doc__)
    arguments.add_argument("--runs", type=Path, nargs="+", required=True)
    arguments.add_argument("--peers", type=Path, required=True)
    arguments.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    arguments.add_argument("--count", type=int, default=100, help="frames to time")
    arguments.add_argument("--side", type=int, default=8000, help="of the raster")
    arguments.add_argument("--images", type=int, default=5000, help="of 100 detections each")
    args = arguments.parse_args()
    args.work = (args.work / "side-by-side").resolve()
    args.work.mkdir(parents=True, exist_ok=True)
    for name in args.parts:
        parts[name](args)


if __name__ == "__main__":
    main()
