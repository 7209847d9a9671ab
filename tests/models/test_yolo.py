import numpy as np
import pytest
import tiny
import torch
from torchvision.ops import box_iou

from skyshift.data.dataset import ANY_CLASS
from skyshift.errors import SkyshiftError
from skyshift.inference.predictor import ModelCard
from skyshift.models.assignment import assign, paired_iou
from skyshift.models.predictor import TorchPredictor, as_tensor
from skyshift.models.spec import DETECTORS, DetectorSpec
from skyshift.models.storage import build_detector
from skyshift.training.batch import targets_of
from skyshift.training.crops import Crop

CPU = torch.device("cpu")
BLANK = np.zeros((0, 0, 3), np.uint8)


def raw_output(side=64):
    detector = tiny.detector()
    return detector, detector.head(detector.features(torch.rand(2, 3, side, side)))


def test_paired_iou_equals_torchvision():
    corners = torch.rand(40, 2, generator=torch.manual_seed(0)) * 30
    boxes = torch.cat([corners, corners + 1 + torch.rand(40, 2) * 30], 1)
    assert torch.allclose(paired_iou(boxes[:, None], boxes), box_iou(boxes, boxes), atol=1e-5)


@pytest.mark.parametrize("length", [6, 12, 30, 90, 200, 400])
def test_objects_of_every_size_and_place_get_cells_near_them(length):
    _, raw = raw_output(448)
    for corner in np.random.default_rng(length).uniform(0, 448 - length, (20, 2)):
        box = np.array([[*corner, *(corner + np.array([length, length / 2]))]])
        targets = targets_of([Crop(BLANK), Crop(BLANK, box, np.array([1]))], CPU)
        _, cells, quality = assign(raw.grid, raw.boxes().detach(), raw.logits, targets)
        off = (raw.grid.centres[cells] - torch.tensor(box[0, :2] + box[0, 2:]) / 2).abs()
        assert len(cells) and quality.max() > 0
        assert (off <= 3 * raw.grid.strides[cells]).all()


def test_a_batch_with_no_boxes_has_a_finite_loss():
    detector, raw = raw_output()
    losses = detector.loss(raw, targets_of([Crop(BLANK)] * 2, CPU))
    assert losses["box"] == 0 and 0 < losses["class"] < np.inf


@pytest.mark.parametrize(("excused", "silent"), [(ANY_CLASS, [True, True]), (1, [False, True])])
def test_an_ignore_region_is_not_taught_as_background(excused, silent):
    detector, raw = raw_output()
    crop = Crop(BLANK, ignore=np.array([[0.0, 0, 32, 32]]), ignore_classes=np.array([excused]))
    loss = detector.loss(raw, targets_of([crop, Crop(BLANK)], CPU))["class"]
    (gradient,) = torch.autograd.grad(loss, raw.logits)
    inside, outside = (raw.grid.centres < 32).all(1), (raw.grid.centres > 42).any(1)
    assert (gradient[0, inside] == 0).all(0).tolist() == silent
    assert (gradient[0, outside] > 0).all() and (gradient[1] > 0).all()


BACKBONES = ["test_convnext", "test_efficientnet", "test_vit", "swin_tiny_patch4_window7_224"]


@pytest.mark.parametrize(
    "spec",
    [
        DETECTORS["yolo"],
        DETECTORS["yolo-fast"],
        *(DetectorSpec(backbone=name, blocks=0) for name in BACKBONES),
    ],
)
def test_any_backbone_trains_every_weight_and_predicts_as_it_trained(spec):
    torch.manual_seed(0)
    detector = build_detector(spec, 1)
    boxes, scores = detector(torch.rand(2, 3, 64, 96))
    (boxes.sum() + scores.sum()).backward()
    assert [name for name, p in detector.named_parameters() if p.grad is None] == []

    pixels = np.random.default_rng(0).integers(0, 256, (1, 96, 128, 3), np.uint8)
    found = TorchPredictor(detector, ModelCard(classes=("a",)), "cpu").predict(pixels, 0)[0]
    _, scores = detector.eval()(as_tensor(pixels, CPU))
    assert np.allclose(found.scores, scores.flatten().detach(), rtol=1e-3)


@pytest.mark.parametrize("name", ["no_such_net", "hf-hub:someone/resnet18"])
def test_unknown_backbones_are_refused(name):
    with pytest.raises(SkyshiftError, match="no such model"):
        build_detector(DetectorSpec(backbone=name), 1)
