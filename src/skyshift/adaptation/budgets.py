"""Label budgets for experiments: nested, stratified by sequence, and the same for every method."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from skyshift.data.dataset import Dataset, Sample
from skyshift.data.listing import folder_of
from skyshift.errors import SkyshiftError


def label_budget(labelled: Dataset, share: float, seed: int = 0) -> Dataset:
    """That share of the labelled images, and at least one unless the share is 0.

    A smaller budget is the start of a larger one. Each sequence gives in proportion to its
    length, to within about one image. Where images state no sequence, their folder stands for it.
    """
    if not 0 <= share <= 1:
        raise SkyshiftError(f"The label budget is {share}. Give a share from 0 to 1, such as 0.05.")
    sequences: dict[str, list[Sample]] = defaultdict(list)
    for sample in sorted(labelled.samples, key=lambda sample: sample.name):
        if sample.labelled:
            sequences[sample.sequence or folder_of(sample.name)].append(sample)
    random, due = np.random.default_rng(seed), list[tuple[float, Sample]]()
    for members in sequences.values():
        # Each sequence's images fall due at even steps of the budget, from a random start.
        turns = (random.permutation(len(members)) + random.random()) / len(members)
        due += zip(turns.tolist(), members, strict=True)
    due.sort(key=lambda pair: pair[0])
    count = max(round(share * len(due)), share > 0)
    return replace(labelled, samples=[sample for _, sample in due[:count]])
