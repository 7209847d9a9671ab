import pytest
import tiny
import torch
from safetensors.torch import save_file

from skyshift.errors import SkyshiftError
from skyshift.inference.predictor import ModelCard
from skyshift.models.spec import Framing
from skyshift.models.storage import StoredModel, load_model, save_model


def test_a_model_comes_back_whole(tmp_path):
    card = ModelCard(classes=("Lkw", "船"), category_ids=(7, 0), threshold=0.31, gsd_m=0.125)
    model = StoredModel(tiny.detector(), tiny.SPEC, card, Framing(side=96, oblique=True))
    save_model(model, tmp_path / "model.safetensors")
    loaded = load_model(tmp_path)
    assert (loaded.card, loaded.spec, loaded.framing) == (card, tiny.SPEC, model.framing)
    assert tiny.same(loaded.detector.state_dict(), model.detector.state_dict())


@pytest.mark.parametrize(
    ("metadata", "message"),
    [
        (None, "not a skyshift model"),
        ({"skyshift/2": "{}"}, "newer"),
        ({"skyshift/1": "{"}, "damaged"),
    ],
)
def test_other_files_are_refused(tmp_path, metadata, message):
    save_file({"a": torch.zeros(1)}, tmp_path / "other.safetensors", metadata)
    with pytest.raises(SkyshiftError, match=f"other.safetensors.*{message}"):
        load_model(tmp_path / "other.safetensors")
