"""The component that feeds labelled crops, and comes back to the student's false alarms.

Objects are sparse from above, so nearly all of a detector's errors lie on a few kinds of clutter
that random crops seldom show.
"""

from dataclasses import replace

import numpy as np
import torch

from skyshift.boxes import area, intersection
from skyshift.training.batch import collate
from skyshift.training.component import Component, Step
from skyshift.training.crops import Crop
from skyshift.training.sampling import CropSampler, Spot

LEAST_ALARM = 0.12
MOST_ALARMS = 300


class Supervised(Component):
    """Adds the batch `name`, with `count` crops from `sampler`; the share `revisit` of them
    go back to places where the student saw something that is not there."""

    def __init__(
        self,
        name: str,
        sampler: CropSampler,
        count: int,
        weight: float = 1.0,
        revisit: float = 0.3,
    ) -> None:
        super().__init__()
        self.name, self.sampler, self.count = name, sampler, count
        self.weight, self.revisit = weight, revisit
        self.alarms: list[tuple[float, Spot]] = []
        self.crops: list[Crop] = []

    def prepare(self, step: Step) -> None:
        self.crops = self.draw(step)
        step.batches[self.name] = replace(collate(self.crops, step.device), weight=self.weight)

    def draw(self, step: Step) -> list[Crop]:
        wanted = min(int(self.count * self.revisit + step.rng.random()), len(self.alarms))
        # The worse the alarm, the sooner it returns; one that is mended is not noted again.
        urgency = np.array([score for score, _ in self.alarms]) ** 2 * step.rng.random(
            len(self.alarms)
        )
        spots = [self.alarms.pop(i)[1] for i in sorted(np.argsort(-urgency)[:wanted], reverse=True)]
        return step.draw(self.sampler, self.count, spots)

    @torch.no_grad()
    def after_step(self, step: Step) -> None:
        if not self.revisit:
            return
        boxes, scores = step.teacher.decode(step.outputs[self.name])
        every_box, every_score = boxes.cpu().numpy(), scores.amax(-1).cpu().numpy()
        for crop, found, score in zip(self.crops, every_box, every_score, strict=True):
            found, score = found[score > LEAST_ALARM], score[score > LEAST_ALARM]
            known = intersection(found, np.concatenate([crop.boxes, crop.ignore])).sum(1)
            score = score * (known < 0.1 * area(found))
            if score.any() and crop.origin:
                index, view = crop.origin
                side, worst = len(crop.pixels), found[score.argmax()]
                centre, matrix = ((worst[:2] + worst[2:]) / 2).clip(0, side), view.matrix(side)
                x, y = np.linalg.solve(matrix[:, :2], centre - matrix[:, 2]).tolist()
                if self.is_background((index, x, y)):
                    self.alarms.append((float(score.max()), (index, x, y)))
        del self.alarms[:-MOST_ALARMS]

    def is_background(self, spot: Spot) -> bool:
        """Whether a place that has no label surely holds no object."""
        return True

    def get_extra_state(self) -> list:
        return self.alarms

    def set_extra_state(self, state: list) -> None:
        self.alarms = list(state)
