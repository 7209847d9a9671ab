from dataclasses import replace

import numpy as np
import pytest

from skyshift.data.dataset import Dataset, Sample
from skyshift.data.imagery.photo import PhotoImage
from skyshift.data.imagery.resampling import resample_sample
from skyshift.data.presence import presence_from_labels, with_presence, write_presence
from skyshift.data.windows import Scene
from skyshift.errors import SkyshiftError

CHIPS = "image,x1,y1,x2,y2,present\n"


def blank(name, size=(100, 50), **facts):
    return Sample(name, PhotoImage(name, size), **facts)


def flagged(folder, text, names=("a.jpg", "b.jpg", "one/c.jpg", "two/c.jpg")):
    (folder / "flags.csv").write_text(text, encoding="utf-8", newline="")
    return flags(with_presence(Dataset([blank(name) for name in names]), folder / "flags.csv"))


def flags(dataset):
    return [(s.occupied.tolist(), s.vacant.tolist()) for s in dataset.samples]


@pytest.mark.parametrize(
    "text",
    [
        "image,present\na.jpg,yes\nb.jpg,no\none/c.jpg,\n",
        "image,presence\nimages/a.jpg,1\nimages/b.jpg,0\n",
        "\ufeffImage;Present\r\na; TRUE\r\n;\r\nb;False \r\na.jpg;Y\r\n",
        CHIPS + "a.jpg,,,,,yes\nb.jpg,0,0,100,50,no\n",
    ],
)
def test_whole_images_as_people_type_them(tmp_path, text):
    whole = [[0, 0, 100, 50]]
    assert flagged(tmp_path, text) == [(whole, []), ([], whole), ([], []), ([], [])]


def test_accents_match_however_they_are_stored(tmp_path):
    assert flagged(tmp_path, "image,present\n\u00e9.jpg,no", ["e\u0301.jpg"])[0][1]


def test_an_image_with_an_object_may_have_empty_chips(tmp_path):
    found = flagged(tmp_path, CHIPS + "a,,,,,yes\na,0,0,60,50,no\na,10,0,70,50,no\n")
    assert found[0] == ([[0, 0, 100, 50]], [[0, 0, 60, 50], [10, 0, 70, 50]])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("image,present\nd.jpg,yes", "line 2: 'd.jpg' is none of the images"),
        ("image,present\nc.jpg,yes", "could be one/c.jpg, two/c.jpg"),
        ("image,present\na.jpg,maybe", "Write yes or no"),
        ("image,present\na.jpg,\n", "holds no answers"),
        ("image,present\na.jpg,yes\na,no", "line 3: this contradicts line 2"),
        ("image,x,y,w,h,present\na,0,0,9,9,no", "needs the columns x1"),
        (CHIPS + "a,0,0,101,50,no", "no window inside a.jpg"),
        (CHIPS + "a,0.1,0.1,0.5,0.5,no", "no window inside"),
        (CHIPS + "a,0,0,,50,no", "x2 is empty"),
        (CHIPS + "a,10,10,20,20,yes\na,,,,,no", "line 2: this says yes"),
        (CHIPS + "a,0,0,50,50,no\na,50,0,100,50,no\na,,,,,yes", "line 4: this says yes"),
    ],
)
def test_mistakes_are_refused(tmp_path, text, message):
    with pytest.raises(SkyshiftError, match=message):
        flagged(tmp_path, text)


def holds_a_centre(windows, boxes):
    centres = (boxes[:, None, :2] + boxes[:, None, 2:]) / 2
    return ((centres >= windows[:, :2]) & (centres < windows[:, 2:])).all(-1).any(0)


@pytest.mark.parametrize("seed", range(10))
def test_flags_stay_true_through_the_file_resampling_and_windows(tmp_path, seed):
    random = np.random.default_rng(seed)
    corners = random.uniform(0, 380, (12, 2))
    boxes = np.hstack([corners, corners + 15])
    truth = blank("=a.jpg", (530, 400), gsd_m=0.1)
    truth = replace(truth, labelled=True, boxes=boxes, classes=np.zeros(12, int))
    made = presence_from_labels(Dataset([truth]), 60)
    assert not made.samples[0].labelled and not len(made.samples[0].boxes)
    write_presence(made, tmp_path / "flags.csv")
    read = with_presence(Dataset([truth]), tmp_path / "flags.csv")
    assert flags(read) == flags(made)
    assert len(read.samples[0].occupied) + len(read.samples[0].vacant) == 9 * 7

    x, y = random.integers(0, 100, 2).tolist()
    scene = Scene(resample_sample(read.samples[0], 0.07))
    part = scene.window((x, y, x + 400, y + 400), PhotoImage("part", (400, 400)))
    moved = boxes * np.tile(np.divide(scene.sample.image.size, (530, 400)), 2) - [x, y, x, y]
    assert len(part.occupied) and holds_a_centre(part.occupied, moved).all()
    assert len(part.vacant) and not holds_a_centre(part.vacant, moved).any()
    assert part.vacant.min() == 0 and part.vacant.max() == 400


def test_an_ignore_region_leaves_its_chips_open():
    sample = blank("a", labelled=True, ignore=np.array([[5.0, 5, 9, 9]]))
    assert flags(presence_from_labels(Dataset([sample]), 50)) == [([], [[50, 0, 100, 50]])]
    assert flags(presence_from_labels(Dataset([sample]), None)) == [([], [])]


@pytest.mark.parametrize("seed", range(5))
def test_a_window_gets_every_flag_that_holds_for_it(seed):
    random = np.random.default_rng(seed)
    corners = random.integers(0, 400, (2, 200, 2))
    yes, no = np.concatenate([corners, corners + random.integers(2, 90, corners.shape)], -1) * 1.0
    scene = Scene(blank("a", (500, 500), occupied=yes, vacant=no))
    part = scene.window((150, 150, 350, 350), PhotoImage("part", (200, 200)))
    assert part.occupied.tolist() == [list(w - 150) for w in yes if 150 <= min(w) <= max(w) <= 350]
    pieces = (no - 150).clip(0, 200).tolist()
    assert part.vacant.tolist() == [w for w in pieces if w[0] < w[2] and w[1] < w[3]]
