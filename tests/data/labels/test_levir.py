import pytest
from label_files import lay_out, objects

from skyshift.data.reading import read_dataset
from skyshift.errors import SkyshiftError


def test_the_folder_name_or_the_option_tells_it_from_yolo_in_pixels(tmp_path):
    files = {"1.jpg": None, "1.txt": "2 10 5 30 15\n3 -4 0 9 9\n", "2.jpg": None, "2.txt": ""}
    lay_out(tmp_path / "a/imageWithLabel", files)
    expected = [("ship", 10, 5, 30, 15), ("oil tank", 0, 0, 9, 9)]
    assert [found[1:] for found in objects(read_dataset(tmp_path / "a"))] == expected
    with pytest.raises(SkyshiftError, match="--format levir"):
        read_dataset(lay_out(tmp_path / "b", files))
    assert [found[1:] for found in objects(read_dataset(tmp_path / "b", "levir"))] == expected
