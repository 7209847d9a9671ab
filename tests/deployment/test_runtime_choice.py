import json

import numpy as np
import pytest

import skyshift
from skyshift.deployment.cache import CachedExports
from skyshift.inference.exported import ExportedPredictor
from skyshift.workflows import detect_jobs, export_cache


@pytest.fixture
def detect(run, scenes, tmp_path, monkeypatch):
    """Runs the command, and gives the runtime and precision that it used."""

    def call(**options):
        used, search = set(), detect_jobs.search

        def spy(model, *rest):
            exported = isinstance(found := model.predictor, ExportedPredictor)
            used.add((found.runtime, found.network.header.precision) if exported else "torch")
            return search(model, *rest)

        with monkeypatch.context() as patch:
            patch.setattr(detect_jobs, "search", spy)
            detect_jobs._load.cache_clear()
            result = skyshift.detect(run, scenes, out=tmp_path / "a.csv", overwrite=True, **options)
        assert result.counts == {"car": 4, "truck": 2}
        return used.pop()

    return call


def test_a_short_job_exports_nothing_unless_asked_and_then_reuses_it(detect, cache):
    assert detect() == "torch" and not cache.exists()
    assert detect(runtime="onnxruntime") == detect() == ("onnxruntime", "fp32")
    assert detect(runtime="torch") == "torch"
    next(cache.rglob("*.onnx")).write_bytes(b"torn")
    assert detect() == "torch" and not list(cache.rglob("*.onnx"))


def test_only_a_long_job_runs_in_16_bits(detect, run, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(export_cache, "long_job_pixels", lambda: 2 * 128**2)
        detect(device="cpu")
        cached = CachedExports(run / "model.safetensors", "cpu")
        names = ["openvino-fp16.xml", "onnxruntime-fp32.onnx", "openvino-fp32.xml", "torch"]
        assert sorted(cached.timings()) == sorted(names)
        cached.record(dict(zip(names, [1, 2, 3, 4], strict=True)))
        assert detect(device="cpu") == ("openvino", "fp16")
    assert detect(device="cpu") == ("onnxruntime", "fp32")
    cached.record(dict(zip(names, [4, 3, 2, 1], strict=True)))
    assert detect(device="cpu") == "torch"


def test_a_cache_that_cannot_be_written_costs_nothing(detect, cache, monkeypatch, capsys):
    monkeypatch.setattr(export_cache, "long_job_pixels", lambda: 1)
    cache.write_text("a file")
    assert detect(device="cpu") == "torch" and "no export" in capsys.readouterr().err


def test_other_weights_get_other_exports_and_old_ones_go(tmp_path, cache):
    for index in range(10):
        (tmp_path / "m").write_bytes(np.int8(index).tobytes())
        (latest := CachedExports(tmp_path / "m", None)).make_room()
        latest.record({"torch": index})
    kept = [json.loads(path.read_text())["torch"] for path in cache.rglob("seconds.json")]
    assert len(kept) == 8 and 9 in kept
