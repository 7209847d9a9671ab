"""RoIAlign over a pyramid, in one call whose shapes do not depend on the boxes."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import pad
from torchvision.ops import box_area, roi_align

BINS = 7
COARSEST_STRIDE = 32


@dataclass(frozen=True)
class Atlas:
    """The levels drawn one below another, each with a blank row under it."""

    sheet: Tensor
    rows: int
    """Of the finest level."""
    strides: list[int]

    @staticmethod
    def of(features: list[Tensor], strides: list[int]) -> "Atlas":
        strides = [stride for stride in strides if stride <= COARSEST_STRIDE]
        rows, columns = features[0].shape[-2:]
        padded = [pad(f, (0, columns - f.shape[3], 0, 1)) for f in features[: len(strides)]]
        return Atlas(torch.cat(padded, 2).float().contiguous(), rows, strides)

    def pool(self, boxes: Tensor, image: Tensor, most_cells: float) -> Tensor:
        """(R, C, BINS, BINS), each from the finest level where its side is under `most_cells`."""
        limits = boxes.new_tensor([(most_cells * stride) ** 2 for stride in self.strides[:-1]])
        level = (box_area(boxes)[:, None] >= limits).float().sum(1)
        shrink = 0.5**level
        top = 2 * (1 - shrink) * self.rows + level
        x1, y1, x2, y2 = (boxes * (shrink / self.strides[0])[:, None]).unbind(1)
        placed = torch.stack([image.float(), x1, y1 + top, x2, y2 + top], 1)
        return roi_align(self.sheet, placed, BINS, sampling_ratio=1, aligned=True)
