"""Random prompts from a file of phrases, as in "Syn2Real Detection in the Sky"."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import BaseModel, Field

SHIPS = Path(__file__).with_name("ships.toml")
MOST_OPTIONAL = 3

Phrases = Annotated[list[Annotated[str, Field(pattern=r"\w")]], Field(min_length=1)]


class Mandatory(BaseModel, frozen=True, extra="forbid"):
    view: Phrases
    count: Annotated[list[Annotated[str, Field(pattern=r"\{kinds?\}")]], Field(min_length=1)]
    kind: Phrases
    surroundings: Phrases


@dataclass(frozen=True)
class Prompt:
    name: str
    """Of its image."""
    text: str
    kind: str
    seed: int


class Vocabulary(BaseModel, frozen=True, extra="forbid"):
    mandatory: Mandatory
    optional: dict[str, Phrases] = {}

    def prompt(self, seed: int, index: int, with_optional: bool) -> Prompt:
        """The same for the same seed and index, however many images are asked for."""
        rng = np.random.default_rng([seed, index])
        image_seed = int(rng.integers(2**31))
        view, count, kind, place = (str(rng.choice(phrases)) for _, phrases in self.mandatory)
        one, _, several = (word.strip() for word in kind.partition("/"))
        counted = count.replace("{kind}", one).replace("{kinds}", several or f"{one}s")
        parts = [f"{view} of {counted} {place}"]
        if with_optional:
            groups = rng.permutation(sorted(self.optional))[: rng.integers(MOST_OPTIONAL) + 1]
            parts += [str(rng.choice(self.optional[group])) for group in groups]
        return Prompt(f"{index:06}.png", ", ".join(parts), one, image_seed)
