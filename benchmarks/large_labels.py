"""Time and memory on large label sets: a million COCO boxes, 200,000 chips, 500,000 detections.

    python benchmarks/large_labels.py [--scale 0.1]

The data is generated in a temporary folder. Each job runs in a new process, imports included.
"""

import argparse
import io
import json
import sys
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image
from processes import cost_of

OPEN = "from skyshift.data.reading import read_dataset; print(len(read_dataset('{0}')), 'images')"
PEER_OPEN = "from pycocotools.coco import COCO; print(len(COCO('{0}').imgs), 'images')"
READY = """
from skyshift.data.reading import check_images, read_dataset
data = read_dataset('{0}')
check_images(data)
print(len(data), 'images')
"""
SCORE = "import skyshift; print(f\"AP {{skyshift.evaluate('{0}', '{1}').ap:.8f}}\")"
PEER_SCORE = """
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
truth = COCO('{1}')
run = COCOeval(truth, truth.loadRes('{0}'), 'bbox')
run.evaluate(); run.accumulate(); run.summarize()
print(f'AP {{run.stats[0]:.8f}}')
"""


def write_coco(path: Path, images: int, each: int, side: int = 1000) -> np.ndarray:
    """Return the rows of image id, category id and box that were written."""
    random, count = np.random.default_rng(0), images * each
    boxes = np.hstack([random.uniform(0, side - 60, (count, 2)), random.uniform(8, 60, (count, 2))])
    rows = np.column_stack([np.arange(count) // each, random.integers(1, 4, count), boxes.round(1)])
    with path.open("w") as file:
        categories = [{"id": key, "name": f"class {key}"} for key in (1, 2, 3)]
        listed = [
            {"id": key, "file_name": f"{key}.jpg", "width": side, "height": side}
            for key in range(images)
        ]
        file.write(json.dumps({"info": {}, "categories": categories, "images": listed})[:-1])
        for number, (image, category, *box) in enumerate(map(np.ndarray.tolist, rows), 1):
            row = {"id": number, "image_id": int(image), "category_id": int(category), "bbox": box}
            row |= {"area": round(box[2] * box[3], 1), "iscrowd": 0}
            file.write((", " if number > 1 else ', "annotations": [') + json.dumps(row))
        file.write("]}")
    return rows


def write_results(path: Path, truth: np.ndarray, each: int) -> None:
    random = np.random.default_rng(1)
    rows = np.repeat(truth, each, axis=0)
    rows[:, 2:4] += random.normal(0, 3, (len(rows), 2))
    with path.open("w") as file:
        for number, (image, category, *box) in enumerate(map(np.ndarray.tolist, rows.round(2))):
            row = {"image_id": int(image), "category_id": int(category), "bbox": box}
            file.write((", " if number else "[") + json.dumps(row | {"score": random.random()}))
        file.write("]")


def write_chips(folder: Path, count: int) -> None:
    pixels = np.random.default_rng(0).integers(0, 255, (14, 14, 3), np.uint8)
    Image.fromarray(pixels).resize((112, 112)).save(jpeg := io.BytesIO(), "JPEG")
    for kind in ("images", "labels"):
        (folder / kind).mkdir(parents=True)
    (folder / "data.yaml").write_text("train: images\nnames: [car]\n")
    for number in range(count):
        (folder / f"images/{number}.jpg").write_bytes(jpeg.getvalue())
        (folder / f"labels/{number}.txt").write_text("0 0.5 0.5 0.3 0.3\n0 0.2 0.2 0.3 0.3\n")


def measure(title: str, code: str, beside: float | None = None) -> float:
    seconds, cpu, megabytes, result = cost_of(sys.executable, "-c", code)
    ratio = f"{seconds / beside:.1f}x" if beside else ""
    row = f"| {title} | {seconds:.1f} | {cpu:.1f} | {megabytes:,.0f} | {ratio} | {result} |"
    print(row, flush=True)
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1, help="share of the full sizes")
    parser.add_argument("--no-peer", action="store_true", help="leave pycocotools out")
    arguments = parser.parse_args()
    count = round(1000 * arguments.scale)
    print("| job | seconds | CPU seconds | peak MB | time over ours | result |")
    print("| --- | --- | --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as temporary:
        labels, found, chips = (Path(temporary, name) for name in ("l.json", "f.json", "chips"))
        write_coco(labels, 50 * count, 20)
        ours = measure(f"open {1000 * count:,} COCO boxes", OPEN.format(labels))
        if not arguments.no_peer:
            measure("the same, pycocotools", PEER_OPEN.format(labels), ours)
        write_results(found, write_coco(labels, 5 * count, 20), 5)
        ours = measure(f"score {500 * count:,} detections", SCORE.format(found, labels))
        if not arguments.no_peer:
            measure("the same, pycocotools", PEER_SCORE.format(found, labels), ours)
        write_results(found, write_coco(labels, 1, 100 * count, side=20_000), 5)
        measure("as many in one scene", SCORE.format(found, labels))
        write_chips(chips, 200 * count)
        measure(f"read and check {200 * count:,} YOLO chips", READY.format(chips))


if __name__ == "__main__":
    main()
