import json
from dataclasses import replace

import numpy as np
import pytest
import tiny
from scipy.spatial.distance import jensenshannon
from scipy.stats import norm
from untrained import save_untrained

import skyshift
from skyshift.adaptation.divergence import differences, jensen_shannon
from skyshift.cli import main
from skyshift.data.dataset import Dataset, Sample
from skyshift.data.imagery.memory import ArrayImage
from skyshift.errors import SkyshiftError


@pytest.mark.parametrize("seed", range(5))
def test_the_divergence_is_scipys(seed):
    p, q = np.random.default_rng(seed).integers(0, 4, (2, 30)).astype(float)
    assert jensen_shannon(p, q) == pytest.approx(jensenshannon(p, q, 2) ** 2)


def test_samples_give_the_divergence_of_their_blurred_distributions():
    random, grid = np.random.default_rng(0), np.linspace(-50, 150, 2000)
    sides = [{"brightness": random.normal(mean, 4, 50_000)} for mean in (40, 50)]
    exact = jensenshannon(norm.pdf(grid, 40, 5), norm.pdf(grid, 50, 5), 2) ** 2
    assert differences(*sides)["brightness"].divergence == pytest.approx(exact, abs=0.01)


def domain(sides, classes=("car", "bus"), grey=100, altitude_m=100):
    """One box for each side; those over 40 px are buses."""
    image = ArrayImage(np.full((200, 200, 3), grey, np.uint8))
    boxes = np.array([[100 - s / 2] * 2 + [100 + s / 2] * 2 for s in sides])
    kinds = np.array([classes.index("bus" if side > 40 else "car") for side in sides])
    return Dataset([Sample("a", image, True, boxes, kinds, altitude_m=altitude_m)], classes)


@pytest.mark.parametrize(
    ("target", "words"),
    [
        (domain([10] * 30 + [42] * 5), "object size: the median is 20 px in the source and 10 in"),
        (domain([20] * 30 + [80] * 5, grey=220), "most is brightness: the median is 42 L*"),
        (domain([20] * 5 + [80] * 30, ("bus", "car"), altitude_m=101), "much alike"),
    ],
)
def test_the_sentence_names_what_differs_most(tmp_path, target, words):
    assert words in skyshift.gap(domain([20] * 30 + [80] * 5), target, out=tmp_path).verdict


def test_without_labels_or_a_model_objects_are_left_out(job, capsys):
    with pytest.raises(SystemExit, match="0"):
        main(["gap", "source", "target", "--out", "gap", "--gsd", "0.1", "--target-gsd", "0.4"])
    found = json.loads((job / "gap/gap.json").read_text())
    printed = " ".join(capsys.readouterr().out.split())
    assert found["verdict"] in printed and "0.1 0.4 m a pixel" in printed
    assert found["boxes"] == ["labels", None]
    assert "scale" not in found["differences"] and not found["features"]
    assert found["differences"]["gsd"]["medians"] == [0.1, 0.4]
    for difference in found["differences"].values():
        expected = jensenshannon(*difference["shares"], 2) ** 2
        assert difference["divergence"] == pytest.approx(expected)
    with pytest.raises(SkyshiftError, match="already exists"):
        skyshift.gap("source", "target", out="gap")


def test_a_run_predicts_boxes_and_maps_features_before_and_after(tmp_path):
    save_untrained(tmp_path / "run/unadapted.safetensors", conditioned=True)
    save_untrained(tmp_path / "run/model.safetensors", conditioned=True, seed=1)
    source = replace(tiny.SOURCE, samples=tiny.SOURCE.samples * 2)
    target = Dataset([Sample(s.name, s.image) for s in tiny.TARGET.samples])
    options = {"out": tmp_path / "gap", "model": tmp_path / "run"}
    with pytest.raises(SkyshiftError, match=r"no altitude.*--target-altitude"):
        skyshift.gap(source, target, altitude_m=50, **options)
    found = skyshift.gap(source, target, altitude_m=50, target_altitude_m=90, **options)
    before, after = found.features["unadapted"], found.features["final"]
    assert list(map(len, after.points)) == [12, 4] and before.separation != after.separation
    assert found.boxes == ["labels", "predictions"]
    assert found.differences["altitude"].medians == pytest.approx([50, 90])
    assert "object size (predicted)" in (tmp_path / "gap/gap.html").read_text()


def test_predictions_in_a_large_photo_are_placed_in_its_whole_frame(tmp_path):
    model, pixels = save_untrained(tmp_path / "model.safetensors"), tiny.TARGET.samples[0].image
    wide = np.tile(pixels.read(), (1, 20, 1))
    wide[:, :960] = 0  # one of its two windows shows nothing
    target = Dataset([Sample("a@b", ArrayImage(wide))])
    found = skyshift.gap(domain([20] * 30), target, out=tmp_path / "gap", model=model).differences
    assert found["x"].counts == found["scale"].counts and found["x"].medians[1] > 50
    area = 100 * found["scale"].medians[1] ** 2 / (1920 * 96)
    assert found["area"].medians[1] == pytest.approx(area)
