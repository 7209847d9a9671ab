import pytest
import torch

from skyshift.models.conditioning import Conditioner
from skyshift.models.spec import Conditioning

METRES = torch.tensor([20.0, 30, 70, 120])


@pytest.mark.parametrize(
    ("spacing", "codes"),
    [
        ("linear", [0, 0.5, 0.5, 1]),
        ("learned", [0, 0.5, 0.5, 1]),
        ("sqrt", [0, 0.7071, 0.7071, 1]),
        ("metres", [0, 0.2263, 0.6992, 1]),
    ],
)
def test_spacing(spacing, codes):
    conditioner = Conditioner(Conditioning(spacing=spacing), 8)
    assert conditioner.encode(METRES).tolist() == pytest.approx(codes, abs=1e-4)
    assert conditioner.places.requires_grad == (spacing == "learned")


@pytest.mark.parametrize("kind", ["film", "concat", "embedding"])
def test_it_starts_as_the_identity_and_learns_to_tell_altitudes_apart(kind):
    torch.manual_seed(0)
    conditioner = Conditioner(Conditioning(kind=kind), 8)
    levels = [torch.rand(1, 8, side, side).repeat(2, 1, 1, 1) for side in (4, 2)]
    altitude = torch.tensor([20.0, 120])
    assert all(map(torch.equal, conditioner(levels, altitude), levels))
    optimiser = torch.optim.Adam(conditioner.parameters(), 0.02)
    for _ in range(150):
        optimiser.zero_grad()
        gaps = torch.stack([(out[1] - out[0]).mean() for out in conditioner(levels, altitude)])
        (gaps - 1).square().sum().backward()
        optimiser.step()
    assert gaps.tolist() == pytest.approx([1, 1], abs=0.1)
