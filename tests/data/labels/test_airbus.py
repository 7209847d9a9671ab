import numpy as np
import pytest
from label_files import lay_out, said
from skimage.draw import polygon2mask

from skyshift.data.reading import read_dataset
from skyshift.errors import SkyshiftError


def encoded(mask):
    edges = np.flatnonzero(np.diff(np.r_[0, mask.T.ravel(), 0])).reshape(-1, 2)
    return " ".join(f"{start + 1} {end - start}" for start, end in edges)


def ships(tmp_path, *runs):
    table = "ImageId,EncodedPixels\ny.jpg,\ngone.jpg,\n" + "".join(f"x.jpg,{r}\n" for r in runs)
    files = {"train_ship_segmentations_v2.csv": table, "test_v2/z.jpg": None}
    files |= {"sample_submission_v2.csv": "ImageId,EncodedPixels\nz.jpg,1 2\n"}
    return read_dataset(lay_out(tmp_path, files | {"train_v2/x.jpg": None, "train_v2/y.jpg": None}))


def test_runs_give_the_masks_box_and_rotated_rectangle(tmp_path):
    corners = np.array([[30, 10], [70, 30], [65, 40], [25, 20]])
    slanted = polygon2mask((50, 100), corners[:, ::-1] - 0.5)
    wrapped = np.zeros((50, 100), bool)
    wrapped[45:, 3] = wrapped[:5, 4] = True
    data = ships(tmp_path, encoded(slanted), encoded(wrapped))
    with_ships, empty = data.samples
    for mask, box, area in zip((slanted, wrapped), with_ships.boxes, with_ships.areas, strict=True):
        y, x = np.nonzero(mask)
        assert (*box, area) == (x.min(), y.min(), x.max() + 1, y.max() + 1, mask.sum())
    assert np.abs(with_ships.corners[0][:, None] - corners).max(2).min(0).max() < 1
    assert empty.labelled and not len(empty.boxes)
    assert "1 absent image" in said(data)


@pytest.mark.parametrize("runs", ["1 2 3", "0 5", "4999 5", "a b"])
def test_bad_runs_are_refused(tmp_path, runs):
    with pytest.raises(SkyshiftError, match="line 4"):
        ships(tmp_path, runs)
