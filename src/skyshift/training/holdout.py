"""Setting labelled images aside, to choose the score threshold on images not trained on."""

from collections import Counter, defaultdict
from dataclasses import replace

import numpy as np

from skyshift.data.dataset import Dataset

SHARE = 0.08
MOST_IMAGES = 100
FEWEST_TO_SPLIT = 16


def hold_out(data: Dataset) -> tuple[Dataset, Dataset]:
    """Return the training part and the held-out part, the same for every seed.

    Sequences stay whole where they are short enough, and no class loses a fifth of its boxes.
    Where nothing can be spared, both parts are the whole.
    """
    if len(data) < FEWEST_TO_SPLIT:
        return data, data
    wanted = min(MOST_IMAGES, round(SHARE * len(data)))
    sequences = defaultdict(list)
    for index, sample in enumerate(data.samples):
        sequences[sample.sequence or sample.name].append(index)
    for groups in (list(sequences.values()), [[index] for index in range(len(data))]):
        held = _choose(data, groups, wanted)
        if any(len(data.samples[index].boxes) for index in held):
            kept = [sample for index, sample in enumerate(data.samples) if index not in held]
            aside = [data.samples[index] for index in sorted(held)]
            return replace(data, samples=kept), replace(data, samples=aside)
    return data, data


def _choose(data: Dataset, groups: list[list[int]], wanted: int) -> set[int]:
    def boxes(indices: list[int] | range) -> Counter:
        return Counter(np.concatenate([data.samples[index].classes for index in indices]).tolist())

    spare = Counter({name: count // 5 for name, count in boxes(range(len(data))).items()})
    held: set[int] = set()
    for choice in np.random.default_rng(0).permutation(len(groups)):
        group = groups[choice]
        if len(held) + len(group) <= wanted and (taken := boxes(group)) <= spare:
            spare -= taken
            held.update(group)
        if len(held) == wanted:
            break
    return held
