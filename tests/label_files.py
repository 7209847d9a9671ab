"""Small labelled data sets on disk, in the layouts that users bring."""

import json
import zlib
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

FORMATS = Path(__file__).parents[2] / "shared" / "formats"
needs_real_files = pytest.mark.skipif(not FORMATS.is_dir(), reason="needs ../shared/formats")


def lay_out(root, files, size=(100, 50)):
    """Write text, JSON (a dict or list) or an image (None, or its size) under each name."""
    for name, content in files.items():
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if content is None or isinstance(content, tuple):
            colour = tuple(zlib.crc32(name.encode()).to_bytes(4)[:3])
            Image.new("RGB", content or size, colour).save(path)
        else:
            text = content if isinstance(content, str) else json.dumps(content)
            path.write_text(text, encoding="utf-8", newline="")
    return root


def coco(images, annotations, categories=None):
    """From `{id: name}` of 100 x 50 px images, and `(image id, category id, bbox, extras)`."""
    return {
        "images": [
            {"id": key, "file_name": name, "width": 100, "height": 50}
            for key, name in images.items()
        ],
        "annotations": [
            {"id": number, "image_id": image, "category_id": category, "bbox": bbox, **dict(*rest)}
            for number, (image, category, bbox, *rest) in enumerate(annotations)
        ],
        "categories": [
            {"id": key, "name": name} for key, name in (categories or {1: "car"}).items()
        ],
    }


def objects(dataset):
    """Every box as `(image name, class name, x1, y1, x2, y2)`."""
    return [
        (sample.name, dataset.classes[category], *np.round(box, 2).tolist())
        for sample in dataset.samples
        for box, category in zip(sample.boxes, sample.classes, strict=True)
    ]


def said(dataset):
    return " ".join(dataset.notes)
