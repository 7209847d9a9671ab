"""AGenDA's prompts as token ids, and where in them the three watched words lie."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum

import torch
from torch import Tensor

from skyshift.errors import SkyshiftError
from skyshift.synthesis.diffusion.settings import Names

V1, V2, V3 = -1, -2, -3
"""The ids of the learnable tokens: the object, and the source's and the target's background."""
EMPTY = 4
"""The row of the empty prompt, after one for each `Kind`."""
OPENING, WITH, IN = "an aerial view image", "with", "in"


class Kind(IntEnum):
    """Of a chip. The lowest bit says whether it holds objects."""

    SOURCE_WITHOUT = 0
    SOURCE_WITH = 1
    TARGET_WITHOUT = 2
    TARGET_WITH = 3

    @property
    def slug(self) -> str:
        return self.name.lower().replace("_", "-")


@dataclass(frozen=True)
class Speller:
    """What prompts need of a tokenizer."""

    spell: Callable[[str], list[int]]
    start: int
    end: int
    pad: int
    length: int


def encode_prompts(speller: Speller, names: Names, learned: bool) -> tuple[Tensor, Tensor]:
    """Ids (5, L), and weights (5, 3, L) that average the sub-tokens of each of `MAPS`.

    In full, a prompt is "an aerial view image with [V1] cars in [V2] Utah".
    """
    spell = speller.spell
    ids = torch.full((EMPTY + 1, speller.length), speller.pad)
    ids[EMPTY, :2] = torch.tensor([speller.start, speller.end])
    weights = torch.zeros(EMPTY + 1, 3, speller.length)
    for kind in Kind:
        place, background = (names.target, V3) if kind & 2 else (names.source, V2)
        row = [speller.start, *spell(OPENING)]
        if kind & 1:
            category = spell(names.category or "")
            row += [*spell(WITH), *[V1] * learned, *category]
            weights[kind, 0, len(row) - len(category) : len(row)] = 1 / len(category)
        row += [*spell(IN), *[background] * learned, *spell(place), speller.end]
        if len(row) > speller.length:
            raise SkyshiftError(
                f"The prompt for {place} has {len(row)} tokens, and the generator reads "
                f"{speller.length}. Shorten --category and the places' names."
            )
        ids[kind, : len(row)] = torch.tensor(row)
    weights[:, 1], weights[:, 2] = ids == V1, ids <= V2
    return ids, weights
