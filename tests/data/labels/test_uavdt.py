import pytest
from label_files import lay_out, objects

from skyshift.data.dataset import ANY_CLASS
from skyshift.data.reading import read_dataset, read_unlabelled


@pytest.fixture
def uavdt(tmp_path):
    files = {
        "M_attr/train/M0101_attr.txt": "1,0,0,1,0,0,1,0,0,0",
        "M_attr/train/M0201_attr.txt": "1,0,0,0,0,1,1,0,0,0",
        "M_attr/test/M0701 _attr.txt": "1,0,0,0,1,0,1,1,0,0\n",
    }
    for sequence in ("M0101", "M0201", "M0701"):
        files |= {f"UAV-benchmark-M/{sequence}/img00000{n}.jpg": None for n in (1, 2, 3, 4)}
        files[f"GT/{sequence}_gt_whole.txt"] = "3,1,0,5,10,10,1,1,3\n1,1,20,5,10,10,1,1,1\n"
        files[f"GT/{sequence}_gt.txt"] = "1,1,40,5,10,10,1,1,-1\n"
        files[f"GT/{sequence}_gt_ignore.txt"] = "2,9,50,0,50,20,1,-1,-1\n" * (sequence == "M0101")
    return lay_out(tmp_path, files)


def test_frames_boxes_and_regions(uavdt):
    data = read_dataset(uavdt, split="train,low")
    assert objects(data) == [
        ("UAV-benchmark-M/M0101/img000001.jpg", "car", 20, 5, 30, 15),
        ("UAV-benchmark-M/M0101/img000003.jpg", "bus", 0, 5, 10, 15),
    ]
    assert [sample.labelled for sample in data.samples] == [True, True, True, False]
    assert data.samples[1].ignore.tolist() == [[50, 0, 100, 20]]
    assert data.samples[1].ignore_classes.tolist() == [ANY_CLASS]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, {"M0101": 20, "M0201": 90}),
        ({"use": "test"}, {"M0701": 50}),
        ({"split": "high"}, {"M0201": 90}),
        ({"split": "all,medium,high"}, {"M0201": 90, "M0701": 50}),
    ],
)
def test_splits_and_altitude_bands(uavdt, options, expected):
    assert {s.sequence: s.altitude_m for s in read_dataset(uavdt, **options).samples} == expected


@pytest.mark.parametrize(
    ("split", "expected"),
    [
        (None, {("M0101", "train", 20), ("M0201", "train", 90), ("M0701", "test", 50)}),
        ("train,high", {("M0201", "train", 90)}),
        ("high,medium", {("M0201", "train", 90)}),
    ],
)
def test_a_target_has_its_splits_and_bands_without_any_label_being_read(uavdt, split, expected):
    for labels in uavdt.glob("GT/*"):
        labels.write_text("unreadable")
    samples = read_unlabelled(uavdt, split=split).samples
    assert {(s.sequence, s.split, s.altitude_m) for s in samples} == expected
    assert len(samples) == 4 * len(expected) and not any(s.labelled for s in samples)
