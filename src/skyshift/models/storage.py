"""A model as one safetensors file, with its shape and card in the header."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError
from safetensors import SafetensorError, safe_open
from safetensors.torch import save

from skyshift.errors import SkyshiftError
from skyshift.files import MODEL_FILE, atomic, weights_of
from skyshift.inference.predictor import ModelCard
from skyshift.models.conditioning import Conditioner
from skyshift.models.faster_rcnn import FasterRcnn
from skyshift.models.fcos import Fcos
from skyshift.models.interface import Detector
from skyshift.models.spec import DetectorSpec, Framing
from skyshift.models.yolo import Yolo

FORMAT_VERSION = 1
_KINDS: dict[str, Callable[[DetectorSpec, int, bool], Detector]] = {
    "yolo": Yolo,
    "fcos": Fcos,
    "faster-rcnn": FasterRcnn,
    "vitdet": FasterRcnn,
}


class _Header(ModelCard, frozen=True):
    detector: DetectorSpec
    framing: Framing = Framing()
    preprocessing: str = "RGB in 0..1 at its own resolution, padded with black at right and bottom"


@dataclass(frozen=True)
class StoredModel:
    detector: Detector
    spec: DetectorSpec
    card: ModelCard
    framing: Framing


def build_detector(spec: DetectorSpec, classes: int, download: bool = False) -> Detector:
    detector = _KINDS[spec.kind](spec, classes, download)
    if spec.conditioning:
        detector.conditioner = Conditioner(spec.conditioning, detector.channels)
    return detector


def save_model(model: StoredModel, path: Path) -> None:
    header = _Header(detector=model.spec, framing=model.framing, **model.card.model_dump())
    weights = {
        name: value.cpu().contiguous() for name, value in model.detector.state_dict().items()
    }
    with atomic(path) as temporary:
        temporary.write_bytes(
            save(weights, {f"skyshift/{FORMAT_VERSION}": header.model_dump_json()})
        )


def load_model(path: Path) -> StoredModel:
    """Open a run folder or a weights file."""
    file = weights_of(path)
    if not file.is_file():
        raise SkyshiftError(
            f"{file}: no such model. Give a finished run folder or its {MODEL_FILE}; "
            "repeat an interrupted training command to finish it."
        )
    try:
        with safe_open(file, "pt") as stored:
            metadata = stored.metadata() or {}
            if any(
                key.startswith("skyshift/")
                for key in metadata.keys() - {f"skyshift/{FORMAT_VERSION}"}
            ):
                raise SkyshiftError(f"{file}: written by a newer skyshift. Upgrade to open it.")
            header = _Header.model_validate_json(metadata[f"skyshift/{FORMAT_VERSION}"])
            detector = build_detector(header.detector, len(header.classes))
            detector.load_state_dict({name: stored.get_tensor(name) for name in stored.keys()})  # noqa: SIM118
    except (SafetensorError, KeyError, ValidationError, RuntimeError) as error:
        raise SkyshiftError(
            f"{file}: damaged, or not a skyshift model ({error}). Give a run's {MODEL_FILE}."
        ) from error
    card = ModelCard(**header.model_dump(include=set(ModelCard.model_fields)))
    return StoredModel(detector.eval(), header.detector, card, header.framing)
