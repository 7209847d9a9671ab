import copy

import pytest
import tiny
import torch
from accelerate import Accelerator

from skyshift.errors import SkyshiftError
from skyshift.evaluation.coco import score
from skyshift.inference.model import Model
from skyshift.inference.predictor import ModelCard
from skyshift.models.predictor import TorchPredictor
from skyshift.training.cache import ImageCache
from skyshift.training.component import Component
from skyshift.training.loop import Loop, Phase
from skyshift.training.optimiser import Muon
from skyshift.training.sampling import CropSampler
from skyshift.training.settings import CropSettings
from skyshift.training.supervised import Supervised


def make_loop(steps, *more, checkpoint=None, seed=0, start=None, **phase):
    sampler = CropSampler(
        tiny.SOURCE.samples, CropSettings(side=64, batch=6, scales=(0.8, 1.1)), ImageCache(10**8)
    )
    phase = Phase("test", steps, [Supervised("source", sampler, 6), *more], 8e-3, 8e-3, **phase)
    return Loop(start or tiny.detector(), phase, Accelerator(cpu=True), seed, checkpoint)


class Poison(Component):
    def __init__(self, at):
        super().__init__()
        self.at = at

    def prepare(self, step):
        if step.index in self.at:
            step.batches["source"].images[0, 0, 0, 0] = torch.nan


def test_it_learns_a_few_images():
    card = ModelCard(classes=tiny.SOURCE.classes)
    model = Model(TorchPredictor(make_loop(300, colour=False).run(), card, "cpu"))
    found = list(model.detect_samples(tiny.SOURCE.samples, threshold=0.01))
    assert score(tiny.SOURCE, found).per_class["car"].ap50 > 0.6


def test_the_seed_decides_the_weights():
    first, again, other = (make_loop(3, seed=seed).run().state_dict() for seed in (0, 0, 1))
    assert tiny.same(first, again) and not tiny.same(first, other)


def test_four_steps_equal_two_and_a_resume_and_two(tmp_path):
    def eager():
        # It starts out seeing objects everywhere, so that false alarms are part of the state.
        detector = tiny.detector()
        torch.nn.init.constant_(detector.classify[-1].bias, 0)
        return detector

    whole, broken = (
        make_loop(4, start=eager()),
        make_loop(4, start=eager(), checkpoint=tmp_path / "state.pt"),
    )
    whole.run()
    broken.step(), broken.step(), broken.save()
    resumed = make_loop(4, start=eager(), checkpoint=tmp_path / "state.pt")
    assert resumed.done == 2 and resumed.phase.components[0].alarms
    resumed.run()
    assert tiny.same(whole.student.detector.state_dict(), resumed.student.detector.state_dict())
    assert tiny.same(whole.teacher.state_dict(), resumed.teacher.state_dict())
    assert whole.history == resumed.history


def test_at_decay_zero_the_teacher_is_the_student_buffers_included():
    loop = make_loop(1, decay=0)
    assert tiny.same(loop.run().state_dict(), loop.student.detector.state_dict())
    assert not tiny.same(loop.teacher.state_dict(), tiny.detector().state_dict())


def test_a_nan_step_is_dropped_and_reaches_neither_student_nor_teacher():
    loop = make_loop(4, Poison({1}))
    loop.step()
    before = copy.deepcopy((loop.student.detector.state_dict(), loop.teacher.state_dict()))
    loop.step()
    assert tiny.same(before[0], loop.student.detector.state_dict())
    assert tiny.same(before[1], loop.teacher.state_dict())
    assert all(value.isfinite().all() for value in loop.run().state_dict().values())


def test_a_run_that_has_diverged_stops():
    with pytest.raises(SkyshiftError, match="diverged"):
        make_loop(40, Poison(range(40))).run()


def test_muon_steps_along_the_gradient_s_singular_vectors():
    torch.manual_seed(0)
    weight = torch.zeros(16, 8, 3, 3, requires_grad=True)
    weight.grad = torch.randn_like(weight)
    Muon([weight], 1.0, torch.float32).step()
    left, _, right = torch.linalg.svd(weight.grad.flatten(1), full_matrices=False)
    assert torch.cosine_similarity(-weight.flatten(), (left @ right).flatten(), 0) > 0.97
