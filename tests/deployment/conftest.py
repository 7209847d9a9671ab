from pathlib import Path

import pytest

import skyshift


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture(scope="session")
def run():
    return Path(__file__).parents[1] / "stored/format-1/run"


@pytest.fixture(scope="session")
def scenes(run):
    return run.with_name("scenes")


@pytest.fixture(scope="session")
def exported(run, scenes, tmp_path_factory):
    return skyshift.export(
        run, out=tmp_path_factory.mktemp("onnx") / "m.onnx", data=scenes
    ).outputs[0]
