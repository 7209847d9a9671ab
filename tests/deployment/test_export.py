import json
import pickle
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import onnx
import pytest
import tiny
import torch
from maps import write_raster

import skyshift
from skyshift.boxes import Detections
from skyshift.deployment.checking import Reference
from skyshift.deployment.precision import in_int8
from skyshift.deployment.views import View
from skyshift.errors import SkyshiftError
from skyshift.inference.model import Model
from skyshift.inference.predictor import ModelCard
from skyshift.inference.runtimes import open_vino
from skyshift.inference.tiling import Tiling
from skyshift.models.predictor import as_tensor
from skyshift.models.spec import DETECTORS, Conditioning, DetectorSpec, Framing
from skyshift.models.storage import StoredModel, build_detector, save_model

PIXELS = tiny.SOURCE.samples[0].image.read()


def same_boxes(found, wanted, pixels):
    return found.boxes.shape == wanted.boxes.shape and np.allclose(
        *(each.boxes[np.argsort(each.boxes[:, 0])] for each in (found, wanted)), atol=pixels
    )


@pytest.mark.parametrize("kind", sorted({spec.kind for spec in DETECTORS.values()}))
def test_every_detector_exports_with_any_size_batch_and_altitude(kind, scenes, tmp_path):
    backbone = "test_vit" if kind == "vitdet" else "test_resnet"
    spec = DetectorSpec(kind=kind, backbone=backbone, channels=8, conditioning=Conditioning())
    torch.manual_seed(0)
    detector = build_detector(spec, 2).eval()
    for weight in detector.conditioner.parameters():
        torch.nn.init.normal_(weight, std=0.3)
    card = ModelCard(classes=("car", "truck"), needs_altitude=True)
    weights, out = tmp_path / "m.safetensors", tmp_path / "m.onnx"
    save_model(StoredModel(detector, spec, card, Framing()), weights)
    with pytest.raises(SkyshiftError, match="--altitude"):
        skyshift.export(weights, out=out, data=scenes)
    skyshift.export(weights, out=out, data=scenes, altitude_m=60)
    images = np.random.default_rng(0).integers(0, 255, (2, 64, 192, 3), np.uint8)
    inputs = {"images": images, "altitude": np.array([20, 110], np.float32)}
    with torch.no_grad():
        wanted = detector(as_tensor(images, "cpu"), torch.tensor([20.0, 110]))
    for runtime in ("onnxruntime", "openvino"):
        model = skyshift.load(out, runtime=runtime)
        assert model.card == card
        # Two stages may order their proposals differently.
        for ours, theirs in zip(model.predictor.network.run(inputs), wanted, strict=True):
            close = np.isclose(np.sort(ours, 1), np.sort(theirs.numpy(), 1), 1e-3, 1e-4)
            assert close.mean() > (0.9 if "anchor_scale" in spec.model_dump() else 0.9999)


@pytest.mark.parametrize("precision", ["fp16", "int8"])
@pytest.mark.parametrize("name", ["m.onnx", "m.xml"])
def test_lower_precisions_find_the_same_objects(exported, scenes, tmp_path, name, precision):
    result = skyshift.export(exported, out=tmp_path / name, precision=precision, data=scenes)
    assert sorted(tmp_path.iterdir()) == sorted(result.outputs)
    found, wanted = (skyshift.load(path).detect(PIXELS) for path in (tmp_path / name, exported))
    assert len(wanted) and same_boxes(found, wanted, 2)
    with pytest.raises(SkyshiftError, match="exported again"):
        skyshift.export(tmp_path / name, out=tmp_path / "again.onnx", data=scenes)


def test_fp16_keeps_a_far_box_exact(exported, scenes, tmp_path):
    skyshift.export(exported, out=tmp_path / "m.onnx", precision="fp16", data=scenes)
    wide = np.tile(PIXELS, (1, 40, 1))[None]
    found, wanted = (
        skyshift.load(path, runtime="onnxruntime").predictor.network.run({"images": wide})[0]
        for path in (tmp_path / "m.onnx", exported)
    )
    # FP16 itself has steps of 4 px this far out.
    assert np.median(np.abs(found - wanted)[wanted > 4096]) < 0.05
    assert (tmp_path / "m.onnx").stat().st_size < 0.7 * exported.stat().st_size


def test_tensorrt_gets_symmetric_int8_and_float_decoding(exported):
    header = skyshift.load(exported).predictor.network.header
    graph = in_int8(onnx.load(exported), header, [View(PIXELS)], tensorrt=True).graph
    values = {each.name: onnx.numpy_helper.to_array(each) for each in graph.initializer}
    zeros = [values[node.input[2]] for node in graph.node if node.op_type == "DequantizeLinear"]
    assert zeros and all(zero.dtype == np.int8 and not zero.any() for zero in zeros)
    plain = {node.output[0] for node in graph.node if node.op_type == "DequantizeLinear"}
    assert {n.op_type for n in graph.node if plain & set(n.input)}.isdisjoint({"Exp", "Sigmoid"})


def test_openvino_is_right_at_more_sizes_than_it_builds_for(run, exported):
    model, original = skyshift.load(exported, runtime="openvino"), skyshift.load(run)
    for extra in range(open_vino.FIXED_SHAPES + 2):
        pixels = np.tile(PIXELS, (1, 3, 1))[:, : 100 + 32 * extra]
        assert same_boxes(model.detect(pixels), original.detect(pixels), 0.01)
    assert same_boxes(pickle.loads(pickle.dumps(model)).detect(PIXELS), model.detect(PIXELS), 0)


def test_openvino_builds_one_network_for_a_raster(exported, tmp_path):
    model = Model(skyshift.load(exported, runtime="openvino").predictor, Tiling(256, 64))
    assert len(model.detect(write_raster(tmp_path / "a.tif", np.tile(PIXELS, (3, 3, 1)))))
    assert len(model.predictor.network._requests) == 1


def test_a_failed_check_leaves_the_earlier_export(exported, scenes, tmp_path):
    options = {"out": tmp_path / "m.xml", "data": scenes}
    before = {path: path.read_bytes() for path in skyshift.export(exported, **options).outputs}
    with pytest.raises(SkyshiftError, match="already exists"):
        skyshift.export(exported, **options)
    with pytest.raises(SkyshiftError, match="fails its check"):
        skyshift.export(exported, **options, precision="int8", tolerance=1e-4, overwrite=True)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


class Fixed:
    card = ModelCard(classes=("car", "truck"))

    def __init__(self, found):
        self.predict = lambda *_: [found]


TWO = Detections(np.array([[0.0, 0, 10, 10], [50, 0, 60, 10]]), np.full(2, 0.8), np.zeros(2, int))


@pytest.mark.parametrize(
    ("found", "difference"),
    [
        (TWO[::-1], 0),
        (replace(TWO, scores=TWO.scores - 0.1), 0.1),
        (replace(TWO, boxes=TWO.boxes + np.array([1, 0, 1, 0])), 2 / 11),
        (replace(TWO, classes=TWO.classes + 1), 0.8),
        (TWO[:1], 0.8),
        (Detections.join([TWO, replace(TWO, boxes=TWO.boxes + 20)]), 0.8),
    ],
)
def test_the_check_sees_each_kind_of_change(found, difference):
    reference = Reference(Fixed(TWO), [View(PIXELS)] * 3)
    assert reference.agreement(Fixed(found)).difference == pytest.approx(difference)


def test_bad_requests_are_refused(run, exported, scenes, tmp_path):
    (tmp_path / "other.bin").write_text("mine")
    for options, message in [
        ({"out": tmp_path / "m.pt"}, r"\.onnx"),
        ({"precision": "int4"}, "--precision"),
        ({"precision": "int8"}, "--data"),
        ({"out": tmp_path / "other.xml", "overwrite": True}, "no earlier export"),
    ]:
        with pytest.raises(SkyshiftError, match=message):
            skyshift.export(run, **{"out": tmp_path / "m.onnx"} | options)
    foreign = onnx.load(exported)
    del foreign.metadata_props[:]
    for content in (b"", exported.read_bytes()[:5000], foreign.SerializeToString()):
        (tmp_path / "bad.onnx").write_bytes(content)
        for runtime in ("onnxruntime", "openvino"):
            with pytest.raises(SkyshiftError, match=r"bad\.onnx: damaged, or not written"):
                skyshift.load(tmp_path / "bad.onnx", runtime=runtime)
    with pytest.raises(SkyshiftError, match="cannot run on torch"):
        skyshift.evaluate(exported, scenes, runtime="torch")


LIGHT = """
import os, sys
os.environ.pop("ORT_DISABLE_TELEMETRY", None)
sys.modules.update(dict.fromkeys(["torch", "timm", "accelerate", "onnx", "matplotlib", "jinja2"]))
import skyshift
for runtime in ("onnxruntime", "openvino"):
    skyshift.detect("m.onnx", sys.argv[1], out=runtime + ".json", runtime=runtime)
assert not any("telemetry" in name for name in sys.modules if name.startswith("openvino"))
assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"
print(skyshift.evaluate("m.onnx", sys.argv[1]).ap50)
"""


def test_an_export_runs_without_torch_or_telemetry(run, exported, scenes, tmp_path):
    shutil.copy(exported, tmp_path)
    printed = subprocess.check_output([sys.executable, "-c", LIGHT, scenes], cwd=tmp_path)
    assert float(printed) == skyshift.evaluate(run, scenes).ap50
    recorded = json.loads(run.with_name("detections.json").read_text())
    for name in ("onnxruntime.json", "openvino.json"):
        boxes = [row["bbox"] for row in json.loads((tmp_path / name).read_text())]
        assert np.allclose(boxes, [row["bbox"] for row in recorded], atol=0.01)
