from pathlib import Path

import pytest

from skyshift.data.splits import choose_splits, split_of
from skyshift.errors import SkyshiftError


@pytest.mark.parametrize(
    ("folder", "split"),
    [
        ("images/train2017", "train"),
        ("valid/images", "val"),
        ("Real/LINZ/validation", "val"),
        ("VisDrone2019-DET-test-dev/images", "test"),
        ("train_v2", "train"),
        ("train_station", None),
        ("test_site/images", None),
        ("contest/naval", None),
    ],
)
def test_names_of_splits(folder, split):
    assert split_of(folder) == split


@pytest.mark.parametrize(
    ("labelled", "asked", "use", "expected"),
    [
        ("train val test", None, "train", "train"),
        ("train val test", None, "test", "test"),
        ("train val", None, "test", "val"),
        ("train", None, "test", "train"),
        ("train val", "train,valid", "test", "train val"),
        ("train val", None, None, "train val test"),
    ],
)
def test_the_job_picks_the_split_and_says_so(labelled, asked, use, expected):
    chosen, notes = choose_splits(Path(), {"train", "val", "test"}, labelled.split(), asked, use)
    assert chosen == set(expected.split())
    assert bool(notes) == (asked is None and use is not None)


@pytest.mark.parametrize("asked", [None, "train"])
def test_no_train_split_is_refused(asked):
    with pytest.raises(SkyshiftError, match="test, val"):
        choose_splits(Path(), {"val", "test"}, (), asked, "train")
