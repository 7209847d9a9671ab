import pickle
import struct
import zlib

import cv2
import numpy as np
import pytest
from maps import REAL, needs_real_files
from PIL import Image, ImageOps

from skyshift.data.dataset import Sample
from skyshift.data.imagery.memory import ArrayImage
from skyshift.data.imagery.opening import as_image, open_image, read_masked
from skyshift.data.imagery.resampling import resample_sample, resized
from skyshift.errors import SkyshiftError

NOISE = np.random.default_rng(0).integers(0, 256, (30, 50, 3), np.uint8)


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".webp"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_photos_are_upright(tmp_path, suffix, orientation):
    path, exif = tmp_path / f"a{suffix}", Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(NOISE).save(path, exif=exif)
    with Image.open(path) as file:
        upright = np.array(ImageOps.exif_transpose(file))
    assert open_image(path).size == upright.shape[1::-1]
    assert (open_image(path).read() == upright).all()
    assert (open_image(path).read((3, 4, 20, 10)) == upright[4:10, 3:20]).all()
    with Image.open(path) as file:
        assert (as_image(file).read() == upright).all()


@needs_real_files
@pytest.mark.parametrize("orientation", [3, 5, 6, 8])
def test_real_orientations(orientation):
    image = open_image(REAL / f"exif/Landscape_{orientation}.jpg")
    assert image.size == (1800, 1200)
    difference = cv2.absdiff(image.read(), open_image(REAL / "exif/Landscape_1.jpg").read())
    assert difference.mean() < 4


@pytest.mark.parametrize("mode", ["L", "1", "P", "CMYK", "LA", "RGBA"])
def test_every_mode_becomes_rgb(tmp_path, mode):
    path = tmp_path / ("a.jpg" if mode == "CMYK" else "a.png")
    Image.fromarray(NOISE).convert(mode).save(path)
    with Image.open(path) as file:
        assert (open_image(path).read() == np.array(file.convert("RGB"))).all()


@pytest.mark.parametrize("channels", [1, 3])
def test_twelve_bit_data_in_a_16_bit_png_is_stretched(tmp_path, channels):
    shown = NOISE[..., :channels]
    cv2.imwrite(str(tmp_path / "a.png"), shown[..., ::-1].astype(np.uint16) * 16 + 300)
    assert np.abs(open_image(tmp_path / "a.png").read().astype(int) - shown).max() <= 1


def test_transparent_pixels_are_black_and_masked(tmp_path):
    alpha = np.zeros((30, 50), np.uint8)
    alpha[:, 20:] = 255
    Image.fromarray(np.dstack([NOISE, alpha])).save(tmp_path / "a.png")
    pixels, valid = read_masked(open_image(tmp_path / "a.png"))
    assert (valid == (alpha > 0)).all()
    assert (pixels == NOISE * valid[..., None]).all()


def test_an_image_is_lazy_and_picklable(tmp_path):
    image = pickle.loads(pickle.dumps(open_image(tmp_path / "late.png")))
    with pytest.raises(SkyshiftError, match=r"late\.png: no such image"):
        image.read()
    Image.fromarray(NOISE).save(tmp_path / "late.png")
    assert (image.read() == NOISE).all()


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.tif"])
@pytest.mark.parametrize("share", [0, 0.7])
def test_a_cut_off_file_is_refused(tmp_path, name, share):
    path = tmp_path / name
    Image.fromarray(NOISE).save(path)
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * share)])
    with pytest.raises(SkyshiftError, match=f"{name}: cannot be read"):
        open_image(path).read()


@pytest.mark.parametrize("name", ["a.png", "a.tif"])
def test_labels_for_another_size_are_refused(tmp_path, name):
    Image.fromarray(NOISE).save(tmp_path / name)
    with pytest.raises(SkyshiftError, match="50 x 30 px upright, but its labels say 30 x 50"):
        open_image(tmp_path / name, (30, 50)).read()


@pytest.mark.parametrize("side", [33_000, 200_000])
def test_too_many_pixels_are_refused_from_the_header(tmp_path, side):
    path = tmp_path / "a.png"
    Image.fromarray(NOISE).save(path)
    data = path.read_bytes()
    header = b"IHDR" + struct.pack(">II", side, side) + data[24:29]
    path.write_bytes(data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:])
    with pytest.raises(SkyshiftError, match="1,000,000,000 pixels"):
        open_image(path).read()


@pytest.mark.parametrize("thing", [np.zeros((3, 40, 40)), np.zeros(5), np.zeros((0, 4, 3)), [1]])
def test_what_is_no_image_is_refused(thing):
    with pytest.raises(SkyshiftError, match="is not an image"):
        as_image(thing)


@pytest.mark.parametrize("size", [(17, 11), (120, 70)])
def test_windows_of_a_resized_image_agree_with_the_whole(size):
    image = resized(ArrayImage(NOISE), size)
    whole = np.array(Image.fromarray(NOISE).resize(size, Image.Resampling.BILINEAR))
    assert (image.read() == whole).all()
    assert cv2.absdiff(image.read((5, 3, 14, 11)), whole[3:11, 5:14]).max() <= 1


def test_labels_follow_a_resampled_image():
    boxes = np.array([[10.0, 10, 30, 20]])
    sample = Sample("a", ArrayImage(NOISE), True, boxes, np.array([0]), gsd_m=0.1)
    coarse = resample_sample(sample, 0.2)
    assert (coarse.image.size, coarse.boxes.tolist()) == ((25, 15), [[5, 5, 15, 10]])
    assert resample_sample(sample, 0.105) is sample
    with pytest.raises(SkyshiftError, match="too coarse"):
        resample_sample(sample, 0.01)
