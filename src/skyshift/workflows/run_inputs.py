"""Reading and checking everything that a run needs, before it starts."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from skyshift.console import note
from skyshift.data.altitude_bands import check_altitude, flown_at, require_altitude
from skyshift.data.classes import class_counts, match_classes, select_classes
from skyshift.data.dataset import Dataset, Sample
from skyshift.data.imagery.resampling import resample_sample, with_own_gsd
from skyshift.data.overlap import apart_from
from skyshift.data.presence import with_presence
from skyshift.data.reading import check_images, read_dataset, read_unlabelled
from skyshift.data.review import on_target
from skyshift.data.unlabelled import existing
from skyshift.data.windows import as_windows
from skyshift.errors import SkyshiftError
from skyshift.files import StrPath, stamp, weights_of
from skyshift.inference.predictor import ModelCard
from skyshift.models.spec import Framing
from skyshift.models.storage import MODEL_FILE, StoredModel, load_model
from skyshift.training.framing import framing_of
from skyshift.training.run_folder import RunFolder, contents, identity

Data = StrPath | Dataset
MOST_PROBED = 500


@dataclass(frozen=True)
class Inputs:
    card: ModelCard
    source: Dataset | None = None
    model: StoredModel | None = None
    """In the place of `source`."""
    target: Dataset | None = None
    target_labels: Dataset | None = None
    test: Dataset | None = None
    model_identity: dict[str, str] | None = None
    _resampled: dict[int, list[Sample]] = field(default_factory=dict, repr=False)

    def at_model_resolution(self, data: Dataset | None) -> list[Sample]:
        """One of these inputs as the model sees it, with large rasters as windows."""
        if data is None:
            return []
        # Remembered, since it opens every raster.
        if id(data) not in self._resampled:
            located = (with_own_gsd(sample) for sample in data.samples)
            resampled = (resample_sample(sample, self.card.gsd_m) for sample in located)
            self._resampled[id(data)] = [part for s in resampled for part in as_windows(s)]
        return self._resampled[id(data)]

    @cached_property
    def framing(self) -> Framing:
        return (
            self.model.framing if self.model else framing_of(self.at_model_resolution(self.source))
        )

    @property
    def flagged(self) -> bool:
        samples = self.target.samples if self.target else ()
        return any(len(sample.occupied) or len(sample.vacant) for sample in samples)

    def require_altitudes(self) -> None:
        for data in (self.source, self.target, self.target_labels, self.test):
            if data:
                require_altitude(data, "--altitude" if data is self.source else "--target-altitude")

    def warnings(self) -> list[str]:
        if self.test is None:
            return []
        taught = [s for data in (self.source, self.target_labels) if data for s in data.samples]
        seen = len(self.test) - len(apart_from(self.test.samples, taught))
        if not seen:
            return []
        return [
            f"{seen} of the {len(self.test)} test images are among the labelled training data, "
            "so the test scores are too high."
        ]

    def record(self) -> dict[str, dict[str, str]]:
        """What `config.toml` says of the data. The test set has no part in training."""
        named = {"source": self.source, "target": self.target, "target_labels": self.target_labels}
        record = {name: identity(data) for name, data in named.items() if data}
        return record | ({"model": self.model_identity} if self.model_identity else {})


def paths_of(*given: Data | None) -> tuple[Path, ...]:
    paths = (item.path if isinstance(item, Dataset) else item for item in given)
    return tuple(Path(path) for path in paths if path)


def read_inputs(
    source: Data,
    target: Data | None = None,
    target_labels: Data | None = None,
    test: Data | None = None,
    *,
    presence: StrPath | None = None,
    altitude_m: float | None = None,
    target_altitude_m: float | None = None,
    classes: str | None = None,
    source_format: str | None = None,
    target_labels_format: str | None = None,
    test_format: str | None = None,
    test_split: str | None = None,
    target_gsd_m: float | None = None,
    target_split: str | None = None,
    point_size: float | None = None,
    voc_origin: int | None = None,
    **source_reading: Any,
) -> Inputs:
    """`source_reading` holds further options of `read_dataset`, for the source alone."""
    for path in paths_of(source, target, target_labels, test):
        existing(path)
    check_altitude(altitude_m)
    check_altitude(target_altitude_m, "--target-altitude")
    shared: dict[str, Any] = {"point_size": point_size, "voc_origin": voc_origin}
    if not isinstance(source, Dataset) and _is_model(Path(source)):
        if any(value is not None for value in (altitude_m, *source_reading.values())):
            raise SkyshiftError(
                f"{source}: is a model, and --gsd, --altitude, --split, --images and --area "
                "describe source data. For the target, use --target-gsd, --target-altitude and "
                "--target-split."
            )
        inputs = _from_model(Path(source))
    else:
        read = _labelled(source, source_format, classes=classes, **shared, **source_reading)
        inputs = _from_data(flown_at(_checked(read), altitude_m))

    def joined(data: Data, format: str | None, **reading: Any) -> Dataset:
        read = _labelled(data, format, gsd_m=target_gsd_m, **shared, **reading)
        if inputs.target and reading.get("partly_labelled"):
            read = on_target(read, inputs.target)
        read = flown_at(_checked(read), target_altitude_m)
        if classes is not None:
            read = select_classes(read, classes, all_present=False)
        return match_classes(read, inputs.card.classes)

    if target is not None:
        if not isinstance(target, Dataset):
            target = _read_target(target, target_gsd_m, target_split)
        # Whatever labels came with the target are dropped here, and reach nothing.
        bare = [
            Sample(s.name, s.image, altitude_m=s.altitude_m, gsd_m=s.gsd_m) for s in target.samples
        ]
        if not bare:
            raise SkyshiftError("The target holds no images. Give imagery of the new place.")
        target = flown_at(Dataset(bare, path=target.path), target_altitude_m)
        inputs = replace(
            inputs, target=with_presence(target, Path(presence)) if presence else target
        )
    if target_labels is not None:
        inputs = replace(
            inputs, target_labels=joined(target_labels, target_labels_format, partly_labelled=True)
        )
    if test is not None:
        inputs = replace(inputs, test=joined(test, test_format, use="test", split=test_split))
        assert inputs.test is not None
        _require_objects(inputs.test)
    for warning in inputs.warnings():
        note(warning)
    return inputs


def _read_target(path: StrPath, gsd_m: float | None, split: str | None) -> Dataset:
    data = read_unlabelled(path, gsd_m=gsd_m, split=split or "all")
    # Test images are kept out of training if there is anything else to learn from.
    usual = [sample for sample in data.samples if sample.split in ("train", None)]
    if split is None and 0 < len(usual) < len(data):
        note(
            f"Left out {len(data) - len(usual)} of the target's images, in val and test folders. "
            "--target-split all takes them too."
        )
        data = replace(data, samples=usual)
    return _checked(data)


def _is_model(path: Path) -> bool:
    return (
        path.suffix == ".safetensors"
        or (path / MODEL_FILE).exists()
        or bool(RunFolder(path).recorded())
    )


def _from_model(path: Path) -> Inputs:
    model, file = load_model(path), weights_of(path)
    known = {"fingerprint": "-".join(map(str, stamp(file) or ())), "contents": contents(file)}
    return Inputs(model.card, model=model, model_identity=known)


def _from_data(source: Dataset) -> Inputs:
    _require_objects(source)
    probed = source.samples[:: 1 + len(source) // MOST_PROBED]
    resolutions = [gsd for sample in probed if (gsd := with_own_gsd(sample).gsd_m)]
    gsd_m = float(np.median(resolutions)) if 2 * len(resolutions) > len(probed) else None
    return Inputs(
        ModelCard(classes=source.classes, category_ids=source.category_ids, gsd_m=gsd_m), source
    )


def _labelled(data: Data, format: str | None, **reading: Any) -> Dataset:
    read = data if isinstance(data, Dataset) else read_dataset(data, format, **reading)
    samples = [sample for sample in read.samples if sample.labelled]
    if not samples:
        raise SkyshiftError(
            f"{read.path or 'The data'}: has no labels. Give the folder that holds both images and "
            "labels, or the label file; `skyshift inspect` shows what is read from it."
        )
    return replace(read, samples=samples)


def _checked(data: Dataset) -> Dataset:
    for sentence in data.notes:
        note(sentence)
    check_images(data)
    return data


def _require_objects(data: Dataset) -> None:
    if not class_counts(data).any():
        raise SkyshiftError(
            f"{data.path or 'The data'}: has no labelled objects. Check it with `skyshift inspect`."
        )
