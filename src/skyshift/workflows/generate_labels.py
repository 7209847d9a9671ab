"""Label generated images with a detector, and set the doubtful ones aside for review."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from skyshift.console import note
from skyshift.data.classes import match_classes
from skyshift.data.dataset import ANY_CLASS, Dataset, ImageSource, Sample
from skyshift.data.listing import stem_of
from skyshift.data.reading import read_dataset
from skyshift.data.review import on_target, write_for_review
from skyshift.errors import SkyshiftError
from skyshift.files import StrPath
from skyshift.synthesis.diffusion.labelling import detect_all, doubt_band, judged
from skyshift.synthesis.diffusion.stages import Stage
from skyshift.training.run_folder import fingerprint
from skyshift.workflows.generate_parts import model_identity, publish, run_of, train_in, withdraw
from skyshift.workflows.load import load
from skyshift.workflows.run_inputs import Data, read_inputs
from skyshift.workflows.run_settings import resolve_settings

MOST_DIFFERENCE = 8
"""In grey levels on average, between an image and a labelling tool's JPEG copy of it."""


class Labelling:
    """Reads its inputs when made, so that a mistake in them is met before hours of generation."""

    def __init__(
        self,
        out: Path,
        labeller: Data | None,
        labels: Sequence[Data],
        config: StrPath | None,
        device: str,
    ) -> None:
        self.out, self.labeller, self.config, self.device = out, labeller, config, device
        self.settings = resolve_settings(config, device != "cpu", method="source")
        self.inputs = None if labeller is None else read_inputs(labeller)
        if self.inputs and self.inputs.card.needs_altitude:
            raise SkyshiftError(
                f"{labeller}: is conditioned on altitude, and generated images have none. "
                "Give another --labeller."
            )
        read = [_read_labels(data) for data in labels]
        named = tuple(dict.fromkeys(name for data in read for name in data.classes))
        self.classes = self.inputs.card.classes if self.inputs else named
        self.labels = [match_classes(data, self.classes) for data in read]

    def run(
        self, images: Dataset, threshold: float | None, kinds: dict[str, str] | None
    ) -> dict[str, Any]:
        """`kinds` gives each image's class, in the place of the detector's."""
        own = self._own_labels(images)
        path = self._detector(own)
        model = load(path, device=self.device)
        threshold = model.resolve_threshold(threshold)
        stage = Stage.plan(
            self.out / "stages", "labels", model=model_identity(path), threshold=threshold,
            images=fingerprint(images), own=own and fingerprint(own), by_kind=bool(kinds),
        )  # fmt: skip
        stage.start()
        sure = list(own.samples if own else ())
        doubtful: list[Sample] = []
        taken = {sample.name for sample in sure}
        left = [sample for sample in images.samples if sample.name not in taken]
        found = detect_all(model, left, doubt_band(threshold)[0], stage.folder / "found.jsonl")
        for sample, is_doubtful in (judged(s, found[s.name], threshold) for s in left):
            (doubtful if is_doubtful else sure).append(sample)
        result: dict[str, Any] = {"labelled": len(sure), "doubtful": len(doubtful)}
        if sure:
            by_model = len(sure) > len(taken) or any(data.model_labelled for data in self.labels)
            dataset = Dataset(sure, model.card.classes, model_labelled=by_model)
            publish(_by_kind(dataset, kinds) if kinds else dataset, stage, self.out)
            result |= {"dataset": self.out / "dataset", "objects": sum(len(s.boxes) for s in sure)}
        else:
            withdraw(self.out)
        if doubtful:
            # Each labelling has its own folder, so that no correction is ever written over.
            review = result["review"] = self.out / stage.folder.name.replace("labels", "review")
            if not review.exists():
                for sentence in write_for_review(Dataset(doubtful, model.card.classes), review):
                    note(f"{sentence} Then repeat this command, and add that file as --labels.")
        return result

    def _own_labels(self, images: Dataset) -> Dataset | None:
        """The user's labels, on the generated images themselves. Later files win."""
        by_stem, samples = {stem_of(sample.name): sample for sample in images.samples}, {}
        for labels in self.labels:
            for sample in on_target(labels, images).samples:
                own = by_stem.get(stem_of((sample.image.path or Path(sample.name)).name))
                if own is None or not _is_copy(sample.image, own.image):
                    raise SkyshiftError(
                        f"{labels.path}: {sample.name} is not among the images in "
                        f"{self.out / 'images'}. Give other labelled data as --labeller."
                    )
                bare = replace(sample, id=None, split=None)
                samples[own.name] = replace(bare, name=own.name, image=own.image)
        return Dataset(list(samples.values()), self.classes) if samples else None

    def _detector(self, own: Dataset | None) -> Path:
        if self.inputs and self.inputs.model:
            return Path(self.labeller)  # type: ignore[arg-type]
        first, *more = filter(None, (self.inputs.source if self.inputs else None, own))
        data = [fingerprint(part) for part in (first, *more)]
        stage = Stage.plan(self.out / "stages", "labeller", data=data, settings=self.settings)
        stage.start()
        target_labels = more[0] if more else None
        train_in(stage, first, target_labels=target_labels, config=self.config, device=self.device)
        return run_of(stage)


def _read_labels(data: Data) -> Dataset:
    read = data if isinstance(data, Dataset) else read_dataset(data, partly_labelled=True, use=None)
    if not (labelled := [sample for sample in read.samples if sample.labelled]):
        raise SkyshiftError(f"{read.path}: has no labels. Give --labels their file or folder.")
    return replace(read, samples=labelled)


def _is_copy(image: ImageSource, own: ImageSource) -> bool:
    """Names are mere numbers, which other seeds and other data sets use too."""
    if image.size != own.size:
        return False
    if image.path and (image.path == own.path or not image.path.is_file()):
        return True
    return bool(np.abs(image.read().astype(np.int16) - own.read()).mean() <= MOST_DIFFERENCE)


def _by_kind(dataset: Dataset, kinds: dict[str, str]) -> Dataset:
    names = tuple(sorted(set(kinds.values())))

    def renamed(sample: Sample) -> Sample:
        classes = np.full(len(sample.boxes), names.index(kinds[sample.name]))
        excused = np.full(len(sample.ignore), ANY_CLASS)
        return replace(sample, classes=classes, ignore_classes=excused)

    return replace(dataset, samples=[renamed(s) for s in dataset.samples], classes=names)
