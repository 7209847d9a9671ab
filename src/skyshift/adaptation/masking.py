"""Hiding patches of the target crops from the student, once the teacher has seen them."""

import torch
from torch.nn.functional import interpolate
from torchvision.transforms.v2 import RandomErasing

from skyshift.training.component import Component, Step


class Masking(Component):
    def __init__(self, share: float, object_length: float) -> None:
        super().__init__()
        self.share = share
        # A patch that could hide a whole object would teach the student to see things.
        self.patch = max(4, round(object_length / 4))

    def prepare(self, step: Step) -> None:
        images = step.batches["target"].images
        count, _, side, _ = images.shape
        cells = max(2, side // self.patch)
        hidden = (
            interpolate(torch.rand(count, 1, cells, cells, device=images.device), side) < self.share
        )
        step.batches["target"].images = torch.where(
            hidden, images.mean((2, 3), keepdim=True), images
        )


class Erasing(Component):
    """One grey rectangle, in half of the crops: of both domains, or it would tell them apart."""

    def prepare(self, step: Step) -> None:
        erase = RandomErasing(scale=(0.02, 0.1), value=0.5)
        for batch in step.batches.values():
            batch.images = torch.stack([erase(image) for image in batch.images])
