"""Recognising train, val and test parts, and choosing the right one for a job."""

import re
from collections.abc import Collection
from functools import lru_cache
from pathlib import Path
from typing import Literal

from skyshift.errors import SkyshiftError

Use = Literal["train", "test"]

# Only words that describe data may follow, so that `train_station` and `test_site` are no splits.
_SPLIT = re.compile(
    r"(?:^|[^a-z])(train|val|test)(?:ing|id|idation|val)?"
    r"(?:[\W_]*(?:\d|v\d|images?|imgs|labels?|annotations?|set|data|dev|challenge|coco))*$"
)


@lru_cache(maxsize=4096)
def split_of(folder: str) -> str | None:
    """The split that a relative path names, as `images/train2017` or `DET-val/images` do."""
    found = (_SPLIT.search(part) for part in folder.lower().split("/"))
    return next((match[1] for match in found if match), None)


def choose_splits(
    path: Path,
    present: Collection[str | None],
    labelled: Collection[str | None],
    asked: str | None,
    use: Use | None,
) -> tuple[set[str | None], list[str]]:
    """The splits to read, and what to tell the user. None stands for images in no split.

    `asked` is the text of `--split`. Without it, training takes `train`, and testing takes `test`
    if that has labels, else `val`.
    """
    named = ", ".join(sorted(filter(None, present)))
    if asked == "all" or (asked is None and (use is None or not named)):
        return set(present), []
    if asked is not None:
        wanted: set[str | None] = {split_of(name.strip()) or name for name in asked.split(",")}
        if not wanted <= set(present):
            has = f"It has: {named}." if named else "It has no splits: leave --split out."
            raise SkyshiftError(f"{path}: has no split {asked!r}. {has}")
        return wanted, []
    usable = set(labelled or present)
    order: list[set[str | None]]
    order = [{"train", None}] if use == "train" else [{"test"}, {"val"}, {None}]
    chosen = next((usable & choice for choice in order if usable & choice), None)
    if chosen is None:
        if len(usable) > 1:
            raise SkyshiftError(f"{path}: has no train split, only {named}. Choose with --split.")
        job = "Training" if use == "train" else "Scoring"
        return usable, [f"{job} on the {next(iter(usable))} split: there is no other to use."]
    if chosen == set(present):
        return chosen, []
    used = " and ".join(sorted(f"the {s} split" if s else "images in no split" for s in chosen))
    return chosen, [f"Using {used} (it has {named}). --split chooses otherwise."]
