import cv2
import numpy as np
import pytest
import torch
from diffusers import DDPMScheduler
from diffusers.models.attention_processor import Attention
from diffusers.training_utils import compute_snr

from skyshift.synthesis.diffusion.attention import (
    Capturing,
    grounding_loss,
    stack_maps,
    token_losses,
)
from skyshift.synthesis.diffusion.tuning import add_noise, denoising_loss


def test_the_token_losses_are_the_total_variations_worked_out_by_hand():
    # Stretched and normalised, the category is (0, 1/4, 1/4, 1/2) and its inverse
    # (1/2, 1/4, 1/4, 0); the object is (0, 0, 0, 1) and the background (1/3, 1/3, 0, 1/3).
    maps = torch.tensor([[0.1, 0.2, 0.2, 0.3], [0.5, 0.5, 0.5, 0.9], [0.4, 0.4, 0.2, 0.4]])
    layer = maps.view(1, 3, 2, 2)
    assert token_losses([layer], summed=True)[0].tolist() == pytest.approx([1 / 2, 5 / 12])
    assert token_losses([layer], summed=False)[0].tolist() == pytest.approx([1 / 8, 5 / 48])
    ramp = torch.arange(9.0).view(3, 3)
    perfect = torch.stack([ramp, 3 * ramp + 1, -ramp])[None]
    both = token_losses([layer, perfect], summed=True)
    assert both[0].tolist() == pytest.approx([1 / 4, 5 / 24], abs=1e-6)


def test_flat_maps_give_finite_losses_and_gradients():
    flat = torch.full((1, 3, 2, 2), 0.1, requires_grad=True)
    token_losses([flat], summed=True).sum().backward()
    assert flat.grad.isfinite().all() and stack_maps([flat.detach()], 8).isfinite().all()


def test_scores_beyond_half_precision_give_finite_maps():
    torch.manual_seed(0)
    layers, attn = {}, Attention(8, 8, heads=2, dim_head=4)
    capture = Capturing(lambda *_: None, "layer", torch.eye(3)[None], layers)
    with torch.autocast("cpu", torch.float16):
        capture(attn, 2000 * torch.randn(1, 4, 8), 2000 * torch.randn(1, 3, 8))
    assert torch.allclose(layers["layer"].sum(1), torch.ones(1, 2, 2))


def test_grounding_is_the_cross_entropy_with_half_the_blob():
    blobs = torch.zeros(1, 4, 4)
    blobs[0, :2, :2] = 1
    loss = grounding_loss([torch.full((1, 3, 2, 2), 0.2)], blobs)
    assert loss.item() == pytest.approx(-(0.5 * np.log(0.2) + 3.5 * np.log(0.8)) / 4)


def test_maps_are_stacked_as_opencv_would():
    rng = np.random.default_rng(0)
    layers = [rng.random((2, 3, side, side), np.float32) for side in (4, 8, 8)]
    stacked = stack_maps([torch.from_numpy(layer) for layer in layers], 32).numpy()
    for image, word in np.ndindex(2, 3):
        parts = (
            cv2.resize(x[image, word], (32, 32), interpolation=cv2.INTER_CUBIC) for x in layers
        )
        wanted = cv2.normalize(sum(parts), None, 0, 1, cv2.NORM_MINMAX)
        assert stacked[image, word] == pytest.approx(1 - wanted if word == 2 else wanted, abs=1e-4)


@pytest.mark.parametrize("predicts", ["epsilon", "v_prediction", "sample"])
def test_noise_and_min_snr_agree_with_diffusers(predicts):
    torch.manual_seed(0)
    scheduler, times = DDPMScheduler(), torch.tensor([5, 300, 900])
    clean, noise, predicted = torch.randn(3, 3, 4, 2, 2)
    kept, snr = scheduler.alphas_cumprod[times], compute_snr(scheduler, times)
    assert torch.allclose(add_noise(clean, noise, kept), scheduler.add_noise(clean, noise, times))
    wanted, weight = {
        "epsilon": (noise, (5 / snr).clamp(max=1)),
        "v_prediction": (scheduler.get_velocity(clean, noise, times), snr.clamp(max=5) / (snr + 1)),
        "sample": (clean, (snr / 5).clamp(max=1)),
    }[predicts]
    loss = denoising_loss(predicted, clean, noise, kept, predicts, 5)
    assert torch.allclose(loss, weight * (predicted - wanted).square().mean((1, 2, 3)), rtol=1e-3)
