from collections import Counter

import pytest

from skyshift.adaptation.budgets import label_budget
from skyshift.data.dataset import Dataset, Sample
from skyshift.errors import SkyshiftError

LENGTHS = {"long": 200, "middle": 100, "short": 40, "tiny": 12}
SAMPLES = [
    Sample(f"{name}{index}", None, labelled=True, sequence=name)
    for name, length in LENGTHS.items()
    for index in range(length)
]


def names(share, samples=SAMPLES, **options):
    return [sample.name for sample in label_budget(Dataset(samples), share, **options).samples]


@pytest.mark.parametrize("seed", range(5))
def test_budgets_are_nested_and_stratified(seed):
    budgets = [names(share, seed=seed) for share in (0, 0.001, 0.01, 0.05, 0.1, 1)]
    assert list(map(len, budgets)) == [0, 1, 4, 18, 35, 352]
    for budget in budgets:
        assert budget == budgets[-1][: len(budget)]
        taken = Counter(name.rstrip("0123456789") for name in budget)
        assert all(abs(taken[name] - len(budget) * n / 352) < 2 for name, n in LENGTHS.items())


def test_a_budget_depends_on_the_seed_alone():
    assert names(0.1) == names(0.1, [*SAMPLES[::-1], Sample("bare", None)]) != names(0.1, seed=1)
    with pytest.raises(SkyshiftError, match="from 0 to 1"):
        names(5)
