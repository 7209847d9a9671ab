import json
from pathlib import Path

import pytest

import skyshift
from skyshift.errors import SkyshiftError
from skyshift.training.run_folder import RunFolder
from skyshift.workflows.run_settings import resolve_settings

STORED = Path(__file__).parent / "format-1"


@pytest.mark.parametrize("model", ["run", "run/model.safetensors"])
def test_the_model_finds_what_it_found_on_release(model, tmp_path):
    skyshift.detect(STORED / model, STORED / "scenes", out=tmp_path / "a.json", runtime="torch")
    found = json.loads((tmp_path / "a.json").read_text())
    recorded = json.loads((STORED / "detections.json").read_text())
    assert found == [
        row | {key: pytest.approx(row[key], abs=0.002) for key in ("bbox", "score")}
        for row in recorded
    ]


def test_the_folder_is_known_as_a_finished_run_with_its_settings():
    run = RunFolder(STORED / "run")
    assert run.recorded()["steps"] == resolve_settings(run.config, False).steps == 600
    with pytest.raises(SkyshiftError, match="already exists"):
        run.check(False, ())
