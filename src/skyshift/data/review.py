"""Handing pre-labelled images to a person in CVAT or QGIS, and taking the corrections back."""

import hashlib
import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from skyshift.boxes import no_boxes, no_classes
from skyshift.data.dataset import Dataset, ImageSource, Sample
from skyshift.data.imagery.georeference import Georeference, reproject
from skyshift.data.imagery.raster import RasterImage
from skyshift.data.labels import coco, cvat, vector
from skyshift.data.labels.collector import upright_corners
from skyshift.data.labels.vector_files import add_to_geopackage
from skyshift.data.listing import stem_of
from skyshift.data.writing import check_folder, place_images, whole_folder
from skyshift.errors import SkyshiftError

ARCHIVE = "cvat.zip"
GEOPACKAGE = "labels.gpkg"
_HASHED_BYTES = 1024**2


def write_for_review(dataset: Dataset, out: Path, *, overwrite: bool = False) -> list[str]:
    """Write the folder `out`, whole or not at all, and return what to tell the user.

    Georeferenced rasters, or windows of them, give `labels.gpkg`. Anything else gives a COCO data
    set, and the same as `cvat.zip`. Both say that they are model-labelled.
    """
    check_folder(out, overwrite, (dataset.path,) if dataset.path else ())
    places = [getattr(sample.image, "georeference", None) for sample in dataset.samples]
    with whole_folder(out) as folder:
        if places and all(place and place.crs for place in places):
            _write_map(dataset, places, folder / GEOPACKAGE)  # type: ignore[arg-type]
            return [
                f"Open {out / GEOPACKAGE} in QGIS, over the imagery. Inside each outline of the "
                "'area' layer, correct the model-labelled 'labels' layer, and save the edits."
            ]
        samples = place_images([_for_cvat(sample) for sample in dataset.samples], folder)
        review = replace(dataset, samples=samples, category_ids=None, model_labelled=True)
        coco.write(review, folder)
        cvat.write_archive(folder / ARCHIVE, coco.document_of(review), folder)
    return [
        f"Import {out / ARCHIVE} into a new CVAT project as COCO 1.0, correct its model-labelled "
        "boxes, and export it as COCO 1.0."
    ]


def _write_map(dataset: Dataset, places: list[Georeference], path: Path) -> None:
    crs, rings, outlines, rows = str(places[0].crs), [], [], []
    for sample, place in zip(dataset.samples, places, strict=True):
        corners, fields = vector.as_features(sample, dataset.classes)
        whole = upright_corners(np.array([[0.0, 0, *sample.image.size]]))
        rings.append(reproject(place.to_map(corners), str(place.crs), crs))
        outlines.append(reproject(place.to_map(whole), str(place.crs), crs))
        rows.append(fields | {"origin": np.full(len(corners), "model-labelled", object)})
    columns = {key: np.concatenate([row[key] for row in rows]) for key in rows[0]}
    rasters = np.array([str(Path(s.image.path or "").resolve()) for s in dataset.samples], object)
    add_to_geopackage(path, "labels", np.concatenate(rings), columns, crs)
    add_to_geopackage(path, "area", np.concatenate(outlines), {vector.RASTER_FIELD: rasters}, crs)


def _for_cvat(sample: Sample) -> Sample:
    """CVAT keeps nothing of an image but its name, so that says which pixels it shows."""
    image, window = sample.image, ""
    if isinstance(image, RasterImage):
        # As a view it is saved as PNG, in the tones that the model saw.
        image = image.view()
        window = "".join(f"_{edge:.0f}" for edge in image.region or ())
    name = f"{_stem(sample)}{window}-sky{_tag(image)}.png"
    # CVAT would show an ignore region as an object.
    regions = {"ignore": no_boxes(), "ignore_classes": no_classes()}
    return replace(sample, name=name, image=image, labelled=True, id=None, **regions)  # type: ignore[arg-type]


def _stem(sample: Sample) -> str:
    name = sample.image.path.name if isinstance(sample.image, RasterImage) else sample.name
    return re.sub(r"[^A-Za-z0-9-]+", "-", stem_of(name))[-80:]


def _tag(image: ImageSource) -> str:
    """Tells an image from its namesakes, wherever its file is moved."""
    if image.path is None:
        return hashlib.sha256(image.read().tobytes()).hexdigest()[:8]
    with image.path.open("rb") as file:
        content = file.read(_HASHED_BYTES)
    facts = f"{image.path.stat().st_size} {getattr(image, 'pts', '')}"
    return hashlib.sha256(content + facts.encode()).hexdigest()[:8]


def on_target(labelled: Dataset, target: Dataset) -> Dataset:
    """Corrected samples on the target's own images, with their altitude and resolution.

    Samples that `write_for_review` did not take from this target stay as they are. Call this
    before checking the images, since CVAT's export need not hold any.
    """
    by_stem: dict[str, list[Sample]] = {}
    for sample in target.samples:
        by_stem.setdefault(_stem(sample), []).append(sample)

    def restored(sample: Sample) -> Sample:
        named = cvat.REVIEWED_NAME.fullmatch(stem_of(sample.name))
        if named is None:
            return sample
        namesakes = by_stem.get(named["stem"], [])
        own = next((s for s in namesakes if _tag(s.image) == named["tag"]), None)
        if own is None:
            if sample.image.path and not sample.image.path.is_file():
                raise SkyshiftError(
                    f"{labelled.path}: {sample.name} was suggested from other imagery than "
                    f"{target.path or 'this target'}. Give that target, or put the export in the "
                    "folder that `suggest` wrote."
                )
            return sample
        image = own.image
        if isinstance(image, RasterImage) and named["window"]:
            x1, y1, x2, y2 = map(int, named["window"].split("_")[1:])
            image = RasterImage(image.path, (x2 - x1, y2 - y1), (x1, y1, x2, y2))
        if image.size != sample.image.size:
            raise SkyshiftError(
                f"{labelled.path}: {sample.name} was labelled at {sample.image.size} pixels, but "
                f"is {image.size} in the target. Label the images as `suggest` wrote them."
            )
        facts = {key: getattr(own, key) for key in ("altitude_m", "gsd_m", "sequence")}
        known = {key: value for key, value in facts.items() if value is not None}
        return replace(sample, image=image, **known)

    return replace(labelled, samples=[restored(sample) for sample in labelled.samples])
