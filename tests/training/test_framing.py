import numpy as np
import pytest

from skyshift.data.dataset import Sample
from skyshift.models.spec import Framing
from skyshift.training.framing import framed, framing_of
from skyshift.training.settings import CropSettings


@pytest.mark.parametrize(
    ("sizes", "side", "oblique"),
    [
        ([(40, 18), (18, 40)] * 30, 64, False),
        ([(8, 20)] * 60, 32, True),
        ([(8, 20)] * 5, 32, False),
        ([(400, 100), (100, 400)] * 30, 480, False),
    ],
)
def test_framing_follows_the_boxes(sizes, side, oblique):
    boxes = np.array([(0.0, 0, *size) for size in sizes])
    sample = Sample("a", None, True, boxes, np.zeros(len(boxes), int))
    assert framing_of([sample]) == Framing(side=side, oblique=oblique)


@pytest.mark.parametrize(
    ("wanted", "on_gpu", "side", "batch"),
    [(64, False, 128, 12), (160, False, 160, 8), (512, False, 512, 4), (64, True, 192, 32)],
)
def test_wider_crops_are_fewer(wanted, on_gpu, side, batch):
    crops = framed(CropSettings(), Framing(side=wanted), on_gpu)
    assert (crops.side, crops.batch) == (side, batch)


def test_the_user_s_settings_win():
    crops = framed(CropSettings(upright_share=0, side=64), Framing(side=256, oblique=True), False)
    assert (crops.upright_share, crops.side, crops.scales) == (0, 64, (0.45, 1.1))
