"""The parts of FCOS, Faster R-CNN and ViTDet, against references."""

import numpy as np
import pytest
import torch
from pydantic import ValidationError
from torchvision.models.detection.anchor_utils import AnchorGenerator
from torchvision.ops import roi_align
from torchvision.ops.poolers import LevelMapper

from skyshift.errors import SkyshiftError
from skyshift.models import fcos, proposals
from skyshift.models.assignment import strongest_claim
from skyshift.models.regions import Atlas
from skyshift.models.spec import DetectorSpec
from skyshift.models.storage import build_detector
from skyshift.models.vit import WindowedVit
from skyshift.training.batch import targets_of
from skyshift.training.crops import Crop

STRIDES = [4, 8, 16, 32, 64]


def pyramid(height, width, images=1):
    torch.manual_seed(0)
    return [torch.rand(images, 2, -(-height // s), -(-width // s)) for s in STRIDES]


def proposer(**settings):
    return proposals.Proposer(DetectorSpec(kind="faster-rcnn", channels=2, **settings))


def random_boxes(count, lengths, room):
    sides = torch.empty(count, 1).uniform_(*np.log(lengths)).exp() * (1 - torch.rand(count, 2) / 2)
    corners = torch.rand(count, 2) * (room - sides)
    return torch.cat([corners, corners + sides], 1)


def test_the_atlas_pools_as_torchvision_does_level_by_level():
    levels = pyramid(800, 864, images=2)
    boxes, image = random_boxes(60, (8, 730), 736) + 32, torch.arange(60) % 2
    chosen = LevelMapper(2, 5)([boxes])
    assert set(chosen.tolist()) == {0, 1, 2, 3}
    pooled = Atlas.of(levels, STRIDES).pool(boxes, image, 28)
    regions = torch.cat([image[:, None], boxes], 1)
    for i, stride in enumerate(STRIDES[:4]):
        expected = roi_align(levels[i], regions[chosen == i], 7, 1 / stride, 1, aligned=True)
        assert torch.allclose(pooled[chosen == i], expected, atol=1e-3)


def test_the_papers_anchors_equal_torchvisions():
    raw, _ = proposer(anchor_scale=8)(pyramid(64, 64))
    first_of_level = np.cumsum([0, 256, 64, 16, 4])
    around = raw.anchors.view(-1, 3, 4) - raw.grid.centres.repeat(1, 2)[:, None]
    expected = AnchorGenerator([(8 * s,) for s in STRIDES], [(0.5, 1, 2)] * 5).cell_anchors
    assert torch.allclose(around[first_of_level], torch.stack(expected), atol=0.5)


@pytest.mark.parametrize(("height", "width", "count"), [(32, 32, 2), (544, 1024, 1088)])
def test_proposals_keep_their_density_and_stay_in_the_image(height, width, count):
    _, boxes = proposer()(pyramid(height, width))
    assert boxes.shape == (1, count, 4)
    assert (boxes >= 0).all() and (boxes <= torch.tensor([width, height] * 2)).all()


def test_objects_of_every_size_claim_places_near_them():
    raw, _ = proposer()(pyramid(448, 448))
    boxes = random_boxes(100, (4, 440), 448)
    centres, sides = (boxes[:, :2] + boxes[:, 2:]) / 2, boxes[:, 2:] - boxes[:, :2]
    anchor_centres = (raw.anchors[:, :2] + raw.anchors[:, 2:]) / 2
    for claimed, places in (
        (fcos._claims(raw.grid, boxes) > 0, raw.grid.centres),
        (proposals._claims(raw.anchors, boxes) >= proposals.OBJECT_IOU, anchor_centres),
    ):
        objects, cells = claimed.nonzero(as_tuple=True)
        assert claimed.any(1).all()
        assert ((places[cells] - centres[objects]).abs() <= sides[objects] / 2 + 6).all()


def test_the_strongest_claim_wins_among_hundreds():
    claims = torch.rand(300, 20, generator=torch.manual_seed(0))
    crop = Crop(np.zeros((0, 0, 3), np.uint8), np.zeros((100, 4)), np.zeros(100, int))
    best, owner = strongest_claim(claims.__getitem__, targets_of([crop] * 3, "cpu"), (3, 20))
    expected = claims.view(3, 100, 20).max(1)
    assert torch.equal(best, expected.values)
    assert torch.equal(owner, expected.indices + torch.tensor([[0], [100], [200]]))


def test_a_crop_gives_the_transformer_features_that_it_gives_inside_a_tile():
    torch.manual_seed(0)
    vit = WindowedVit(DetectorSpec(kind="vitdet", backbone="test_vit", blocks=1), False)
    torch.nn.init.normal_(vit.bridges[0].weight)
    tile = torch.rand(2, 3, 224, 288)
    inside, alone = vit(tile)[1, :, 4:12, 8:16], vit(tile[1:, :, 64:192, 128:256])[0]
    assert torch.allclose(inside[:, 1:-1, 1:-1], alone[:, 1:-1, 1:-1], atol=1e-4)
    assert not torch.allclose(inside, alone, atol=0.1), "windows must hear of their neighbours"


def test_a_whole_resnet_gives_p2_to_p6_from_all_four_stages():
    detector = build_detector(DetectorSpec(kind="faster-rcnn", backbone="test_resnet", blocks=0), 1)
    assert [f.shape[-1] for f in detector.levels(torch.rand(2, 3, 96, 160))] == [40, 20, 10, 5, 3]
    assert any(".backbone.net.layer4." in name for name in detector.state_dict())


@pytest.mark.parametrize("name", ["test_resnet", "test_convnext"])
def test_vitdet_refuses_other_backbones(name):
    with pytest.raises(SkyshiftError, match="needs a plain ViT"):
        build_detector(DetectorSpec(kind="vitdet", backbone=name), 1)


def test_a_setting_of_another_detector_is_refused():
    with pytest.raises(ValidationError, match="fcos has no setting anchor_scale"):
        DetectorSpec(kind="fcos", anchor_scale=8)


def test_a_shape_that_names_no_kind_is_yolo_and_is_recorded_as_it_was():
    shape = {"backbone": "x", "pretrained": True, "blocks": 1, "finest_stride": 4, "channels": 48}
    assert DetectorSpec(**shape).kind == "yolo"
    assert DetectorSpec(**shape).model_dump(exclude_none=True) == shape
