"""AGenDA's report: real and generated chips, each attention map, the labels, and the stages."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import tomli_w

from skyshift.boxes import Detections
from skyshift.data.dataset import Pixels
from skyshift.data.imagery.opening import open_image
from skyshift.inference.drawing import draw
from skyshift.reports.pages import picture, write_page
from skyshift.reports.plots import line_plot
from skyshift.synthesis.diffusion.chips import Chips
from skyshift.synthesis.diffusion.prompts import Kind
from skyshift.synthesis.diffusion.sampling import GENERATED, image_names
from skyshift.synthesis.diffusion.settings import AgendaSettings
from skyshift.synthesis.diffusion.stages import Stage

COLUMNS = 10
MAP_TITLES = ("category word", "object token", "background token, inverted")


@dataclass(frozen=True)
class Shown:
    """As far as the stages have come."""

    chips: Chips | None
    images: Path | None
    labels: dict[str, Detections]


def strips(shown: Shown, count: int) -> dict[str, dict[str, list[Pixels]]]:
    """By section and row, the first few pictures of each kind: none is picked for its looks."""
    sections = {}
    if real := shown.chips:
        sections["Real chips"] = {
            _title(kind): list(real.pixels[real.of_kind[kind][:COLUMNS]]) for kind in Kind
        }
    if (folder := shown.images) is None:
        return sections
    for kind in GENERATED:
        names = image_names(kind, min(count, COLUMNS))
        images = [open_image(folder / "images" / name).read() for name in names]
        rows = sections[f"Generated: {_title(kind)}"] = {"chip": images}
        if kind & 1:
            stacks = [open_image(folder / "maps" / name).read() for name in names]
            for channel, title in enumerate(MAP_TITLES):
                rows[title] = [_coloured(stack[..., channel]) for stack in stacks]
        if names[0] in shown.labels:
            rows["model-labelled"] = [
                draw(image, shown.labels[name], (), [""] * len(shown.labels[name]))
                for image, name in zip(images, names, strict=True)
            ]
    return sections


def write_agenda_report(
    path: Path, shown: Shown, stages: dict[str, Stage], settings: AgendaSettings
) -> None:
    facts = {name: stage.facts for name, stage in stages.items()}
    curves = {name: _smoothed(each["losses"]) for name, each in facts.items() if each.get("losses")}
    write_page(
        path,
        "agenda.html",
        sections={
            section: {title: [*map(picture, row)] for title, row in rows.items()}
            for section, rows in strips(shown, settings.images.count).items()
        },
        stages=stages,
        facts=facts,
        grounded=settings.losses.grounding > 0,
        losses=curves and line_plot(curves, "step", "loss"),
        settings=tomli_w.dumps(settings.model_dump(exclude_none=True)),
    )


def _title(kind: Kind) -> str:
    return kind.slug.replace("-", ", ") + " objects"


def _coloured(grey: Pixels) -> Pixels:
    return cv2.applyColorMap(np.ascontiguousarray(grey), cv2.COLORMAP_INFERNO)[..., ::-1]  # type: ignore[return-value]


def _smoothed(losses: list[float]) -> tuple[list[float], list[float]]:
    parts = np.array_split(np.arange(len(losses)), min(len(losses), 50))
    return [part.mean() for part in parts], [np.take(losses, part).mean() for part in parts]
