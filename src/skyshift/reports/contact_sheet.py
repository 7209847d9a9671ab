"""One picture of a spread of a data set's images, with their labels drawn on."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from skyshift.data.dataset import Dataset, Sample, Window
from skyshift.data.imagery.saving import save_picture
from skyshift.data.labels.collector import upright_corners
from skyshift.errors import SkyshiftError
from skyshift.inference.drawing import class_colour

SHEET_SUFFIXES = (".jpg", ".jpeg", ".png")
COLUMNS, CELLS = 4, 16
CELL_PX, LINE_PX, GAP_PX = 400, 20, 6
WIDEST_VIEW_PX = 800
"""A larger image is shown by a window, as small objects would vanish in the whole."""

PAPER, INK, IGNORED = (24, 26, 30), (225, 228, 232), (255, 255, 255)


def write_contact_sheet(dataset: Dataset, path: Path) -> None:
    samples = _choose(dataset)
    views = [_labelled_view(sample) for sample in samples]
    height = max(view.height for view, _ in views)
    columns = min(COLUMNS, len(samples))
    step_x, step_y = CELL_PX + GAP_PX, height + LINE_PX + GAP_PX
    width = columns * step_x + GAP_PX
    legend = _legend(dataset, samples, width)
    top = legend.height + GAP_PX
    sheet = Image.new("RGB", (width, top - (-len(samples) // columns) * step_y), PAPER)
    sheet.paste(legend)
    pen, font = ImageDraw.Draw(sheet), ImageFont.load_default(12)
    for index, (view, caption) in enumerate(views):
        row, column = divmod(index, columns)
        left, bottom = GAP_PX + column * step_x, top + row * step_y + height
        sheet.paste(view, (left, bottom - view.height))
        pen.text((left, bottom + 3), caption, INK, font)
    save_picture(sheet, path, quality=92, subsampling=0)


def _choose(dataset: Dataset) -> list[Sample]:
    """The first image of each class, then an even spread, mostly of images with objects."""
    samples = dataset.samples
    first: dict[int, int] = {}
    for index, sample in enumerate(samples):
        for category in set(sample.classes.tolist()):
            first.setdefault(category, index)
    chosen = set(list(first.values())[: CELLS // 2])
    with_objects = [index for index, sample in enumerate(samples) if len(sample.boxes)]
    for pool, total in ((with_objects, CELLS - 2), (range(len(samples)), CELLS)):
        rest = [index for index in pool if index not in chosen]
        count = min(len(rest), total - len(chosen))
        chosen.update(rest[at] for at in (2 * np.arange(count) + 1) * len(rest) // (2 * count or 1))
    return [samples[index] for index in sorted(chosen)]


def _legend(dataset: Dataset, samples: list[Sample], width: int) -> Image.Image:
    shown = sorted({category for sample in samples for category in sample.classes.tolist()})
    entries = [(dataset.classes[index], class_colour(index)) for index in shown]
    entries += [("ignored (crossed)", IGNORED)] * any(len(sample.ignore) for sample in samples)
    legend = Image.new("RGB", (width, GAP_PX + LINE_PX * (len(entries) + 1)), PAPER)
    pen, font, x, y = ImageDraw.Draw(legend), ImageFont.load_default(14), GAP_PX, GAP_PX
    for name, colour in entries:
        length = int(font.getlength(name)) + 34
        if x + length > width and x > GAP_PX:
            x, y = GAP_PX, y + LINE_PX
        pen.rectangle((x, y + 3, x + 11, y + 14), colour)
        pen.text((x + 17, y), name, INK, font)
        x += length
    return legend.crop((0, 0, width, y + LINE_PX * bool(entries)))


def _labelled_view(sample: Sample) -> tuple[Image.Image, str]:
    """A picture and its caption."""
    name = " ".join(sample.name.split())[-44:]
    try:
        window = _window(sample)
        whole = window == (0, 0, *sample.image.size)
        return _view(sample, window), name if whole else f"{name} (part)"
    except SkyshiftError:
        return Image.new("RGB", (1, 1), PAPER), f"{name} (cannot be read)"


def _window(sample: Sample) -> Window:
    size = np.array(sample.image.size)
    centre, reach = size / 2, WIDEST_VIEW_PX
    if len(sample.boxes):
        box = sample.boxes[len(sample.boxes) // 2]
        centre = (box[:2] + box[2:]) / 2
        reach = int(np.clip(3 * (box[2:] - box[:2]).max(), reach, 4 * reach))
    extent = np.minimum(size, reach)
    x, y = np.clip(centre - extent / 2, 0, size - extent).astype(int).tolist()
    return x, y, x + int(extent[0]), y + int(extent[1])


def _view(sample: Sample, window: Window) -> Image.Image:
    picture = Image.fromarray(sample.image.read(window))
    scale = CELL_PX / max(picture.size)
    picture = picture.resize([max(1, round(side * scale)) for side in picture.size])
    pen = ImageDraw.Draw(picture)
    for a, b, c, d in ((upright_corners(sample.ignore) - window[:2]) * scale).tolist():
        pen.line([tuple(point) for point in (a, b, c, d, a, c, b, d)], IGNORED)
    corners = upright_corners(sample.boxes) if sample.corners is None else sample.corners
    outlines = ((corners - window[:2]) * scale).reshape(-1, 8).tolist()
    for outline, category in zip(outlines, sample.classes.tolist(), strict=True):
        pen.polygon(outline, outline=class_colour(category))
    return picture
