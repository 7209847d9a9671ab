import pytest
import torch
from safetensors.torch import save_file

from skyshift.errors import SkyshiftError
from skyshift.models.storage import load_model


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
