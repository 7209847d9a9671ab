import numpy as np
import pytest
import skimage.exposure
import torch
from sklearn.decomposition import PCA

from skyshift.adaptation.style import adapt_pixel_distribution, fourier_adapt, match_histograms


def pictures(seed, low, high):
    rng = np.random.default_rng(seed)
    mixed = np.einsum(
        "bij,bjhw->bihw", rng.dirichlet([1, 1, 1], (3, 3)), rng.random((3, 3, 24, 32))
    )
    return np.round(low + (high - low) * mixed).astype(np.uint8)


IMAGES, REFERENCES = pictures(0, 0, 255), pictures(1, 60, 200) // 3 * 3


def ours(function, *more):
    return function(
        torch.tensor(IMAGES / 255).float(), torch.tensor(REFERENCES / 255).float(), *more
    ).numpy()


@pytest.mark.parametrize("band", [0, 1, 4])
def test_fourier_adaptation_equals_numpy(band):
    own, other = (np.fft.fftshift(np.fft.fft2(x / 255), (2, 3)) for x in (IMAGES, REFERENCES))
    amplitude, middle = np.abs(own), np.s_[..., 12 - band : 13 + band, 16 - band : 17 + band]
    amplitude[middle] = np.abs(other)[middle]
    expected = np.fft.ifft2(np.fft.ifftshift(amplitude * np.exp(1j * np.angle(own)), (2, 3))).real
    assert np.allclose(ours(fourier_adapt, band), expected, atol=1e-4)


def test_histogram_matching_equals_scikit_image():
    for result, image, reference in zip(ours(match_histograms), IMAGES, REFERENCES, strict=True):
        expected = skimage.exposure.match_histograms(image / 255, reference / 255, channel_axis=0)
        assert np.allclose(result, expected, atol=1e-5)


def test_pixel_distribution_adaptation_equals_scikit_learn():
    for result, image, reference in zip(
        ours(adapt_pixel_distribution), IMAGES, REFERENCES, strict=True
    ):
        pixels, others = image.reshape(3, -1).T / 255, reference.reshape(3, -1).T / 255
        own, other = PCA(whiten=True).fit(pixels), PCA(whiten=True).fit(others)
        signs = np.sign((own.components_ * other.components_).sum(1))
        expected = other.inverse_transform(own.transform(pixels) * signs)
        assert np.allclose(result.reshape(3, -1).T, expected, atol=2e-3)


@pytest.mark.parametrize("function", [match_histograms, adapt_pixel_distribution])
def test_grey_and_blank_images_stay_finite(function):
    torch.manual_seed(0)
    grey, blank = torch.rand(1, 1, 8, 8).repeat(1, 3, 1, 1), torch.zeros(1, 3, 8, 8)
    assert function(torch.cat([grey, blank]), torch.cat([blank, grey])).isfinite().all()
