"""Pascal VOC: an XML file an image. HRRSD, labelImg and roLabelImg use it."""

import math
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from skyshift.data.classes import regions_by_class
from skyshift.data.dataset import Dataset, Sample
from skyshift.data.labels.collector import Collector
from skyshift.data.labels.pairing import Pair, label_files, label_starts, pair_files
from skyshift.data.labels.request import Request
from skyshift.data.listing import filename_of, stem_of
from skyshift.data.splits import split_of
from skyshift.data.text import MAX_SMALL_BYTES, read_bytes, read_lines
from skyshift.errors import SkyshiftError

EDGES = ("xmin", "ymin", "xmax", "ymax")
CORNERS = ("x1", "y1", "x2", "y2", "x3", "y3", "x4", "y4")


@dataclass(slots=True)
class _Object:
    image: int
    category: int
    difficult: bool
    box: list[float] | None
    corners: list[float] | None


class _NoEntities(ElementTree.TreeBuilder):
    def doctype(self, *_: object) -> None:
        raise ElementTree.ParseError("it has a DOCTYPE, and XML entities are never expanded")


def recognise(request: Request) -> bool:
    return any("<annotation" in start for start in label_starts(request, ".xml"))


def read(request: Request) -> Dataset:
    found = Collector(request)
    objects: list[_Object] = []
    pairs = _with_image_sets(request, pair_files(request, ".xml", "Annotations"))
    for image, path in label_files(pairs, found):
        objects += _read_file(path, image, found)
    origin = request.voc_origin
    if origin is None:
        origin = int(all(min(item.box[:2]) >= 1 for item in objects if item.box))
        reason = "as the format says" if origin else "as some are below 1"
        request.notes.append(
            f"Counting pixels from {origin}, {reason}. --voc-origin {1 - origin} changes that."
        )
    for item in objects:
        if item.box:
            x1, y1, x2, y2 = item.box
            box = (x1 - origin, y1 - origin, x2, y2)
            found.add_box(item.image, item.category, box, ignore=item.difficult)
            if item.corners:
                found.add_corners(item.corners)
        elif item.corners:
            found.add_polygon(item.image, item.category, item.corners, ignore=item.difficult)
    return found.dataset("voc")


def _read_file(path: str, image: int, found: Collector) -> list[_Object]:
    if not (content := read_bytes(path, MAX_SMALL_BYTES).lstrip()):
        return []
    try:
        root = ElementTree.fromstring(content, ElementTree.XMLParser(target=_NoEntities()))
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise SkyshiftError(f"{path}: unreadable XML ({error}). Export it again.") from None
    if root.tag != "annotation":
        raise SkyshiftError(f"{path}: not Pascal VOC, which starts with <annotation>. Move it.")
    width, height = (root.findtext(f"size/{side}", "").strip() for side in ("width", "height"))
    if width.isdecimal() and height.isdecimal() and int(width) and int(height):
        found.state_size(image, (int(width), int(height)))
    objects = []
    for number, element in enumerate(root.findall("object"), 1):
        name = element.findtext("name", "").strip()
        try:
            box = _numbers(element.find("bndbox"), EDGES)
            corners = _corners(element)
        except ValueError:
            box = corners = None
        if not name or not (box or corners):
            raise SkyshiftError(
                f"{path}: object {number} needs a <name>, and a <bndbox> with numbers in "
                "<xmin>, <ymin>, <xmax> and <ymax>. Mend or delete it."
            )
        difficult = element.findtext("difficult", "").strip().lower() in ("1", "2", "true")
        objects.append(_Object(image, found.class_index(name), difficult, box, corners))
    return objects


def _numbers(element: Element | None, tags: tuple[str, ...]) -> list[float] | None:
    return None if element is None else [float(element.findtext(tag, "")) for tag in tags]


def _corners(element: Element) -> list[float] | None:
    if rotated := _numbers(element.find("robndbox"), ("cx", "cy", "w", "h", "angle")):
        x, y, width, height, angle = rotated
        cos, sin = math.cos(angle), math.sin(angle)
        steps = [(i * width / 2, j * height / 2) for i, j in ((-1, -1), (1, -1), (1, 1), (-1, 1))]
        return [v for a, b in steps for v in (x + a * cos - b * sin, y + a * sin + b * cos)]
    outline = element.find("polygon")
    quadrilateral = outline is not None and {child.tag for child in outline} == set(CORNERS)
    return _numbers(outline, CORNERS) if quadrilateral else None


def _with_image_sets(request: Request, pairs: list[Pair]) -> list[Pair]:
    """Take splits from `ImageSets/Main`. `trainval.txt` settles only what the others leave open."""
    splits: dict[tuple[str, str], str | None] = {}
    for kind in ("test", "val", "train", "trainval"):
        for name in request.listing.called(f"{kind}.txt"):
            home, listed, _ = name.partition("ImageSets/")
            if listed and name.endswith((f"ImageSets/Main/{kind}.txt", f"ImageSets/{kind}.txt")):
                for _, text in read_lines(request.root / name):
                    splits.setdefault((home, filename_of(text)), split_of(kind))
    homes = {home for home, _ in splits}
    for index, pair in enumerate(pairs):
        home = max((home for home in homes if pair.name.startswith(home)), key=len, default="")
        split = splits.get((home, stem_of(pair.name))) or splits.get((home, filename_of(pair.name)))
        if split:
            pairs[index] = pair._replace(split=split)
    return pairs


def write(dataset: Dataset, folder: Path) -> None:
    """Write `Annotations/`, counting from 1. Ignore regions become `difficult` objects."""
    (folder / "Annotations").mkdir()
    for sample in dataset.samples:
        document = ElementTree.ElementTree(_annotation(sample, dataset.classes))
        ElementTree.indent(document)
        document.write(folder / "Annotations" / f"{stem_of(sample.name)}.xml", encoding="utf-8")


def _annotation(sample: Sample, classes: tuple[str, ...]) -> Element:
    root = Element("annotation")
    SubElement(root, "filename").text = filename_of(sample.name)
    _add(root, "size", ("width", "height", "depth"), [*sample.image.size, 3])
    regions = regions_by_class(sample, len(classes))
    for difficult, (boxes, categories) in enumerate([(sample.boxes, sample.classes), regions]):
        for index, (box, category) in enumerate(zip(boxes, categories, strict=True)):
            element = SubElement(root, "object")
            SubElement(element, "name").text = classes[category]
            SubElement(element, "difficult").text = str(difficult)
            x1, y1, x2, y2 = box.tolist()
            _add(element, "bndbox", EDGES, [x1 + 1, y1 + 1, x2, y2])
            if sample.corners is not None and not difficult:
                _add(element, "polygon", CORNERS, sample.corners[index].ravel().tolist())
    return root


def _add(parent: Element, tag: str, names: tuple[str, ...], values: list[float]) -> None:
    element = SubElement(parent, tag)
    for name, value in zip(names, values, strict=True):
        SubElement(element, name).text = f"{round(value, 4):.12g}"
