"""A detector and scenes small enough to train in a test, with no download."""

import tomli_w
import torch
from safetensors.torch import load_file

from skyshift.data.writing import write_dataset
from skyshift.models.spec import DetectorSpec
from skyshift.models.storage import build_detector
from skyshift.synthesis.scenes import DESERT, MEADOW, draw_scenes

SPEC = DetectorSpec(backbone="test_resnet", pretrained=False, channels=16, finest_stride=8)
SETTINGS = {
    "detector": SPEC.model_dump(exclude_none=True),
    "crops": {"side": 64, "batch": 6},
}
SOURCE, TARGET = draw_scenes(MEADOW, 6, 1, side=128), draw_scenes(DESERT, 4, 2, side=96)


def detector(classes=2):
    torch.manual_seed(0)
    return build_detector(SPEC, classes)


def write_job(folder):
    """`source`, `target` (images only), `test` and `tiny.toml` in `folder`."""
    write_dataset(SOURCE, "coco", folder / "source")
    write_dataset(TARGET, "coco", folder / "test")
    write_dataset(TARGET, "coco", folder / "target")
    (folder / "target/annotations.json").unlink()
    (folder / "tiny.toml").write_text(tomli_w.dumps(SETTINGS))


def same(a, b):
    return a.keys() == b.keys() and all(torch.equal(a[name], b[name]) for name in a)


def same_model(run, other, name="model.safetensors"):
    return same(load_file(run / name), load_file(other / name))
