import numpy as np
import pytest

from skyshift.errors import SkyshiftError
from skyshift.inference.tiling import Tiling


def test_an_ordinary_image_is_one_tile():
    assert [tile.window for tile in Tiling().cover((1344, 700))] == [(0, 0, 1344, 700)]


def test_tiles_cover_any_image_on_the_stride_grid():
    random = np.random.default_rng(0)
    for _ in range(300):
        overlap = int(random.integers(32, 300))
        tiling = Tiling(2 * overlap + int(random.integers(32, 900)), overlap)
        width = int(random.integers(1.4 * tiling.tile, 9000))
        tiles = tiling.cover((width, 1))
        x1, _, x2, _ = np.array([tile.window for tile in tiles]).T
        left, _, right, _ = np.array([tile.share for tile in tiles]).T
        assert (x1[0], x2[-1]) == (0, width) and not (x1 % 32).any()
        assert (x2 - x1 <= tiling.tile).all() and (x2[1:] > x2[:-1]).all()
        assert (x2[:-1] - x1[1:] == overlap).all() and (right[:-1] == left[1:]).all()


def test_tiles_alike_are_padded_to_one_size_and_keep_their_shares():
    for size in np.random.default_rng(0).integers(1, 10_000, (100, 2)).tolist():
        usual, alike = (Tiling().cover(size, alike) for alike in (False, True))
        before, after = (np.array([tile.window for tile in tiles]) for tiles in (usual, alike))
        assert len(np.unique(np.ceil((after[:, 2:] - after[:, :2]) / 32), axis=0)) == 1
        assert (after[:, 2:] == before[:, 2:]).all() and not (after[:, :2] % 32).any()
        assert (after >= 0).all() and (after <= before).all()
        assert [tile.share for tile in alike] == [tile.share for tile in usual]


@pytest.mark.parametrize(("tile", "overlap"), [(256, 128), (512, 0), (-1, 64)])
def test_impossible_tiles_are_refused(tile, overlap):
    with pytest.raises(SkyshiftError, match="--overlap"):
        Tiling(tile, overlap)
