import json
import os

import numpy as np
import pytest
from maps import write_raster

import skyshift
from skyshift.data.reading import read_dataset
from skyshift.deployment.cache import CachedExports
from skyshift.deployment.exporting import Exporter
from skyshift.deployment.views import pick_views
from skyshift.errors import SkyshiftError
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
        cached.record(dict(zip(names, [1.95, 2, 3, 4], strict=True)))
        assert detect(device="cpu") == ("onnxruntime", "fp32")
    assert detect(device="cpu") == ("onnxruntime", "fp32")
    cached.record(dict(zip(names, [4, 3, 2, 1], strict=True)))
    assert detect(device="cpu") == "torch"
    (cached.folder / names[0]).unlink()
    assert not cached.timings()


# Even root cannot look into the second.
@pytest.mark.parametrize("name", ["a file", "x" * 300], ids=["unwritable", "unreadable"])
def test_a_cache_that_cannot_be_used_costs_nothing(detect, tmp_path, name, monkeypatch, capsys):
    (tmp_path / "a file").touch()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / name))
    assert detect() == "torch"
    monkeypatch.setattr(export_cache, "long_job_pixels", lambda: 1)
    assert detect(device="cpu") == "torch" and "no export" in capsys.readouterr().err
    with pytest.raises(SkyshiftError, match="XDG_CACHE_HOME"):
        detect(runtime="onnxruntime")


def test_two_processes_may_make_the_same_export(detect, run, cache, monkeypatch):
    def write_while_another_starts_and_ends(*arguments):
        monkeypatch.setattr(Exporter, "write", write)
        written = write(*arguments)
        skyshift.load(run, runtime="openvino")
        return written

    write = Exporter.write
    monkeypatch.setattr(Exporter, "write", write_while_another_starts_and_ends)
    assert detect(runtime="openvino") == ("openvino", "fp32")
    assert sorted(path.suffix for path in cache.glob("*/*/*/*")) == [".bin", ".xml"]


def test_a_raster_that_is_mostly_nodata_gives_tiles(run, tmp_path):
    corridor = np.zeros((200, 12_000, 3), np.uint8)
    corridor[:, 5000:5400] = 90
    samples = read_dataset(write_raster(tmp_path / "a.tif", corridor)).samples
    views = pick_views(skyshift.load(run), samples, export_cache.VIEWS)
    assert len(views) == 2 and all(view.pixels.any() for view in views)


def test_other_weights_get_other_exports_and_old_ones_go(tmp_path, cache):
    def use(index):
        (tmp_path / "m").write_bytes(np.int8(index).tobytes())
        return CachedExports(tmp_path / "m", None)

    def kept():
        return {json.loads(path.read_text())["torch"] for path in cache.rglob("seconds.json")}

    for index in range(10):
        use(index).record({"torch": index})
    assert len(kept()) == 10
    for index in range(10):
        os.utime(use(index).folder, (index, index))
    use(0)
    use(10).record({"torch": 10})
    assert kept() == {0, *range(4, 11)}
