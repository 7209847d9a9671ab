"""What every detector must do, through the one interface."""

import copy
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import tiny
import torch

from skyshift.adaptation.domains import Domains
from skyshift.adaptation.methods import Method
from skyshift.adaptation.recipes import METHODS
from skyshift.data.dataset import ANY_CLASS
from skyshift.evaluation.coco import score
from skyshift.inference.model import Model
from skyshift.inference.predictor import ModelCard
from skyshift.models.conditioning import Conditioner
from skyshift.models.predictor import TorchPredictor
from skyshift.models.spec import DETECTORS, DetectorSpec, Framing
from skyshift.models.storage import StoredModel, build_detector, load_model, save_model
from skyshift.training.batch import targets_of
from skyshift.training.crops import Crop
from skyshift.training.loop import Loop, Phase
from skyshift.training.processes import start_accelerator
from skyshift.training.settings import CropSettings

CPU = torch.device("cpu")
BLANK = np.zeros((0, 0, 3), np.uint8)
CARD = ModelCard(classes=tiny.SOURCE.classes)
KINDS = sorted({spec.kind for spec in DETECTORS.values()})
SMALLER = {
    "faster-rcnn": {"roi_width": 32, "anchor_scale": 3},
    "vitdet": {"roi_width": 32, "anchor_scale": 3, "backbone": "test_vit", "window": 2},
}
every_kind = pytest.mark.parametrize("kind", KINDS)


def spec_of(kind):
    return DetectorSpec(**tiny.SPEC.model_dump() | SMALLER.get(kind, {}), kind=kind)


def fresh(kind):
    torch.manual_seed(0)
    return build_detector(spec_of(kind), 2)


def flown(data, count, metres):
    return replace(data, samples=[replace(s, altitude_m=metres) for s in data.samples[:count]])


SOURCE, TARGET = flown(tiny.SOURCE, 2, 30), flown(tiny.TARGET, 1, 90)


def domains_of(**crops):
    return Domains(
        SOURCE.samples, None, TARGET.samples, [], CropSettings(side=64, batch=4, **crops)
    )


def model_of(detector):
    return Model(TorchPredictor(detector, CARD, "cpu"))


@cache
def trained(kind):
    easy = domains_of(scales=(1, 1), smallest_length=99, upright_share=1, free_turn_share=0)
    steps = 160 if kind == "fcos" else 100  # with fewer, a CPU's rounding decides its score
    phase = Phase("learn", steps, easy.labelled_feeds(4), 1e-2, 5e-3, memory=0.05, colour=False)
    return Loop(fresh(kind), phase, start_accelerator(CPU), 0).run()


def losses_of(kind, *crops, weight=1.0):
    """The detector, a random pyramid, and the loss terms of `crops` on it."""
    detector = fresh(kind)
    levels = detector.features(torch.rand(len(crops), 3, 128, 128))
    targets = targets_of(list(crops), CPU)
    targets = replace(targets, weights=weight * targets.weights)
    return detector, levels, detector.loss(detector.head(levels), targets)


@every_kind
def test_it_learns_a_few_images(kind):
    model = model_of(trained(kind))
    found = list(model.detect_samples(SOURCE.samples, threshold=0.01))
    assert score(SOURCE, found).ap50 > 0.7


@every_kind
@pytest.mark.parametrize("method", METHODS)
def test_every_method_trains_it(kind, method):
    recipe, start = METHODS[method], copy.deepcopy(trained(kind))
    recipe_on_data = Method(recipe, domains_of(), teacher := model_of(start))
    parts, _ = recipe_on_data.components(recipe.rounds - 1, teacher, start.channels)
    if recipe.conditioner:
        start.conditioner = Conditioner(recipe.conditioner, start.channels)
    phase = Phase(method, 2, parts, 1e-3, 1e-3, frozen_norm=recipe.frozen_norm)
    loop = Loop(start, phase, start_accelerator(CPU), 0)
    for _ in range(phase.steps):
        loop.step()
        assert not loop.dropped
    (losses,) = loop.history
    assert ("domain" in losses) == bool(recipe.adversarial)
    assert ("target_class" in losses) == (recipe.teacher != "none")
    assert not tiny.same(loop.teacher.state_dict(), start.state_dict())


@every_kind
def test_a_batch_with_no_boxes_reaches_every_weight_in_bfloat16(kind):
    with torch.autocast("cpu", torch.bfloat16):
        detector, _, losses = losses_of(kind, Crop(BLANK), Crop(BLANK))
    assert losses["box"] == 0 and 0 < losses["class"] < np.inf
    sum(losses.values()).backward()
    assert all(p.grad is not None and p.grad.isfinite().all() for p in detector.parameters())


@every_kind
def test_an_ignore_region_is_not_taught_as_background(kind):
    def ignoring(box, excused):
        return Crop(BLANK, ignore=np.array([box], float), ignore_classes=np.array([excused]))

    whole = [0, 0, 128, 128]
    _, levels, losses = losses_of(kind, ignoring(whole, ANY_CLASS), Crop(BLANK))
    for gradient in torch.autograd.grad(sum(losses.values()), levels[:1]):
        assert gradient[0].abs().max() < 1e-6 * gradient[1].abs().max()

    crops = Crop(BLANK), ignoring(whole, 1), ignoring([0, 0, 64, 128], ANY_CLASS)
    plain, *partly = (losses_of(kind, crop, crop)[2]["class"] for crop in crops)
    assert all(0.1 * plain < loss < 0.9 * plain for loss in partly)


@every_kind
def test_a_box_counts_by_its_weight(kind):
    crop = Crop(BLANK, np.array([[20.0, 30, 50, 50]]), np.array([1]))
    # Light enough that the divisor stays at its floor.
    none, one, two = (losses_of(kind, crop, Crop(BLANK), weight=w)[2] for w in (0, 0.02, 0.04))
    assert none["box"] == 0
    for name, base in none.items():
        step = (one[name] - base).item()
        assert step > 0 and (two[name] - base).item() == pytest.approx(2 * step, rel=0.02)


@every_kind
def test_distillation_draws_a_student_to_its_teacher(kind):
    teacher, student = trained(kind), fresh(kind).eval()
    student.load_state_dict(teacher.state_dict())
    images = torch.from_numpy(SOURCE.samples[0].image.read()).permute(2, 0, 1)[None] / 255
    wanted = teacher.head(teacher.features(images))

    def losses():
        return student.distillation_loss(student.head(student.features(images)), wanted)

    least = losses()
    with torch.no_grad():
        for weight in student.parameters():
            weight.add_(0.03 * torch.randn_like(weight))
    worse = losses()
    assert least["box"] < 1e-4 and all(worse[name] > least[name] for name in least)
    sum(worse.values()).backward()
    assert all(weight.grad is not None for weight in student.parameters())


@every_kind
def test_a_model_comes_back_whole(kind, tmp_path):
    card = ModelCard(classes=("Lkw", "船"), category_ids=(7, 0), threshold=0.31, gsd_m=0.125)
    model = StoredModel(trained(kind), spec_of(kind), card, Framing(side=96, oblique=True))
    save_model(model, tmp_path / "model.safetensors")
    loaded = load_model(tmp_path)
    assert (loaded.card, loaded.spec, loaded.framing) == (card, model.spec, model.framing)
    assert tiny.same(loaded.detector.state_dict(), model.detector.state_dict())


@every_kind
def test_broken_features_give_a_loss_that_the_loop_can_drop(kind):
    detector = fresh(kind)
    levels = [level * torch.nan for level in detector.features(torch.rand(2, 3, 64, 64))]
    crop = Crop(BLANK, np.array([[20.0, 30, 50, 50]]), np.array([1]))
    assert detector.loss(detector.head(levels), targets_of([crop] * 2, CPU))["class"].isnan()
