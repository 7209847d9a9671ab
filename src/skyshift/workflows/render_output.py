"""A rendered data set on disk. It grows scene by scene, and is never held in memory whole."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, TextIO

from skyshift.boxes import area
from skyshift.data.writing import MANIFEST
from skyshift.files import move, write_text
from skyshift.synthesis.rendering.shots import Shot

SPLITS = ("train", "train", "val", "train", "test")
MASKS = "SegmentationObject"
"""Pascal VOC's name, which readers know not to hold photographs."""


class Draft:
    """The images so far and, a file for each finished scene, their COCO records."""

    def __init__(self, folder: Path, count: int, frames: int, classes: Mapping[str, str]) -> None:
        """`classes` gives each kind's class."""
        self.folder, self.data, self.count, self.frames = folder, folder / "data", count, frames
        self.scenes = range(-(-count // frames))
        self._names = list(dict.fromkeys(classes.values()))
        self._categories = {kind: self._names.index(name) + 1 for kind, name in classes.items()}

    def has(self, scene: int) -> bool:
        return self._records(scene).exists() and self.data.exists()

    def add(self, scene: int, shots: list[Shot]) -> None:
        lines, folder = [], self.data / SPLITS[scene % len(SPLITS)]
        for number, shot in zip(
            range(scene * self.frames + 1, self.count + 1), shots, strict=False
        ):
            files = {
                f"images/{number:06}.jpg": shot.jpeg,
                f"{MASKS}/{number:06}.png": shot.mask_png,
            }
            written = {name: content for name, content in files.items() if content}
            for name, content in written.items():
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                (folder / name).write_bytes(content)
            image = {"id": number, "file_name": next(iter(written)), "sequence": f"scene-{scene}"}
            objects = [{"image_id": number} | each for each in self._annotations(shot)]
            lines.append(json.dumps([list(written), image | shot.facts, objects]))
        write_text(self._records(scene), "\n".join(lines))

    def finish(self, out: Path) -> tuple[Counter[str], Counter[str]]:
        """Write the labels and move it all to `out`. Counts each split's images and objects."""
        images: Counter[str] = Counter()
        objects: Counter[str] = Counter()
        categories = [{"id": key, "name": name} for key, name in enumerate(self._names, 1)]
        with (self.data / MANIFEST).open("w", encoding="utf-8") as manifest:
            for split in dict.fromkeys(SPLITS[: len(self.scenes)]):
                for name in ("", "/images", f"/{MASKS}", "/annotations.json"):
                    manifest.write(f"{split}{name}\n")
                with (self.data / split / "annotations.json").open("w", encoding="utf-8") as file:
                    file.write('{"info": {"description": "Rendered by skyshift"}, "images": [')
                    for index, (names, image, _) in enumerate(self._read(split)):
                        manifest.writelines(f"{split}/{name}\n" for name in names)
                        _append(file, index, image)
                        images[split] += 1
                    file.write('], "annotations": [')
                    every = (each for *_, found in self._read(split) for each in found)
                    for index, annotation in enumerate(every):
                        _append(file, index, {"id": index + 1} | annotation)
                        objects[split] += not annotation["iscrowd"]
                    file.write(f'], "categories": {json.dumps(categories)}}}')
        move(self.data, out)
        return images, objects

    def _annotations(self, shot: Shot) -> Iterator[dict[str, Any]]:
        def record(box: Any, category: int, size: float, crowd: bool) -> dict[str, Any]:
            bbox = [round(float(value), 2) for value in (*box[:2], *(box[2:] - box[:2]))]
            return {"category_id": category, "bbox": bbox, "area": size, "iscrowd": int(crowd)}

        for label in shot.labels:
            outline = {"segmentation": [label.corners.round(2).ravel().tolist()]}
            yield (
                record(label.box, self._categories[label.kind], label.pixels, not label.clear)
                | {"kind": label.kind, "instance": label.instance}
                | (outline if label.clear else {})
            )
        for box, size in zip(shot.ignore, area(shot.ignore).round().tolist(), strict=True):
            yield from (record(box, key + 1, size, True) for key in range(len(self._names)))

    def _records(self, scene: int) -> Path:
        return self.folder / f"{scene}.jsonl"

    def _read(self, split: str) -> Iterator[Any]:
        for scene in self.scenes:
            if SPLITS[scene % len(SPLITS)] == split:
                lines = self._records(scene).read_text(encoding="utf-8").split("\n")
                yield from map(json.loads, lines)


def _append(file: TextIO, index: int, record: dict[str, Any]) -> None:
    file.write(("," if index else "") + "\n" + json.dumps(record))
