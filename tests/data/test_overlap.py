from skyshift.data.dataset import Sample
from skyshift.data.imagery.photo import PhotoImage
from skyshift.data.imagery.raster import RasterImage
from skyshift.data.overlap import apart_from


def test_files_overlap_whole_and_rasters_by_region(tmp_path):
    def window(left):
        return Sample(
            str(left), RasterImage(tmp_path / "a.tif", (100, 100), (left, 0, left + 100, 100))
        )

    photos = [Sample(name, PhotoImage(tmp_path / name)) for name in ("a.jpg", "b.jpg")]
    others = [window(50), Sample("x", PhotoImage(tmp_path / "up/../a.jpg"))]
    kept = apart_from([*photos, window(0), window(100), window(150)], others)
    assert [sample.name for sample in kept] == ["b.jpg", "150"]
