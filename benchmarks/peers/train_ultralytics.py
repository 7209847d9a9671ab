"""Train Ultralytics' nano model from scratch on a benchmark's source; write its test detections.

Runs in the peers' own environment (Ultralytics is AGPL), so it imports nothing of skyshift.
"""

import argparse
import json
import os
import time
from pathlib import Path

os.environ["YOLO_OFFLINE"] = "true"

import torch
from ultralytics import YOLO


def write_training_set(source: Path, out: Path) -> tuple[Path, int]:
    coco = json.loads((source / "annotations.json").read_text())
    index = {category["id"]: i for i, category in enumerate(coco["categories"])}
    for folder in ("images", "labels"):
        (out / folder).mkdir(parents=True, exist_ok=True)
    for image in coco["images"]:
        link = out / "images" / Path(image["file_name"]).name
        link.unlink(missing_ok=True)
        link.symlink_to((source / image["file_name"]).resolve())
        rows = []
        for label in coco["annotations"]:
            if label["image_id"] == image["id"] and not label["iscrowd"]:
                x, y, w, h = label["bbox"]
                across, down = image["width"], image["height"]
                box = (x + w / 2) / across, (y + h / 2) / down, w / across, h / down
                rows.append(" ".join(map(str, (index[label["category_id"]], *box))))
        (out / "labels" / f"{link.stem}.txt").write_text("\n".join(rows))
    # Ultralytics validates at the end whatever it is told; a few images keep that off its clock.
    (out / "val.txt").write_text("\n".join(map(str, sorted((out / "images").iterdir())[:4])))
    names = [category["name"] for category in coco["categories"]]
    data = {"path": str(out), "train": "images", "val": "val.txt", "names": names}
    (out / "data.yaml").write_text(json.dumps(data))
    return out / "data.yaml", max(image["width"] for image in coco["images"])


def detect(weights: Path, test: Path) -> list[dict]:
    coco = json.loads((test / "annotations.json").read_text())
    model, found = YOLO(weights), []
    for image in coco["images"]:
        own_size = [-(-image[side] // 32) * 32 for side in ("height", "width")]
        path = test / image["file_name"]
        boxes = model.predict(path, imgsz=own_size, conf=0.001, verbose=False)[0].boxes
        for x1, y1, x2, y2, score, index in boxes.data.tolist():
            found.append(
                {
                    "image_id": image["id"],
                    "category_id": coco["categories"][int(index)]["id"],
                    "bbox": [x1, y1, x2 - x1, y2 - y1],
                    "score": score,
                }
            )
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("benchmark", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--minutes", type=float, default=15)
    args = parser.parse_args()
    out = args.out.resolve()
    data, size = write_training_set(args.benchmark / "source", out / "data")
    model = YOLO("yolo11n.yaml")
    # Ultralytics leaves one core idle unless told otherwise.
    model.add_callback("on_train_start", lambda _: torch.set_num_threads(os.cpu_count()))
    started = time.perf_counter()
    # nbs=batch steps the optimiser on every batch: its default of 64 starves a short run.
    batch = 16 if size <= 320 else 4
    model.train(
        data=data, imgsz=size, time=args.minutes / 60, batch=batch, nbs=batch, device="cpu",
        cache="ram", flipud=0.5, warmup_epochs=1, optimizer="AdamW", lr0=0.002, momentum=0.9,
        warmup_bias_lr=0.0, close_mosaic=1, pretrained=False, amp=False, val=False, plots=False,
        project=out, name="run", exist_ok=True,
    )  # fmt: skip
    seconds = time.perf_counter() - started
    found = detect(out / "run/weights/last.pt", args.benchmark / "test")
    (out / "found.json").write_text(json.dumps(found))
    (out / "seconds.json").write_text(json.dumps(seconds))


if __name__ == "__main__":
    main()
