"""`skyshift evaluate`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import skyshift
from skyshift.cli import data_options as options
from skyshift.cli.model_options import Altitude, Device, Runtime

if TYPE_CHECKING:
    from skyshift.evaluation.scores import BandScores, ClassScores, Scores


def command(
    model: Annotated[
        Path, Argument(help="A run folder, a weights or exported file, or COCO results.")
    ],
    data: Annotated[Path, Argument(help="Labelled data: a folder or a label file.")],
    as_json: options.Json = False,
    threshold: Annotated[
        float | None, Option(help="Where precision and recall are taken. Default: the model's.")
    ] = None,
    strict_coco: Annotated[
        bool, Option("--strict-coco", help="Count only 100 detections an image and class.")
    ] = False,
    protocol: Annotated[
        str | None,
        Option(help="boxes, or points to score centres only. Default: what the labels are."),
    ] = None,
    radius: Annotated[
        float | None,
        Option(help="For points: how near a centre must be, in pixels. Default: 12."),
    ] = None,
    bands: Annotated[
        str, Option(help="The metres at which the medium altitude band starts and ends.")
    ] = "30,70",
    altitude: Altitude = None,
    device: Device = None,
    runtime: Runtime = None,
    format: options.Format = None,
    classes: options.Classes = None,
    split: options.Split = None,
    images: options.Images = None,
    gsd: options.Gsd = None,
    area: options.Area = None,
    point_size: options.PointSize = None,
    voc_origin: options.VocOrigin = None,
) -> None:
    """Score a model, or its results, on labelled data."""
    scores = skyshift.evaluate(
        model,
        data,
        threshold=threshold,
        strict_coco=strict_coco,
        protocol=protocol,
        radius=radius,
        bands=bands,
        altitude_m=altitude,
        device=device,
        runtime=runtime,
        format=format,
        classes=classes,
        split=split,
        images=images,
        gsd_m=gsd,
        area=area,
        point_size=point_size,
        voc_origin=voc_origin,
    )
    print(json.dumps(scores.as_dict(), indent=2) if as_json else _table(scores))


def _table(scores: "Scores") -> str:
    bands = {_band_title(name, band): band for name, band in scores.per_band.items()}
    width = max(map(len, ("class", *scores.per_class, *bands)))

    def row(name: str, of: "Scores | ClassScores") -> str:
        figures = (of.ap50, of.ap75, of.ap, of.precision, of.recall)
        return f"{name:<{width}}{of.boxes:>10,}" + "".join(f"{_percent(f):>11}" for f in figures)

    titles = "".join(f"{title:>11}" for title in ("AP50", "AP75", "AP", "precision", "recall"))
    by_band = [row(title, band) for title, band in bands.items()]
    side = scores.point_size
    return "\n".join(
        [
            f"{'class':<{width}}{'objects':>10}{titles}",
            *(row(name, figures) for name, figures in scores.per_class.items()),
            row("all", scores),
            *(["", f"{'altitude':<{width}}{'objects':>10}{titles}", *by_band] if bands else []),
            "",
            f"AP by size: small {_percent(scores.ap_small)}, medium {_percent(scores.ap_medium)}, "
            f"large {_percent(scores.ap_large)}. Images: {scores.images:,}.",
            f"Precision and recall are at IoU 0.5, for scores of {scores.threshold:.3g} or more.",
            *([f"Centres were scored, as squares of {side:.4g} px."] if side else []),
        ]
    )


def _band_title(name: str, band: "BandScores") -> str:
    if band.from_m is None:
        return "not recorded"
    if band.to_m is None:
        return f"{name}, over {band.from_m:g} m"
    start = f"{band.from_m:g}-" if band.from_m else "under "
    return f"{name}, {start}{band.to_m:g} m"


def _percent(fraction: float | None) -> str:
    return "-" if fraction is None else f"{100 * fraction:.1f}"
