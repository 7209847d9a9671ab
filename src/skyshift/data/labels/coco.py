"""COCO: one JSON file of images, annotations and categories for each split."""

import json
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from skyshift.boxes import area
from skyshift.data.classes import regions_by_class
from skyshift.data.dataset import Dataset, Sample
from skyshift.data.labels import cvat
from skyshift.data.labels.collector import Collector
from skyshift.data.labels.image_root import find_image_root
from skyshift.data.labels.request import Request
from skyshift.data.listing import folder_of, stem_of
from skyshift.data.splits import split_of
from skyshift.data.text import counted, read_start, read_text, some
from skyshift.errors import SkyshiftError

SNIFFED_CHARACTERS = 65536
_KEYS = re.compile(r'"(images|annotations)"\s*:\s*\[\s*[{\]]')
_USUAL_NAME = re.compile(r"annotations|instances|coco$")
_SQUARES = re.compile(r"FakeBBoxes\D?(\d+(?:\.\d+)?)px")
_MASK = [[0.0]]
"""Stands for an outline that has other than four corners."""
_OTHER_TASKS = ("captions_", "person_keypoints_", "panoptic_", "stuff_", "image_info_")


def recognise(request: Request) -> bool:
    return bool(_label_files(request))


def read(request: Request) -> Dataset:
    files = _label_files(request) if request.path.is_dir() else [request.path.name]
    if not files:
        raise SkyshiftError(f"{request.path}: holds no COCO .json file. Check --format.")
    splits = {name: split_of(f"{folder_of(name)}/{stem_of(name)}") for name in files}
    # A test file without annotations only lists images, so it is no split to score on.
    scored = request.use == "test" and len(files) > 1
    labelled = {
        s for n, s in splits.items() if not scored or '"bbox"' in read_text(request.root / n)
    }
    split_files = any(splits.values())
    chosen = request.choose(set(splits.values()), labelled) if split_files else {None}
    found = Collector(request)
    category_ids: dict[int, dict[str, str]] = {}
    point_size, model_labelled = None, False
    labelled_by: dict[tuple[str | None, str], str] = {}
    for name in (name for name in files if splits[name] in chosen):
        path = request.root / name
        document = read_json(path)
        if not isinstance(document, dict) or not isinstance(document.get("images"), list):
            raise SkyshiftError(
                f'{path}: not COCO labels, which are an object with "images", "annotations" and '
                '"categories". (A list of detections is a results file, for `skyshift evaluate`.)'
            )
        point_size = _point_size(path, document)
        if _info(document).get("model_labelled") is True:
            model_labelled = True
            request.notes.append(f"{path.name} is model-labelled: no person has corrected it.")
        classes = _read_categories(path, document.get("categories") or [], found)
        for key, index in classes.items():
            category_ids.setdefault(index, {}).setdefault(name, key)
        images, names = _read_images(path, document, splits[name], found)
        for image in names:
            if (other := labelled_by.setdefault((splits[name], image), name)) != name:
                raise SkyshiftError(
                    f"{request.path}: both {other} and {name} label {image}. "
                    "Give the one to use, in place of the folder."
                )
        _read_annotations(path, document.get("annotations") or [], images, classes, found)
    # Scores equal pycocotools' only if the boxes are left exactly as they were written.
    clip = request.use != "test"
    dataset = found.dataset("coco", _agreed_ids(category_ids), clip=clip)
    samples = dataset.samples
    if not split_files:
        chosen = request.choose(
            {s.split for s in samples}, {s.split for s in samples if len(s.boxes)}
        )
        samples = [sample for sample in samples if sample.split in chosen]
    return replace(dataset, samples=samples, point_size=point_size, model_labelled=model_labelled)


def read_json(path: Path) -> Any:
    try:
        text = cvat.exported_labels(path) if path.suffix.lower() == ".zip" else read_text(path)
        return json.loads(text, object_hook=_drop_mask)
    except json.JSONDecodeError as error:
        raise SkyshiftError(
            f"{path}, line {error.lineno}, column {error.colno}: malformed JSON ({error.msg}). "
            "Mend it or export it again."
        ) from None
    except (RecursionError, ValueError):
        raise SkyshiftError(f"{path}: malformed JSON. Export it again.") from None


def id_key(value: object) -> str:
    """What the spellings 7, 7.0 and "7" of one id share."""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def _drop_mask(record: dict[str, Any]) -> dict[str, Any]:
    """Free masks while parsing, as they are most of a file. Four corners are kept."""
    if (shape := record.get("segmentation")) is not None and record.get("bbox"):
        single = isinstance(shape, list) and len(shape) == 1 and isinstance(shape[0], list)
        if not single or len(shape[0]) != 8:
            record["segmentation"] = _MASK if shape and not record.get("iscrowd") else None
    return record


def _label_files(request: Request) -> list[str]:
    names = request.files(".json")
    if not request.path.is_dir():
        names += request.files(".zip")
        return [name for name in names if "FeatureCollection" not in read_start(request.path)]
    return [
        name
        for name in names
        if not stem_of(name).startswith(_OTHER_TASKS) and _looks_like_labels(request.root / name)
    ]


def _looks_like_labels(path: Path) -> bool:
    start = read_start(path, SNIFFED_CHARACTERS)
    if start.lstrip().startswith("[") or "FeatureCollection" in start:
        return False
    # By its name too, so that a broken file is reported and not passed over.
    long_preamble = len(start) == SNIFFED_CHARACTERS and '"supercategory"' in start
    return bool(_KEYS.search(start) or long_preamble or _USUAL_NAME.search(path.stem.lower()))


def _agreed_ids(stated: dict[int, dict[str, str]]) -> list[int] | None:
    """Each class's id, if they are whole numbers on which all the files agree."""
    ids = [key for index in sorted(stated) for key in set(stated[index].values())]
    agreed = len(ids) == len(set(ids)) == len(stated)
    return list(map(int, ids)) if agreed and all(re.fullmatch(r"-?\d+", i) for i in ids) else None


def _point_size(path: Path, document: dict[str, Any]) -> float | None:
    """The side of the squares, if the labels are points: LINZ and UGRC state it in the name."""
    if named := _SQUARES.search(path.name):
        return float(named[1])
    side = _info(document).get("point_size")
    return side if isinstance(side, int | float) and side > 0 else None


def _info(document: dict[str, Any]) -> dict[str, Any]:
    return info if isinstance(info := document.get("info"), dict) else {}


def _read_categories(path: Path, categories: Any, found: Collector) -> dict[str, int]:
    try:
        # Roboflow adds a category 0 that is only the parent of the others.
        parents = {c.get("supercategory") for c in categories if c["id"] != 0}
        names = [
            (id_key(c["id"]), str(c["name"]))
            for c in categories
            if not (c["id"] == 0 and c["name"] in parents and c.get("supercategory") == "none")
        ]
    except (KeyError, TypeError, AttributeError):
        raise SkyshiftError(f'{path}: every category needs an "id" and a "name".') from None
    if any(
        category.get("name") is None or not str(category["name"]).strip() for category in categories
    ):
        raise SkyshiftError(f"{path}: a category's name is empty. Fill it in.")
    if len(dict(names)) < len(set(names)):
        raise SkyshiftError(f"{path}: two categories share an id. Give each its own.")
    return {key: found.class_index(name) for key, name in names}


def _read_images(
    path: Path, document: dict[str, Any], split: str | None, found: Collector
) -> tuple[dict[str, int], list[str]]:
    """Add the file's images; return the index of each id, and the images' names."""
    request, records = found.request, document["images"]
    if not records:
        raise SkyshiftError(f"{path}: lists no images. Export it again.")
    for number, record in enumerate(records, 1):
        if not isinstance(record, dict) or "id" not in record or not record.get("file_name"):
            raise SkyshiftError(f'{path}: image {number} needs an "id" and a "file_name".')
    written = [str(record["file_name"]).replace("\\", "/") for record in records]
    root, names = find_image_root(request, path, written, split)
    # AGenDA ships its unlabelled sets as COCO files without annotations.
    labelled = bool(document.get("annotations")) or request.partly_labelled
    if not labelled:
        request.notes.append(f"{path.name} has no annotations, so its images are unlabelled.")
    images: dict[str, int] = {}
    by_name: dict[str, int] = {}
    for record, name in zip(records, names, strict=True):
        try:
            size = (int(record.get("width") or 0), int(record.get("height") or 0))
            facts = {
                "altitude_m": _number(record.get("altitude_m", record.get("altitude"))),
                "gsd_m": _number(record.get("gsd_m", record.get("gsd"))),
                "sequence": None if record.get("sequence") is None else str(record["sequence"]),
            }
        except (TypeError, ValueError, OverflowError):
            raise SkyshiftError(
                f"{path}: the width, height, altitude or gsd of {name} is not a number. Mend it."
            ) from None
        if name not in by_name:
            stated = size if min(size) > 0 else None
            by_name[name] = found.add_image(
                name,
                root / name,
                stated,
                labelled=labelled,
                id=record["id"],
                split=split or split_of(folder_of(name)),
                **facts,
            )
        if images.setdefault(id_key(record["id"]), by_name[name]) != by_name[name]:
            raise SkyshiftError(
                f"{path}: {name} shares the id {record['id']!r} with another image, so their "
                "boxes cannot be told apart. Give each image its own id."
            )
    if repeats := len(records) - len(by_name):
        request.notes.append(f"Joined {counted(repeats, 'repeated image record')} in {path.name}.")
    return images, list(by_name)


def _read_annotations(
    path: Path, records: Any, images: dict[str, int], classes: dict[str, int], found: Collector
) -> None:
    if not isinstance(records, list):
        raise SkyshiftError(f'{path}: "annotations" must be a list. Export it again.')
    strays = []
    for number, record in enumerate(records, 1):
        try:
            image = images.get(id_key(record["image_id"]))
            category = classes.get(id_key(record["category_id"]))
            if category is None:
                raise SkyshiftError(
                    f"{path}: annotation {number} has the category_id {record['category_id']!r}, "
                    'which "categories" does not list. Add it there.'
                )
            if image is None:
                strays.append(id_key(record["image_id"]))
                continue
            ignore = record.get("iscrowd", 0) not in (0, "0", None)
            stated = float(record.get("area") or "nan")
            outline = record.get("segmentation")
            if not outline and (turned := cvat.turned_corners(record)):
                found.add_polygon(image, category, turned, ignore=ignore, area=stated)
            elif record.get("bbox"):
                x, y, width, height = map(float, record["bbox"])
                box = (x, y, x + width, y + height)
                found.add_box(image, category, box, ignore=ignore, area=stated)
                if outline:
                    found.add_corners(list(map(float, outline[0])))
            else:
                points = [float(value) for part in outline for value in part]
                found.add_polygon(image, category, points, ignore=ignore, area=stated)
        except (KeyError, TypeError, ValueError, AttributeError):
            raise SkyshiftError(
                f'{path}: annotation {number} needs an "image_id", a "category_id" and a "bbox" '
                f"of four numbers, but is {str(record)[:120]}. Mend or delete it."
            ) from None
    if strays and len(strays) == len(records):
        raise SkyshiftError(f'{path}: no annotation\'s image_id is in "images". Export it again.')
    if strays:
        found.request.notes.append(
            f"Skipped {counted(len(strays), 'annotation')} of images that {path.name} does not "
            f"list: ids {some(list(dict.fromkeys(strays)))}."
        )


def _number(value: Any) -> float | None:
    return None if value in (None, "") else float(value)


def image_ids(samples: Sequence[Sample]) -> list[int | str]:
    """The user's own ids if every image has a different one; otherwise 1, 2, 3..."""
    own = [sample.id for sample in samples if sample.id is not None]
    return own if len(set(own)) == len(samples) else list(range(1, len(samples) + 1))


def write(dataset: Dataset, folder: Path) -> None:
    """Write `annotations.json` for samples whose names are relative to `folder`."""
    (folder / "annotations.json").write_text(json.dumps(document_of(dataset)), encoding="utf-8")


def document_of(dataset: Dataset) -> dict[str, Any]:
    ids = dataset.category_ids or range(1, len(dataset.classes) + 1)
    images: list[dict[str, Any]] = []
    annotations: list[dict[str, Any]] = []
    for sample, image_id in zip(dataset.samples, image_ids(dataset.samples), strict=True):
        width, height = sample.image.size
        facts = {"altitude": sample.altitude_m, "gsd_m": sample.gsd_m, "sequence": sample.sequence}
        images.append(
            {"id": image_id, "file_name": sample.name, "width": width, "height": height}
            | {key: value for key, value in facts.items() if value is not None}
        )
        areas = area(sample.boxes) if sample.areas is None else sample.areas
        for index, (box, category) in enumerate(zip(sample.boxes, sample.classes, strict=True)):
            annotations.append(_annotation(image_id, ids[category], box, areas[index], 0))
            if sample.corners is not None:
                corners = sample.corners[index].astype(float).round(4)
                annotations[-1]["segmentation"] = [corners.ravel().tolist()]
        regions, excused = regions_by_class(sample, len(ids))
        for box, category, size in zip(regions, excused, area(regions), strict=True):
            annotations.append(_annotation(image_id, ids[category], box, size, 1))
    for number, annotation in enumerate(annotations, 1):
        annotation["id"] = number
    categories = [{"id": i, "name": name} for i, name in zip(ids, dataset.classes, strict=True)]
    info = {"point_size": dataset.point_size, "model_labelled": dataset.model_labelled}
    return {
        "info": {key: value for key, value in info.items() if value},
        "images": images,
        "annotations": annotations,
        "categories": categories,
    }


def _annotation(
    image_id: int | str, category_id: int, box: Any, size: float, crowd: int
) -> dict[str, Any]:
    x1, y1, x2, y2 = box.tolist()
    return {
        "image_id": image_id,
        "category_id": category_id,
        "bbox": [round(value, 4) for value in (x1, y1, x2 - x1, y2 - y1)],
        "area": round(float(size), 4),
        "iscrowd": crowd,
    }
